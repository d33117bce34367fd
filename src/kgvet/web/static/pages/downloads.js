// The patch, the repaired graph, the rules and the report as files.

import { download } from "../api.js";
import { bar, button, card, field, h, notice, put, showing, small } from "../dom.js";
import { addressState, kept } from "../memory.js";
import { counted } from "../words.js";

// Each download's text, its call, the name of its file, the field that it needs, and further settings.
const SECTIONS = {
  "The patch, for a person": {
    xlsx: ["Excel workbook", "patch/xlsx", "patch.xlsx"],
    "excel-csv": ["CSV for Excel", "patch/excel-csv", "patch.csv"],
    "excel-semicolons": ["CSV for Excel, with semicolons", "patch/excel-semicolons", "patch.csv"],
  },
  "The patch, for a store": {
    sparql: ["SPARQL Update", "patch/sparql", "patch.ru", "base"],
    "sparql-undo": ["SPARQL Update that undoes it", "patch/sparql", "undo.ru", "base", { reverse: true }],
    cypher: ["Cypher", "patch/cypher", "patch.cypher", "key"],
    "cypher-undo": ["Cypher that undoes it", "patch/cypher", "undo.cypher", "key", { reverse: true }],
    quickstatements: ["QuickStatements, for Wikidata", "patch/quickstatements", "patch.qs"],
  },
  "The patch, for a program": {
    tsv: ["TSV", "patch/tsv", "patch.tsv"],
    parquet: ["Parquet", "patch/parquet", "patch.parquet"],
    nt: ["N-Triples", "patch/nt", "patch.nt", "base"],
    nq: ["N-Quads", "patch/nq", "patch.nq", "base"],
  },
  "The whole repaired graph": {
    "graph-tsv": ["The graph as TSV", "patch/tsv", "graph.tsv", null, { graph: true }],
    "graph-nt": ["The graph as N-Triples", "patch/nt", "graph.nt", "base", { graph: true }],
    "graph-nq": ["The graph as N-Quads", "patch/nq", "graph.nq", "base", { graph: true }],
    original: ["The graph in the files that it came in", "patch/original", "graph.zip"],
  },
  "Rules and answers": {
    shacl: ["The accepted constraints, as SHACL", "rule-file/shacl", "shapes.ttl", "base"],
    rules: ["The rules, as text", "rule-file/txt", "rules.txt"],
    verdicts: ["The answers, as TSV", "verdict-file/tsv", "answers.tsv"],
  },
};
const DOWNLOADS = Object.assign({}, ...Object.values(SECTIONS));
const FIELDS = {
  base: [
    "Base",
    "What your store puts before plain ids, such as http://example.org/. Leave it empty for IRIs and Wikidata's ids.",
  ],
  key: [
    "Key",
    "The property that finds a node, with :int for numbers. Leave it empty for the one that the files name.",
  ],
};

/** `status` is the project's, and `threshold()` gives the patch's scope. */
export function downloadsCard(status, threshold) {
  const stored = kept(["download"], { file: "xlsx" });
  const draft = { base: status.remembered.base, key: status.remembered.key, ...stored.get() };
  draft.file = addressState().file ?? draft.file;
  const keep = (change) => stored.set(Object.assign(draft, change));
  const [fieldPlace, outcome] = [h("div"), h("div")];

  const isOffered = ([name]) => name !== "original" || status.graph.originals?.length > 0;
  const option = ([value, [text]]) => h("option", { value, selected: value === draft.file }, text);
  const section = ([label, files]) => h("optgroup", { label }, Object.entries(files).filter(isOffered).map(option));
  const format = h(
    "select",
    { "aria-label": "Format", class: "grow", onchange: chosen },
    Object.entries(SECTIONS).map(section),
  );

  function chosen() {
    keep({ file: format.value });
    const name = DOWNLOADS[format.value][3];
    const box = name && h("input", { value: draft[name], oninput: () => keep({ [name]: box.value.trim() }) });
    put(fieldPlace, name && field(FIELDS[name][0], box, FIELDS[name][1]));
    put(outcome);
  }

  const saving = (work) => () => showing(outcome, "Writing…", work);
  const save = saving(async () => {
    const [, path, file, needed, settings] = DOWNLOADS[format.value];
    const query = { threshold: threshold(), ...(needed && { [needed]: draft[needed] }), ...settings };
    const setAside = await download(path, query, file);
    if (!setAside) return null;
    if (!path.startsWith("patch")) return notice("unsure", `This format cannot hold ${counted(setAside, "rule")}.`);
    const those = saving(
      async () => void (await download(path, { ...query, set_aside: true }, `${file}.set-aside.tsv`)),
    );
    return notice(
      "unsure",
      `The file lacks ${counted(setAside, "change")} that this format cannot hold. Their table says why. `,
      button("Download those", those),
    );
  });
  const report = saving(async () => void (await download("report", { threshold: threshold() }, "report.html")));

  chosen();
  return card(
    "Take it with you",
    bar(format, button("Download", save, { class: "primary" })),
    fieldPlace,
    bar(button("Report for a colleague", report)),
    small("Each file covers all that the patch holds, whatever is searched or filtered below."),
    outcome,
  );
}
