// Builds elements. Text only ever becomes text nodes, so nothing from a graph is read as markup.

/** True and false switch an attribute on and off, except where they are its value. */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    const isSwitch = typeof value === "boolean" && name !== "value" && !name.startsWith("aria-");
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isSwitch) element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  return put(element, children);
}

/** Replaces an element's children. Lists are flattened, and null, undefined and false left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (text, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, text);
export const link = (text, route, kind) => h("a", { href: `#/${route}`, class: kind }, text);
export const small = (...children) => h("small", {}, children);
export const muted = (...children) => h("p", { class: "muted" }, children);
export const bar = (...children) => h("div", { class: "bar" }, children);
export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);
export const tag = (word, tone = word) => h("span", { class: `tag ${tone}` }, word);
export const notice = (tone, ...children) => h("p", { class: `notice ${tone}`, role: "status" }, children);
export const busy = (text) => h("p", { class: "busy", role: "status" }, text);
/** A file's name or an id at the start stays as it is. */
export const capital = (text) =>
  text.replace(/^[a-z](?=[a-z']*(?:\s|[.,]?$|[.,]\s))/, (letter) => letter.toUpperCase());
export const empty = (title, ...advice) => h("div", { class: "card empty" }, h("h2", {}, title), muted(advice));
export const field = (label, control, hint) => h("label", { class: "field" }, label, control, hint && small(hint));

export const failure = (error, lead) =>
  h("p", { class: "notice bad", role: "alert" }, lead && h("b", {}, `${lead} `), capital(error.message));

/** `options` are pairs of a value and its text. A `chosen` value that is none of them gives the first. */
export function select(label, options, chosen, onchange) {
  const option = ([value, text]) => h("option", { value, selected: String(value) === String(chosen) }, text);
  return h("select", { "aria-label": label, onchange }, options.map(option));
}

/** Links to the parts of one page. `routes` are pairs of a route and its text. */
export function tabs(routes, present) {
  const tab = ([route, text]) =>
    h("a", { href: `#/${route}`, "aria-current": route === present ? "page" : null }, text);
  return h("nav", { "aria-label": "Parts of this page" }, routes.map(tab));
}

const latestWork = new WeakMap();

/** Shows in `place` that work is going on, then what it returns or why it failed. Later work wins. */
export async function showing(place, text, work) {
  latestWork.set(place, work);
  put(place, busy(text));
  const shown = await Promise.resolve().then(work).catch(failure);
  if (latestWork.get(place) === work) put(place, shown);
}

/** Calls `action` once a pause follows the last call. */
export function afterPause(milliseconds, action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
