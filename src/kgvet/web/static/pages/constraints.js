// The constraints, and the facts that break the accepted ones.

import { get } from "../api.js";
import { empty, link, muted, put, tabs, tag } from "../dom.js";
import { factTable } from "../facts.js";
import { table } from "../table.js";
import { counted, ruleLink } from "../words.js";
import { decisionControls } from "./decision.js";
import { FILTERS, heldShare, ruleCell } from "./rules.js";

const TABS = [
  ["constraints", "Constraints"],
  ["violations", "Violations"],
];

export function constraintsPage({ place, titled }) {
  function withDecision(row) {
    const { buttons, outcome } = decisionControls(row.rule, row.status, () => constraints.refresh());
    return { ...row, buttons, outcome };
  }
  async function load(query) {
    const { total, rows } = await get("rules", { ...query, constraints: true });
    return { total, rows: rows.map(withDecision) };
  }
  const constraints = table({
    columns: [
      { title: "Constraint", sort: "sure", kind: "main", cell: (row) => [ruleCell(row), row.outcome] },
      { title: "Holds", meaning: "In the graph.", sort: "confidence", kind: "number", cell: heldShare },
      {
        title: "Finds",
        meaning: "In this dump.",
        sort: "at_stake",
        kind: "number",
        cell: (row) => counted(row.at_stake, "violation"),
      },
      { title: "Must it always hold?", cell: (row) => row.buttons },
    ],
    load,
    sort: "sure",
    search: "Search constraints",
    filters: FILTERS,
    controls: link("Download as SHACL", "results/patch?file=shacl", "button"),
    nothing: () =>
      empty(
        "No constraints yet",
        "kgvet suggests those that nearly every fact obeys. You can also ",
        link("write one", "write"),
        ".",
      ),
  });
  const purpose =
    "A constraint says what must always hold. Those that you accept, and those of the graph's own schema, are checked on each dump, and no change may break them.";
  put(place, titled("Constraints"), tabs(TABS, "constraints"), muted(purpose), constraints.element);
  return constraints.refresh();
}

export function violationsPage({ place, project, signal, titled }) {
  const broken = (row) => [ruleLink(row.rule), project.status.graph.compared && row.new && [" ", tag("new", "unsure")]];
  const facts = factTable({
    path: "violations",
    columns: [{ title: "Breaks", kind: "wide", cell: broken }],
    filters: [
      {
        name: "only_new",
        label: "Which",
        options: [
          [false, "All violations"],
          [true, "New in this dump"],
        ],
      },
    ],
    signal,
    loading: "Checking the graph…",
    nothing: () =>
      empty("No violations", "Nothing breaks the constraints that you have ", link("accepted", "constraints"), "."),
  });
  const purpose =
    "Answer No, and the patch removes the fact, unless that would break another constraint. Answer Yes, and it stays as an exception that is not reported again.";
  put(place, titled("Violations", "Constraints"), tabs(TABS, "violations"), muted(purpose), facts.element);
  return facts.refresh();
}
