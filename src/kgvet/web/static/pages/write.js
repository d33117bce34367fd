// Writing a rule: line by line, with everything chosen by name; or as text.

import { get, post } from "../api.js";
import { afterPause, bar, busy, button, card, h, muted, notice, put, select, showing, small } from "../dom.js";
import { kept } from "../memory.js";
import { picker } from "../picker.js";
import { count, counted, examples, ruleRoute, ruleWords, sentence, withReason } from "../words.js";

const PLACES = ["subject", "relation", "object"];
const MOST_CONDITIONS = 16;
const [A, B, C, D] = [..."ABCD"].map((name) => ({
  term: name.toLowerCase(),
  name,
  is_variable: true,
  description: "any entity",
}));
const SYNTAX =
  'Join conditions with &, and put the conclusion after =>, as in "born in"(a, c) & country(c, b) => citizenship(a, b). ' +
  "Letters stand for any entity. Put entities, and names of several words, in quotes.";

const newLine = (subject, object) => ({ subject, relation: null, object, negated: false });
const blank = () => ({ asText: false, text: "", conditions: [newLine(A, B)], conclusion: newLine(A, B) });
const isWhole = (line) => PLACES.every((place) => line[place]);

function countsWords({ rule, instances, known }) {
  if (rule.effect === "requires") return `It finds ${counted(instances, "gap")} in the graph.`;
  if (rule.effect === "forbids")
    return `It adds nothing. The graph has ${counted(known, "fact")} that it says ${known === 1 ? "is" : "are"} false.`;
  if (!instances) return "Nothing in the graph meets these conditions. Do the arrows point the right way?";
  return `It gives ${counted(instances, "fact")}: the graph has ${count(known)}, and ${count(instances - known)} would be new.`;
}

class Writer {
  #stored = kept(["rule draft"]);
  #draft = this.#stored.get() ?? blank();
  #editor = h("div");
  #preview = h("div", { id: "preview", "aria-live": "polite" });
  #previewSoon = afterPause(250, () => this.#showPreview());
  #edits = 0;

