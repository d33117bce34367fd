// Predicted facts, refinements and past verdicts.

import { get, post, reviewer } from "./api.js";
import {
  capital, count, counted, empty, h, pathWords, percent, put, ruleWords, select, sentence, showing, tag, termsOf, verdictWord,
} from "./dom.js";
import { patchTab } from "./patch.js";
import { estimateBar, intervalWords } from "./pictures.js";
import { table } from "./table.js";

const toReview = () => h("a", { href: "#/review/all" }, "Answer some questions");

function why(fact) {
  const place = h("div");
  const [subject, relation, object] = termsOf(fact);
  const reason = (word) => ({ rule, paths }) =>
    h("li", {}, h("b", {}, `${word}: `), ruleWords(rule), paths.map((path) => h("small", {}, "because ", pathWords(path))));
  const explain = async () => {
    const found = await get("reasons", { subject, relation, object });
    const items = [...found.rules_for.map(reason("For")), ...found.rules_against.map(reason("Against"))];
    if (!items.length) return h("small", {}, "No rule speaks of it. It fits the rest of the graph poorly.");
    return [h("ul", { class: "reasons" }, items), found.more > 0 && h("small", {}, `And ${counted(found.more, "more rule")}.`)];
  };
  return h("details", { ontoggle: () => place.firstChild || showing(place, "Looking…", explain) }, h("summary", {}, "Why?"), place);
}

/** Buttons for your own verdict on a fact. One shows as pressed only once it is saved. */
function judge(fact, present, choices = [true, false]) {
  const note = h("small", { role: "status" });
  const buttons = choices.map((verdict) => {
    async function onclick() {
      try {
        await post("verdicts", { fact: termsOf(fact), verdict, reviewer: reviewer() });
        buttons.forEach((button, at) => (button.ariaPressed = choices[at] === verdict));
        put(note, "Saved.");
      } catch (error) {
        put(note, h("span", { class: "tag bad", title: error.message }, "Not saved"));
      }
    }
    const word = verdictWord(verdict);
    return h("button", { class: word, "aria-pressed": String(verdict === present), onclick }, capital(word));
  });
  return [buttons, note];
}

function predictionsTab(place) {
  const change = (key) => ({ target }) => facts.refresh({ [key]: target.value, offset: 0 });
  const facts = table({
    columns: [
      { title: "Fact", kind: "main", cell: (row) => [sentence(row.fact), why(row.fact)] },
      { title: "Probability", meaning: "That it is true.", kind: "number", cell: (row) => percent(row.probability) },
      { title: "Is it true?", meaning: "Your verdict overrules the model.", cell: (row) => judge(row.fact) },
    ],
    load: (query) => get("predictions", query),
    search: "Search facts",
    loading: "Weighing every candidate…",
    controls: [
      select("Change", [["add", "Likely missing"], ["remove", "Likely wrong"]], change("action")),
      select("How sure", [[0.5, "50% sure or more"], [0.8, "80% sure or more"], [0.95, "95% sure or more"]], change("at_least")),
    ],
    nothing: () => empty("The model is that sure of nothing yet", toReview(), ", and it learns what to trust."),
  });
  put(place, h("p", { class: "muted" }, "What the model believes of facts that nobody was asked about. They enter the patch only when you confirm or certify them."), facts.element);
  return facts.refresh();
}

async function refinementsTab(place, signal) {
  const estimate = (label, rule, value) =>
    h("div", { class: "bar" }, h("span", { class: "grow" }, h("small", {}, label), ruleWords(rule)),
      h("span", {}, estimateBar(value), h("small", {}, intervalWords(value))));

  function proposal(rule, found) {
    if (!found) return [ruleWords(rule), h("small", {}, "No exception or condition clearly improves it yet. ", h("a", { href: `#/review/rule/${rule.id}` }, "More answers"), " may show one.")];
    const action = h("div", { class: "bar" });
    const onclick = () =>
      showing(action, "Storing…", async () => {
        const stored = await post("refinements", { rule: rule.text, store: true });
        if (!stored) return "With the latest answers it no longer helps.";
        return [tag("stored"), h("a", { href: `#/review/rule/${stored.rule.id}` }, "Review the new rule")];
      });
    return [
      estimate("The rule", rule, found.before),
      estimate("Refined", found.rule, found.after),
      h("p", {}, `It keeps ${counted(found.kept, "instance")} and drops ${count(found.dropped)}, such as:`),
      h("ul", { class: "reasons" }, found.examples.map((fact) => h("li", {}, sentence(fact)))),
      put(action, h("button", { class: "primary", onclick }, "Keep as a new rule")),
    ];
  }

  let cards = [];
  await showing(place, "Looking for rules that are partly right…", async () => {
    cards = (await get("refinements")).map((rule) => [rule, h("div", { class: "card" }, ruleWords(rule))]);
    if (!cards.length) return empty("Nothing to refine yet", toReview(), ". A rule that proves partly right gets a proposal here.");
    return [h("p", { class: "muted" }, "A rule that is only partly right can often be mended by one exception or condition."), cards.map(([, card]) => card)];
  });
  for (const [rule, card] of cards) {
    if (signal.aborted) return;
    await showing(card, "Trying exceptions and conditions…", async () => proposal(rule, await post("refinements", { rule: rule.text })));
  }
}

function verdictsTab(place) {
  const me = document.querySelector("#reviewer").value.trim();
  const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const verdicts = table({
    columns: [
      { title: "Fact", kind: "main", cell: (row) => [sentence(row.fact), " ", row.disputed && tag("disputed")] },
      { title: "Reviewer", cell: (row) => [row.reviewer, " ", row.reviewer !== me && tag(verdictWord(row.verdict)), h("small", {}, when(row.time))] },
      { title: "Your verdict", meaning: "Press to correct it, or to add yours.", cell: (row) => judge(row.fact, row.reviewer === me ? row.verdict : undefined, [true, false, null]) },
    ],
    load: (query) => get("verdicts", query),
    search: "Search facts and reviewers",
    controls: select("Which", [[false, "All verdicts"], [true, "Disagreements"]], ({ target }) => verdicts.refresh({ disputed: target.value, offset: 0 })),
    nothing: () => empty("No such verdicts", toReview(), ", and they are listed here."),
  });
  put(place, h("p", { class: "muted" }, "Where reviewers disagree, the majority counts in the estimates, and the fact stays out of the patch."), verdicts.element);
  return verdicts.refresh();
}

const TABS = { predictions: predictionsTab, refinements: refinementsTab, patch: patchTab, verdicts: verdictsTab };

export function resultsPage({ place, signal }, tab) {
  if (!Object.hasOwn(TABS, tab)) tab = "predictions";
  const links = Object.keys(TABS).map((name) => h("a", { href: `#/results/${name}`, "aria-current": name === tab && "page" }, capital(name)));
  const body = h("div");
  put(place, h("h1", {}, "Results"), h("nav", { "aria-label": "Results" }, links), body);
  return TABS[tab](body, signal);
}
