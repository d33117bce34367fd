// Builds elements. Text only ever becomes text nodes, so nothing from a graph is read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

/** Replaces an element's children. Lists are flattened, and null and false left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Never rounds to 0% or 100%, which would claim certainty. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const joined = (items, between) => items.flatMap((item, at) => (at ? [between, item] : [item]));
export const busy = (text) => h("p", { class: "busy", role: "status" }, text);
export const failure = (error) => h("p", { class: "notice bad", role: "alert" }, capital(error.message));
export const empty = (title, ...advice) => h("div", { class: "card empty" }, h("h2", {}, title), h("p", { class: "muted" }, advice));
export const tag = (word) => h("span", { class: `tag ${word}` }, word);
export const verdictWord = (verdict) => (verdict === null ? "unsure" : verdict ? "yes" : "no");

export const term = ({ name, link }) =>
  link ? h("a", { class: "term", href: link, target: "_blank", rel: "noreferrer" }, name) : name;

export const sentence = (fact) => [term(fact.subject), " ", h("span", { class: "relation" }, fact.verb), " ", term(fact.object)];
export const pathWords = (path) => joined(path.map(sentence), ", and ");
export const termsOf = (fact) => [fact.subject.term, fact.relation.term, fact.object.term];

export const ruleWords = (rule) =>
  h("span", { class: "rule", title: rule.text }, rule.words.map((word) => h("span", { class: word.kind }, word.text)));

export const select = (label, options, onchange) =>
  h("select", { "aria-label": label, onchange }, options.map(([value, text]) => h("option", { value }, text)));

/** Shows in `place` that work is going on, then what it returns, or why it failed. */
export async function showing(place, text, work) {
  put(place, busy(text));
  try {
    put(place, await work());
  } catch (error) {
    put(place, failure(error));
  }
}