  get elements() {
    return [card(null, this.#editor), card("What it would do", this.#preview)];
  }

  /** Takes a rule, by its text or its id, as the draft. */
  async startFrom(text) {
    const { rule, form } = await post("rules/count", { text });
    this.#draft = { ...blank(), ...form, asText: !form, text: rule.text };
  }

  draw() {
    const { asText } = this.#draft;
    const restart = (work) => () =>
      showing(outcome, "Looking…", async () => {
        await work();
        this.draw();
      });
    const outcome = h("div");
    const actions = bar(
      button(
        "Start from an example",
        restart(() => this.#takeExample()),
        { class: "slight" },
      ),
      button(
        asText ? "Choose by name" : "Write it as text",
        restart(() => this.#switchEditor()),
        { class: "slight" },
      ),
      button(
        "Clear",
        restart(() => Object.assign(this.#draft, blank(), { asText })),
        { class: "slight" },
      ),
    );
    put(this.#editor, asText ? this.#textEditor() : this.#lineEditor(), actions, outcome);
    this.#edited();
  }

  async #takeExample() {
    const { rows } = await get("rules", { sort: "sure", constraints: false, limit: 1 });
    if (!rows.length) throw new Error("the project has no rule yet to take as an example.");
    await this.startFrom(rows[0].rule.text);
  }

  async #switchEditor() {
    const { asText, text } = this.#draft;
    const found = await this.#count();
    if (asText && text.trim() && !found.form) throw new Error("only text can express this rule.");
    Object.assign(this.#draft, found?.form, { asText: !asText, text: found?.rule.text ?? "" });
  }

  #textEditor() {
    const oninput = ({ target }) => {
      this.#draft.text = target.value;
      this.#edited();
    };
    return [
      h(
        "textarea",
        { rows: 3, spellcheck: "false", maxlength: 10_000, "aria-label": "Rule text", oninput },
        this.#draft.text,
      ),
      small(SYNTAX),
    ];
  }

  #lineEditor() {
    const { conditions, conclusion } = this.#draft;
    const redrawn = (change) => () => {
      change();
      this.draw();
    };
    const condition = (line, at) => {
      const remove = button(
        "Remove",
        redrawn(() => conditions.splice(at, 1)),
        { class: "quiet", disabled: conditions.length === 1 },
      );
      return this.#line(line, `Condition ${at + 1}`, [at ? "and" : "If", "unless"], remove);
    };
    const add = redrawn(() => conditions.push(newLine(conditions.at(-1).object, C)));
    return [
      conditions.map(condition),
      bar(button("Add a condition", add, { disabled: conditions.length >= MOST_CONDITIONS })),
      this.#line(conclusion, "Conclusion", ["then", "then it is false that"], h("span")),
    ];
  }

  #line(line, label, [plain, negated], last) {
    const word = select(
      label,
      [
        [false, plain],
        [true, negated],
      ],
      line.negated,
      () => {
        line.negated = word.value === "true";
        this.#edited();
      },
    );
    const box = (kind) =>
      picker({
        label: `${label}: ${kind}`,
        text: line[kind]?.name,
        query: () => ({ kind, relation: line.relation?.term }),
        own: kind === "relation" ? [] : [A, B, C, D],
        onchoice: (choice) => {
          line[kind] = choice;
          this.#edited();
        },
      }).element;
    return h("div", { class: "line" }, word, PLACES.map(box), last);
  }

  /** The buttons go with the old preview at once, so that only what is shown can be saved. */
  #edited() {
    this.#stored.set(this.#draft);
    this.#edits += 1;
    put(this.#preview, busy("Counting…"));
    this.#previewSoon();
  }

  /** Null while the draft is not whole. */
  #count() {
    const { asText, text, conditions, conclusion } = this.#draft;
    if (asText) return text.trim() ? post("rules/count", { text }) : null;
    return [...conditions, conclusion].every(isWhole) ? post("rules/form", { conditions, conclusion }) : null;
  }

  async #showPreview() {
    const turn = this.#edits;
    let shown;
    try {
      const found = await this.#count();
      shown = found ? this.#previewOf(found) : await this.#partialPreview();
    } catch (error) {
      shown = notice(`bad ${this.#draft.asText ? "code" : ""}`, error.message);
    }
    if (turn === this.#edits) put(this.#preview, shown);
  }

  /** Some facts of each relation that is chosen so far, which show the way that it points. */
  async #partialPreview() {
    const { asText, conditions, conclusion } = this.#draft;
    if (asText) return muted("Its facts show here as you type.");
    const chosen = new Set([...conditions, conclusion].flatMap((line) => line.relation?.term ?? []));
    const samples = await Promise.all([...chosen].map((relation) => get("relation/examples", { relation })));
    return [
      muted("Choose something from the list in each box, and the rule's facts show here."),
      chosen.size > 0 && [small("The relations so far have facts such as:"), examples(samples.flat().map(sentence))],
    ];
  }

  #previewOf(found) {
    const { rule, instances } = found;
    const outcome = h("div");
    const save = (page) => () =>
      showing(outcome, "Saving…", async () => {
        const stored = await post("rules", { text: rule.text });
        this.#stored.set(null);
        location.assign(`#/${ruleRoute(page, stored)}`);
      });
    return [
      h("p", { class: "lead" }, ruleWords(rule)),
      small("The letters are put in a standard order, so they may differ from yours."),
      h("p", {}, countsWords(found)),
      examples(found.examples.map((each) => withReason(each, rule))),
      bar(
        button("Save", save("rule"), { class: "primary" }),
        button("Save and review", save("review/rule"), { disabled: !instances || rule.effect === "requires" }),
      ),
      outcome,
    ];
  }
}

export async function writePage({ place, signal, titled }, original) {
  const writer = new Writer();
  if (original) {
    await writer.startFrom(original);
    if (signal.aborted) return;
    history.replaceState(null, "", "#/write"); // So a reload keeps the edits.
  }
  const purpose =
    "Choose relations and entities by name. A, B, C and D stand for any entity, the same one wherever the letter is the same.";
  put(place, titled("Write a rule"), muted(purpose), writer.elements);
  writer.draw();
}
