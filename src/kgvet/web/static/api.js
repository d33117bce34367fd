// The server's JSON API, which openapi.json describes.

const PATIENCE_FOR_A_VERDICT = 60_000;
const pending = new Set();

/** The request may or may not have been carried out. Each can safely be sent again. */
export class NoReply extends Error {
  message = "the server does not reply. Is kgvet serve still running?";
}

/** How long the oldest open request has waited, in milliseconds. */
export const waited = () => Math.max(0, ...[...pending].map(({ since }) => performance.now() - since));

function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return `api/${path}?${new URLSearchParams(given)}`;
}

function refusal(status, { detail } = {}) {
  if (typeof detail === "string") return new Error(detail);
  if (!detail) return new Error(`the server failed (${status}). Its log says more.`);
  return new Error(`the ${detail[0].loc.at(-1)} is not valid: ${detail[0].msg}.`);
}

/** Gives the response, and its body as `read` takes it. */
async function request(path, query, options, read = (response) => response.json()) {
  const wait = { since: performance.now() };
  if (path !== "activity") pending.add(wait);
  let response;
  let body;
  try {
    response = await fetch(address(path, query), options);
    if (!response.ok) body = await response.json().catch(() => ({}));
    else if (response.status !== 204) body = await read(response);
  } catch {
    throw new NoReply();
  } finally {
    pending.delete(wait);
  }
  if (!response.ok) throw refusal(response.status, body);
  return { response, body };
}

export const get = async (path, query) => (await request(path, query)).body;

export async function post(path, body = {}, query = {}) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: "verdict" in body ? AbortSignal.timeout(PATIENCE_FOR_A_VERDICT) : null,
  };
  return (await request(path, query, options)).body;
}

/** Saves a reply as a file, and gives the number of rows that its format could not hold. */
export async function download(path, query, name) {
  const { response, body } = await request(path, query, {}, (reply) => reply.blob());
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(body);
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
  return Number(response.headers.get("Set-Aside"));
}

/** Sends a file, and tells `onprogress` the share that is sent, which fetch cannot. */
export function upload(id, file, onprogress, signal) {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("PUT", address("uploads", { upload: id, name: file.name }));
    sending.responseType = "json";
    sending.upload.onprogress = ({ loaded, total }) => onprogress(loaded / total);
    sending.onload = () => (sending.status < 300 ? resolve() : reject(refusal(sending.status, sending.response ?? {})));
    sending.onerror = () =>
      reject(new Error(`${file.name} could not be sent. It must be a file, and kgvet serve must be running.`));
    sending.onabort = () => reject(new Error("the upload was cancelled."));
    signal.addEventListener("abort", () => sending.abort());
    sending.send(file);
  });
}
