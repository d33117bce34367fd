// The table of rules, and the box to write one.

import { get, post } from "./api.js";
import { capital, count, counted, empty, h, percent, put, ruleWords, showing, tag } from "./dom.js";
import { estimateBar, intervalWords } from "./pictures.js";
import { table } from "./table.js";

function reviewed({ reviewed, standing, answered }) {
  if (!reviewed) return h("span", { class: "muted" }, "not yet");
  const basis = answered ? counted(answered, "answer") : "from other rules";
  return [estimateBar(reviewed, standing), h("small", {}, `${intervalWords(reviewed)} · ${basis}`)];
}

function atStake({ at_stake, negative, constraint }) {
  if (!at_stake) return "0";
  return negative ? `−${count(at_stake)}` : constraint ? `${count(at_stake)} missing` : `+${count(at_stake)}`;
}

// A constraint asks only about the facts that break it.
const isReviewable = (row) => row.status !== "off" && (!row.constraint || (row.negative && row.at_stake > 0));

const COLUMNS = [
  {
    title: "Rule",
    meaning: "A pattern in the graph. A, B and C stand for any entities. The best scored come first.",
    sort: "score",
    kind: "main",
    cell: (row) => [ruleWords(row.rule), row.status !== "open" && [" ", tag(row.status)], row.improves && h("small", {}, "Improves on: ", ruleWords(row.improves))],
  },
  {
    title: "Mined",
    meaning: "How often the graph agrees. Its gaps count against the rule.",
    sort: "confidence",
    kind: "number",
    cell: (row) => percent(row.confidence),
  },
  {
    title: "Reviewed",
    meaning: "How often it is really right, by the answers so far, with a 95% interval.",
    sort: "reviewed",
    cell: reviewed,
  },
  {
    title: "At stake",
    meaning: "The facts that it would add (+) or remove (−).",
    sort: "at_stake",
    kind: "number",
    cell: atStake,
  },
  { cell: (row) => isReviewable(row) && h("a", { class: "button", href: `#/review/rule/${row.rule.id}` }, "Review") },
];

function writer(relations) {
  const result = h("div", { "aria-live": "polite" });
  const name = relations[0].term;
  const example = /[\s()[\]{}<>,"']/.test(name) ? JSON.stringify(name) : name;
  let latest = 0;
  let typing;

  async function check(text) {
    const turn = ++latest;
    const shown = text.trim() ? await post("rules/count", { text }).then((found) => counts(text, found), mistake) : null;
    if (turn === latest) put(result, shown);
  }

  const mistake = (error) => h("p", { class: "notice bad code" }, capital(error.message));

  function counts(text, { rule, instances, known }) {
    const onclick = () =>
      showing(result, "Counting…", async () => {
        location.hash = `#/review/rule/${(await post("rules", { text })).id}`;
      });
    const words = `${counted(instances, "instance")}: ${count(known)} in the graph, ${count(instances - known)} new.`;
    return h(
      "div",
      { class: "bar" },
      h("span", { class: "grow" }, ruleWords(rule), h("small", {}, words)),
      h("button", { class: "primary", disabled: !instances, onclick }, "Save and review"),
    );
  }

  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(() => check(target.value), 250);
  }

  const list = relations.slice(0, 30).map(({ term, name }) => [h("code", {}, term), name === term ? "" : ` ${name}`, " · "]);
  return h(
    "details",
    { class: "card" },
    h("summary", {}, "Write your own rule"),
    h("p", { class: "muted" }, "Join conditions with &, and put the conclusion after =>. Letters are variables; put a constant in quotes."),
    h("textarea", { rows: 2, spellcheck: "false", "aria-label": "Rule text", placeholder: `${example}(a, c) & ${example}(c, b) => ${example}(a, b)`, oninput }),
    result,
    h("small", {}, "The largest relations: ", list.flat().slice(0, -1)),
  );
}

export function rulesPage({ place, project, signal }) {
  const { graph } = project.status;
  let waited = false;

  // The table shows at once, and again when the reviewed confidences are ready.
  async function load(query) {
    const page = await get("rules", query);
    if (page.estimating && !waited) {
      waited = true;
      showing(estimating, "Working out the reviewed confidences…", async () => {
        await get("rules", { wait: true, limit: 1 });
        if (!signal.aborted) await rules.refresh({ wait: true });
      });
    }
    return page;
  }

  const estimating = h("div");
  const rules = table({
    columns: COLUMNS,
    load,
    query: { sort: "score", descending: true },
    search: "Search rules",
    controls: h("a", { class: "button primary", href: "#/review/all" }, "Review all rules"),
    nothing: () => empty("No rules yet", "Run ", h("code", {}, "kgvet mine"), " and reload this page, or write a rule above."),
  });
  put(
    place,
    h("h1", {}, "Rules"),
    h("p", { class: "muted" }, `Patterns found in ${counted(graph.facts, "fact")}. A few yes-or-no answers show which of them can be trusted to fill the graph's gaps.`),
    writer(project.relations),
    estimating,
    rules.element,
  );
  return rules.refresh();
}
