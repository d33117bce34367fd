// The patch: what it holds, how far to trust it, and its rows.

import { get } from "../api.js";
import { bar, busy, capital, card, empty, h, link, notice, put, small, tag } from "../dom.js";
import { CHANCE } from "../facts.js";
import { newId } from "../memory.js";
import { table } from "../table.js";
import { BASES, count, counted, examples, percent, withReason } from "../words.js";
import { certificatesCard } from "./certificates.js";
import { downloadsCard } from "./downloads.js";

const SCOPES = [
  ["", "Only what is confirmed, certified or entailed"],
  ...[0.95, 0.9, 0.8].map((share) => [share, `Also what the model is ${percent(share)} sure of`]),
];

function summaryView({ totals: { added, removed, bases, expected_errors: errors }, notices, to_resolve: toResolve }) {
  const basis = ([name, meaning]) => bases[name] > 0 && [h("b", {}, `${count(bases[name])} ${name}`), `: ${meaning}.`];
  return [
    h("p", { class: "lead", id: "summary" }, `The patch adds ${counted(added, "fact")} and removes ${count(removed)}.`),
    examples(Object.entries(BASES).map(basis).filter(Boolean)),
    errors >= 0.5 &&
      h("p", {}, `By the model's estimate, about ${count(Math.round(errors))} of these changes may be wrong.`),
    notices.map((each) => notice("unsure", each)),
    toResolve && bar(link("Resolve", `review/resolve/${newId()}`, "button")),
  ];
}

function changeCell(row) {
  const remarks = [row.note && small(`Note: ${row.note}`), row.source && small(`Source: ${row.source}`)];
  return [withReason(row, row.rule), remarks];
}

export function patchTab(place, { project }) {
  const [summary, scope] = [h("div", {}, busy("Working out the patch…")), bar()];
  const certificates = certificatesCard(() => changes.refresh());

  async function load(query) {
    const patch = await get("patch", query);
    if (query.threshold === changes.state.threshold) put(summary, summaryView(patch));
    certificates.show(patch.certificates);
    return patch;
  }

  const changes = table({
    columns: [
      { title: "Fact", kind: "main", cell: changeCell },
      { title: "Change", cell: (row) => tag(row.action) },
      {
        title: "Basis",
        cell: (row) => [row.basis, row.basis === "confirmed" && small("by ", h("bdi", {}, row.reviewer))],
      },
      CHANCE,
    ],
    load,
    search: "Search the patch",
    filters: [
      { name: "threshold", label: "What the patch holds", options: SCOPES, place: scope },
      {
        name: "action",
        label: "Change",
        options: [
          ["", "Additions and removals"],
          ["add", "Additions"],
          ["remove", "Removals"],
        ],
      },
      {
        name: "basis",
        label: "Basis",
        options: [["", "Any basis"], ...Object.keys(BASES).map((name) => [name, capital(name)])],
      },
    ],
    nothing: () => empty("The patch is empty", "It grows as you ", link("curate", "curate"), "."),
  });
  const downloads = downloadsCard(project.status, () => changes.state.threshold);
  put(
    place,
    h("div", { class: "halves" }, card("What it holds", summary, scope), downloads),
    certificates.element,
    changes.element,
  );
  return changes.refresh();
}
