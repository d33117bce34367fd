// From dropped files to a project with rules: upload, read on trial, and only then load and mine.

import { get, NoReply, post, upload } from "../api.js";
import { bar, button, card, failure, field, h, muted, notice, put, select, small } from "../dom.js";
import { kept, newId } from "../memory.js";
import { follow, stepView } from "../progress.js";
import { count, counted, sentence } from "../words.js";
import { minesAtOnce, PURPOSE } from "./home.js";

const KINDS = "Tables (TSV, CSV, Excel, Parquet), RDF, JSON or GraphML, compressed or not.";
const ROLES = [
  ["graph", "Facts"],
  ["names", "Names"],
  ["descriptions", "Descriptions"],
  ["unused", "Leave it out"],
];
const choices = (...values) => [["", "as it looks"], ...values.map((value) => [value, value])];

// Each setting of `kgvet load`, with its label, its hint, and its choices if it has some.
const OPTIONS = {
  columns: ["Columns", "Of subject, relation and object, by name or number: 1,3,2"],
  relation: ["Relation", "For edges whose file names none"],
  name_column: ["Column of names", "In a table of nodes"],
  language: ["Language of names", "Such as en or de"],
  encoding: ["Encoding", "If it is not UTF-8: cp1252, utf-16"],
  layout: ["Layout", "What each row is", choices("triples", "nodes", "wide")],
  format: [
    "Format",
    "",
    choices(..."table parquet excel json graphml openke wikidata nt nq ttl trig rdf jsonld".split(" ")),
  ],
  skip_bad_lines: [
    "Skip bad lines",
    "",
    [
      ["", "no"],
      [true, "yes"],
    ],
  ],
};

function likelyRole(name) {
  if (/^(entity|relation)2id\b/i.test(name)) return "unused";
  if (/(^|[^a-z])descriptions?\.(tsv|csv|txt|parquet)/i.test(name)) return "descriptions";
  return /(^|[^a-z])(names|labels)\.(tsv|csv|txt|parquet)/i.test(name) ? "names" : "graph";
}

/** A message names the options of the command line, which are fields here. */
function inPageWords(message) {
  return message.replace(/--([a-z-]+)/g, (typed, option) => {
    const label = OPTIONS[option.replaceAll("-", "_")]?.[0];
    return label ? `“${label}”` : typed;
  });
}

function intakeOf({ files, options }) {
  const named = (role) => files.filter((file) => file.role === role).map((file) => file.name);
  for (const role of ["names", "descriptions"]) {
    if (named(role).length > 1) throw new Error(`only one file can hold the ${role}. Leave the others out.`);
  }
  return { graph: named("graph"), names: named("names")[0], descriptions: named("descriptions")[0], options };
}

function relationsTable({ relations, more_relations: more }) {
  const row = ({ facts, example }) =>
    h(
      "tr",
      {},
      h("td", {}, h("bdi", {}, example.relation.name)),
      h("td", { class: "number", "data-label": "Facts" }, count(facts)),
      h("td", { class: "main" }, sentence(example)),
    );
  const headings = h("tr", {}, h("th", {}, "Relation"), h("th", { class: "number" }, "Facts"), h("th", {}, "Such as"));
  return [
    h("table", {}, h("thead", {}, headings), h("tbody", {}, relations.map(row))),
    more > 0 && muted(`And ${counted(more, "smaller relation")}.`),
  ];
}

function fileButton(text, onfiles, kind = "") {
  function onchange() {
    onfiles([...input.files]);
    input.value = "";
  }
  const input = h("input", { type: "file", multiple: true, class: "unseen", onchange });
  return h("label", { class: `button ${kind}` }, text, input);
}

class Loading {
  #stored = kept(["load"], { upload: null, files: [], options: {}, job: null });
  #draft = this.#stored.get();
  #isBusy = false;
  #filesPlace = h("div", { class: "files" });
  #outcome = h("div");
  #optionsPlace = h("details");

  constructor(page) {
    this.page = page;
  }

