// The table of rules.

import { get } from "../api.js";
import { empty, h, link, muted, put, showing, small, tag } from "../dom.js";
import { estimateBar, intervalWords } from "../pictures.js";
import { table } from "../table.js";
import { count, counted, effectWords, percent, ruleLink, ruleWords } from "../words.js";

export const ORIGINS = {
  mined: "Found in the graph",
  written: "Written by a person",
  refined: "Refined from another rule",
  imported: "Imported from a file",
  schema: "Declared by the schema",
};
export const STATUSES = { open: "Undecided", accepted: "Accepted", off: "Switched off" };
export const FILTERS = [
  { name: "status", label: "Status", options: [["", "Any status"], ...Object.entries(STATUSES)] },
  { name: "origin", label: "Origin", options: [["", "Any origin"], ...Object.entries(ORIGINS)] },
];

export const statusTag = (status) => tag(STATUSES[status].toLowerCase(), status);

/** A negative rule is judged by the facts that could break it. */
export const heldShare = (row) => percent(row.negative ? row.pca_confidence : row.confidence);

export function ruleCell(row) {
  const alike = row.alike > 0 && ` · and ${count(row.alike)} similar`;
  return [
    ruleLink(row.rule),
    small(statusTag(row.status), " ", ORIGINS[row.origin], alike),
    row.improves && small("Improves on: ", ruleWords(row.improves)),
  ];
}

function reviewed({ reviewed: estimate, standing, answered }) {
  if (!estimate || !answered) return h("span", { class: "muted" }, "not reviewed");
  return [estimateBar(estimate, standing), small(`${intervalWords(estimate)}, by ${counted(answered, "answer")}`)];
}

const COLUMNS = [
  {
    title: "Rule",
    meaning: "A, B and C stand for any entities. First come those that would change the graph most surely.",
    sort: "sure",
    kind: "main",
    cell: ruleCell,
  },
  {
    title: "Holds",
    meaning: "How often the graph already agrees.",
    sort: "confidence",
    kind: "number",
    cell: heldShare,
  },
  {
    title: "Really right",
    meaning: "By the answers on its facts, with the likely range.",
    sort: "reviewed",
    cell: reviewed,
  },
  {
    title: "Would",
    meaning: "If it were accepted.",
    sort: "at_stake",
    kind: "number",
    cell: (row) => effectWords(row.rule, row.at_stake),
  },
];

export function rulesPage({ place, titled }) {
  const estimating = h("div");
  let hasWaited = false;

  // The table shows at once, and again when the estimates are ready.
  async function load(query) {
    const fold = query.sort === "sure" && !query.q;
    const page = await get("rules", { ...query, constraints: false, fold, wait: hasWaited && !estimating.firstChild });
    if (page.estimating && !hasWaited) {
      hasWaited = true;
      showing(estimating, "Working out how often each rule is really right…", async () => {
        await get("rules", { wait: true, limit: 1 });
        await rules.refresh();
      });
    }
    return page;
  }

  const rules = table({
    columns: COLUMNS,
    load,
    sort: "sure",
    search: "Search rules",
    filters: FILTERS,
    controls: [link("Write a rule", "write", "button"), link("Review all rules", "review/all", "button")],
    nothing: () => empty("No rules yet", link("Find the graph's rules", ""), ", or ", link("write one", "write"), "."),
  });
  const purpose =
    "The patterns of the graph. Open one to see the facts that it would add, and to accept it or switch it off.";
  put(place, titled("Rules"), muted(purpose), rules.element, estimating);
  return rules.refresh();
}
