// The server's JSON API, which openapi.json describes.

const PATIENCE_FOR_A_VERDICT = 30_000;

async function request(path, query = {}, options = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  let response;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(given)}`, options);
  } catch {
    throw new Error("the server does not reply. Is kgvet serve still running?");
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail?.[0]?.msg ?? detail ?? `the server failed (${response.status}).`);
}

export const get = async (path, query) => (await request(path, query)).json();

export async function post(path, body, query) {
  const response = await request(path, query, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: "verdict" in body ? AbortSignal.timeout(PATIENCE_FOR_A_VERDICT) : null,
  });
  return response.status === 204 ? null : response.json();
}

/** Saves a reply as a file, and gives its headers. */
export async function download(path, query, name) {
  const response = await request(path, query);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return response.headers;
}

export function reviewer() {
  const name = document.querySelector("#reviewer").value.trim();
  if (!name) throw new Error("type your name at the top first. Each answer is kept under it.");
  return name;
}
