// The patch, its certificates, and its downloads.

import { download, get, post } from "./api.js";
import { counted, empty, h, percent, put, ruleWords, select, sentence, showing, tag } from "./dom.js";
import { table } from "./table.js";

// Each download's text, format, file name and further settings.
const DOWNLOADS = [
  ["CSV, for a spreadsheet", "csv", "patch.csv"],
  ["TSV", "tsv", "patch.tsv"],
  ["Parquet", "parquet", "patch.parquet"],
  ["N-Triples", "nt", "patch.nt"],
  ["N-Quads", "nq", "patch.nq"],
  ["SPARQL Update", "sparql", "patch.ru"],
  ["SPARQL Update that undoes it", "sparql", "undo.ru", { reverse: true }],
  ["QuickStatements", "quickstatements", "patch.qs"],
  ["The whole repaired graph, as TSV", "tsv", "graph.tsv", { graph: true }],
  ["The whole repaired graph, as N-Triples", "nt", "graph.nt", { graph: true }],
  ["The whole repaired graph, as N-Quads", "nq", "graph.nq", { graph: true }],
];

function certificate(each) {
  const exactly = (share) => `${+(100 * share).toFixed(4)}%`;
  const claim = `That at least ${exactly(each.precision)} of ${counted(each.left || each.facts, "fact")} to ${each.action} are right`;
  const seen = `${each.confirmed} of ${each.asked} sampled were confirmed. The level is ${exactly(each.level)}.`;
  return h(
    "div",
    { class: "bar" },
    tag(each.status),
    h("span", { class: "grow" }, claim, h("small", {}, seen, each.lapsed && " Its set has shrunk, so it needs a few more answers.")),
    each.status === "open" && each.action !== "change" && h("a", { class: "button", href: `#/review/certificate/${each.id}` }, each.lapsed ? "Top up" : "Go on"),
  );
}

function certifying(tries) {
  const note = h("div");
  const what = select("What to certify", [[false, "additions"], [true, "removals"]]);
  const precision = select("Precision", [0.9, 0.95, 0.99, 0.8].map((share) => [share, `at least ${percent(share)} right`]));
  const onclick = () =>
    showing(note, "Choosing the facts that the model trusts…", async () => {
      const frozen = await post("certificates", { precision: +precision.value, removals: what.value === "true" });
      location.hash = `#/review/certificate/${frozen.id}`;
    });
  return h(
    "section",
    { class: "card" },
    h("h2", {}, "Certificates"),
    h("p", { class: "muted" }, "Check a random sample, about 40 facts for 90%, and the whole set enters the patch."),
    tries,
    h("div", { class: "bar" }, what, precision, h("button", { onclick }, "Certify")),
    note,
  );
}

export function patchTab(place) {
  const [summary, notices, tries, note] = [h("p", { id: "summary" }), h("div"), h("div"), h("div")];
  const base = h("input", { type: "text", class: "grow", "aria-label": "Base", placeholder: "For RDF: what goes before plain ids, as in http://example.org/" });
  const format = select("Format", DOWNLOADS.map(([text], at) => [at, text]));
  const scope = select(
    "What the patch holds",
    [["", "Only confirmed, certified and entailed"], ...[0.95, 0.9, 0.8].map((share) => [share, `Also what the model is ${percent(share)} sure of`])],
    () => changes.refresh({ threshold: scope.value, offset: 0 }),
  );
  const saveReport = () => showing(note, "Writing…", async () => void (await download("report", {}, "report.html")));

  function savePatch() {
    const [, name, file, settings] = DOWNLOADS[format.value];
    const query = { threshold: scope.value, base: base.value.trim(), ...settings };
    showing(note, "Writing…", async () => {
      const aside = +(await download(`patch/${name}`, query, file)).get("Set-Aside");
      const onclick = () => download(`patch/${name}`, { ...query, set_aside: true }, `${file}.set-aside.tsv`);
      return aside > 0 && h("p", { class: "notice unsure" }, `This format cannot hold ${counted(aside, "change")}. `, h("button", { onclick }, "Download those"));
    });
  }

  async function load(query) {
    const patch = await get("patch", query);
    put(summary, patch.summary);
    const resolve = patch.to_resolve && h("p", {}, h("a", { class: "button", href: `#/review/resolve/${Date.now()}` }, "Resolve"));
    put(notices, patch.notices.map((notice) => h("p", { class: "notice unsure" }, notice)), resolve);
    put(tries, patch.certificates.map(certificate));
    return patch;
  }

  const changes = table({
    columns: [
      { title: "Fact", kind: "main", cell: (row) => [sentence(row.fact), row.rule && h("small", {}, ruleWords(row.rule))] },
      { title: "Change", cell: (row) => tag(row.action) },
      { title: "Basis", meaning: "A person, a certificate, an accepted rule or the model.", cell: (row) => row.basis },
      { title: "Probability", meaning: "That it is true.", kind: "number", cell: (row) => percent(row.probability) },
    ],
    load,
    search: "Search the patch",
    controls: scope,
    nothing: () => empty("The patch is empty", "It grows when you confirm a new fact or deny a known one in a ", h("a", { href: "#/review/all" }, "review"), "."),
  });
  const buttons = [
    h("button", { class: "primary", onclick: savePatch }, "Download"),
    h("button", { onclick: saveReport }, "Report for a colleague"),
  ];
  const saving = h("section", { class: "card" }, h("h2", {}, "Patch"), summary, notices, h("div", { class: "bar" }, format, buttons), h("div", { class: "bar" }, base), note);
  put(place, h("div", { class: "halves" }, saving, certifying(tries)), changes.element);
  return changes.refresh();
}
