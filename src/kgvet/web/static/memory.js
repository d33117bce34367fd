// What outlives a reload. Each tab has its own name, drafts and address.

/** A value that is kept for this tab, under a key of several parts. */
export function kept(key, initial = null) {
  const name = JSON.stringify(key);
  return {
    get: () => JSON.parse(sessionStorage.getItem(name)) ?? structuredClone(initial),
    set: (value) => sessionStorage.setItem(name, JSON.stringify(value)),
  };
}

// Browsers offer randomUUID only over HTTPS and on loopback.
export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

sessionStorage.tab ??= newId();
export const tab = sessionStorage.tab;

/** The settings in the address, such as a table's search and page. */
export const addressState = () => Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));

export function setAddressState(state) {
  const query = new URLSearchParams(Object.entries(state).filter(([, value]) => value !== "")).toString();
  history.replaceState(null, "", `${location.hash.split("?")[0]}${query && "?"}${query}`);
}

export const nameBox = document.querySelector("#reviewer");
export const reviewer = () => nameBox.value.trim();

/** A new tab starts with the name that was typed last, and from then on keeps its own. */
export function recallName(suggested) {
  const name = sessionStorage.reviewer ?? localStorage.reviewer ?? suggested;
  if (name && !nameBox.value) nameBox.value = sessionStorage.reviewer = name;
}

export function keepName() {
  sessionStorage.reviewer = localStorage.reviewer = reviewer();
}

export function requireName() {
  if (reviewer()) return reviewer();
  nameBox.focus();
  throw new Error("type your name at the top first. Each answer is kept under it.");
}