  get elements() {
    return [this.#outcome, this.#filesPlace];
  }

  /** Goes on with a job that was under way before a reload. */
  async resume() {
    const { job } = await get("activity");
    this.#drawFiles();
    this.#offerReading();
    if (job && (job.id === this.#draft.job || job.status === "running")) await this.#attempt(() => this.#finish(job));
  }

  /** The files take the place of the earlier ones, unless they are `added`. */
  choose(files, { added = false, role } = {}) {
    if (!files.length) return;
    return this.#attempt(async () => {
      const earlier = added ? this.#draft.files.filter(({ name }) => !files.some((file) => file.name === name)) : [];
      const size = [...earlier, ...files].reduce((sum, file) => sum + file.size, 0);
      const most = this.page.project.most_uploaded;
      if (size > most)
        throw new Error(`these files have over ${most / 1e9} GB together. Compress them, or give them to kgvet load.`);
      if (!added) this.#draft = { upload: newId(), files: [], options: {}, job: null };
      this.#drawFiles();
      for (const file of files) await this.#send(file);
      const fresh = files.map(({ name, size }) => ({ name, size, role: role ?? likelyRole(name) }));
      this.#draft.files = [...earlier, ...fresh];
      this.#drawFiles();
      await this.#run("read");
    });
  }

  async #send(file) {
    const [steps, cancelling, began] = [h("div", { class: "grow step" }), new AbortController(), performance.now()];
    const show = (done) => put(steps, stepView(["Sending", done, file.name], performance.now() - began));
    put(
      this.#outcome,
      bar(
        show(0),
        button("Cancel", () => cancelling.abort()),
      ),
    );
    await upload(this.#draft.upload, file, show, AbortSignal.any([cancelling.signal, this.page.signal]));
  }

  async #attempt(work) {
    if (this.#isBusy) return;
    this.#isBusy = this.#filesPlace.inert = true;
    try {
      await work();
    } catch (error) {
      if (error instanceof NoReply) {
        put(this.#outcome, failure(error), bar(button("Try again", this.page.reload)));
        return;
      }
      const message = inPageWords(error.message);
      if (message !== error.message) this.#optionsPlace.open = true;
      this.#offerReading(failure({ message }));
    } finally {
      this.#isBusy = this.#filesPlace.inert = false;
    }
  }

  #start(action) {
    return this.#attempt(() => this.#run(action));
  }

  async #run(action) {
    const intake = intakeOf(this.#draft);
    if (!intake.graph.length && !this.page.project.status)
      throw new Error("none of these files holds facts. Add the graph itself.");
    this.#draft.job = newId();
    this.#stored.set(this.#draft);
    const { upload: id, job } = this.#draft;
    await this.#finish(await post(`uploads/${action}`, intake, { upload: id, job }));
  }

  async #finish(job) {
    const result = await follow(job, this.#outcome, this.page.signal);
    if (job.kind === "read") {
      put(this.#outcome, job.id === this.#draft.job && this.#understood(result));
      return;
    }
    this.#stored.set(null);
    minesAtOnce.set(job.kind === "load" && result);
    history.replaceState(null, "", "#/");
    this.page.reload();
  }

  /** What was understood no longer holds once a role or an option changes. */
  #offerReading(lead) {
    const again = button("Read again", () => this.#start("read"), { class: "primary" });
    put(this.#outcome, lead, this.#draft.files.length > 0 && bar(again));
  }

  #drawFiles() {
    const { files, options } = this.#draft;
    const row = (file) => {
      const role = select(`What ${file.name} holds`, ROLES, file.role, () => {
        file.role = role.value;
        this.#offerReading();
      });
      return bar(
        h("span", { class: "grow" }, h("code", {}, file.name), small(`${count(Math.ceil(file.size / 1000))} kB`)),
        role,
      );
    };
    const option = ([name, [label, hint, values]]) => {
      const control = values ? select(label, values, options[name]) : h("input", { value: options[name] });
      control.addEventListener("input", () => {
        options[name] = control.value.trim() || undefined;
        this.#offerReading();
      });
      return field(label, control, hint);
    };
    put(
      this.#optionsPlace,
      h("summary", {}, "How to read them"),
      h("div", { class: "fields" }, Object.entries(OPTIONS).map(option)),
    );
    const other = fileButton("Choose other files", (chosen) => this.choose(chosen));
    const add = fileButton("Add a file", (chosen) => this.choose(chosen, { added: true }));
    put(this.#filesPlace, files.length > 0 && card("Your files", files.map(row), bar(add, other), this.#optionsPlace));
  }

  #understood(found) {
    const names = fileButton("Add a file of names", (files) => this.choose(files, { added: true, role: "names" }));
    const unnamed = !found.has_names && [
      muted("No names were found. If the facts below show only ids, add a table with each id and its name."),
      bar(names),
    ];
    const remarks = found.remarks.map((remark) => muted(inPageWords(remark)));
    const summary = h("p", { class: "lead" }, `${found.summary}.`);
    return card("What kgvet understood", summary, remarks, this.#decision(found), unnamed, relationsTable(found));
  }

  #decision({ change }) {
    const { options } = this.#draft;
    const load = (text) =>
      bar(
        button(text, () => this.#start("load"), { class: "primary large" }),
        small("Nothing is stored until you press this."),
      );
    if (options.replace) {
      const kept =
        "This graph takes the place of the project's. The earlier one, with its answers, moves to a folder within the project's.";
      return [notice("unsure", kept), load("Replace the graph, and find the rules")];
    }
    if (change && !change.is_one_graph) {
      const afresh = () => {
        options.replace = true;
        this.#start("read");
      };
      const words = "This looks like another graph, and not like the project's next dump.";
      return [notice("unsure", words), bar(button("Start afresh with it", afresh))];
    }
    const news =
      change &&
      `Compared with the present dump, it has ${counted(change.added, "new fact")} and lacks ${count(change.dropped)}.`;
    const lost = change?.lost_relations ?? [];
    const named = `${lost.slice(0, 5).join("; ")}${lost.length > 5 ? "; …" : "."}`;
    const warning = `It lacks ${counted(lost.length, "relation")} altogether: ${named} Is a file missing? A dump is the whole graph.`;
    return [
      news && h("p", {}, news),
      lost.length > 0 && notice("unsure", warning),
      load("Load it, and find the rules"),
    ];
  }
}

export function loadPage(page) {
  const { place, project, signal, titled } = page;
  const loading = new Loading(page);
  const zone = h(
    "div",
    { class: "drop" },
    h("p", { class: "lead" }, project.status ? "Drop the graph's next dump here" : "Drop your graph here"),
    fileButton("Choose files", (files) => loading.choose(files), "primary"),
    small(`${KINDS} Up to ${project.most_uploaded / 1e9} GB. They go only to the machine that runs kgvet.`),
  );

  function ondrag(event) {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") loading.choose([...event.dataTransfer.files]);
  }
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, ondrag, { signal });

  const heading = project.status
    ? [
        titled("Load the next dump"),
        muted("Your answers, rules and certificates carry over. A file of names can also come alone."),
      ]
    : [titled("Load a graph", "Welcome to kgvet"), h("p", { class: "lead" }, PURPOSE)];
  put(place, heading, zone, loading.elements);
  return loading.resume();
}
