// Numbers, facts and rules as they stand on the page.

import { h, link, small } from "./dom.js";

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun, plural = `${noun}s`) => `${count(number)} ${number === 1 ? noun : plural}`;
export const roughly = (number) => count(Number(number.toPrecision(2)));
export const joined = (items, between) => items.flatMap((item, at) => (at ? [between, item] : [item]));
export const verdictWord = (verdict) => (verdict === null ? "unsure" : verdict ? "yes" : "no");
export const termsOf = (fact) => [fact.subject.term, fact.relation.term, fact.object.term];
export const exactPercent = (share) => `${Number((100 * share).toFixed(4))}%`;

/** Never rounds to 0% or 100%, which would claim certainty. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

/** Null stands for the end of a required fact that the graph lacks. */
export function term(end) {
  if (!end) return h("i", {}, "nothing");
  const { name, link: href } = end;
  return h("bdi", {}, href ? h("a", { class: "term", href, target: "_blank", rel: "noreferrer" }, name) : name);
}

/** A relation is a labelled arrow, which needs no grammar and so suits any name in any language. */
export const arrow = (name) => h("span", { class: "relation" }, "–", h("bdi", {}, name), "→");

export const sentence = (fact) => [term(fact.subject), " ", arrow(fact.relation.name), " ", term(fact.object)];
export const pathWords = (path) => joined(path.map(sentence), ", and ");

const LEADS = { adds: "because", forbids: "beside", requires: "since" };

/** A fact, and below it the other facts that its rule rests on. */
export const withReason = ({ fact, because }, rule) => [
  sentence(fact),
  because.length > 0 && small(`${LEADS[rule.effect]} `, pathWords(because)),
];

export const examples = (items) =>
  h(
    "ul",
    { class: "examples" },
    items.map((item) => h("li", {}, item)),
  );

export function ruleWords(rule) {
  const word = ({ kind, text }) => {
    if (kind === "relation") return arrow(text);
    return h(kind === "entity" ? "bdi" : "span", { class: kind }, text);
  };
  return h("span", { class: "rule", title: rule.text }, rule.words.map(word));
}

// By its text, since the model also uses rules that are not stored.
export const ruleRoute = (page, rule) => `${page}/${encodeURIComponent(rule.text)}`;
export const ruleLink = (rule) => link(ruleWords(rule), ruleRoute("rule", rule), "plain");

/** What a rule would do to `number` facts. */
export function effectWords(rule, number) {
  if (rule.effect === "adds") return `add ${counted(number, "fact")}`;
  return `flag ${counted(number, rule.effect === "forbids" ? "fact" : "gap")}`;
}

export const BASES = {
  confirmed: "a person answered a question on each",
  certified: "a person checked a random sample of these",
  entailed: "these follow from rules that a person accepted",
  inferred: "only the model is sure of these",
};

/** What a certificate's level means. */
export const levelWords = ({ level }) => `A worse set would pass at most ${exactPercent(1 - level)} of the time.`;
