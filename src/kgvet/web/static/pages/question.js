// A question, the evidence on it, and the fields for what a reviewer knows besides.

import { field, h, small } from "../dom.js";
import { kept } from "../memory.js";
import { picker } from "../picker.js";
import { pathPicture } from "../pictures.js";
import { arrow, count, joined, pathWords, ruleLink, sentence, term, termsOf } from "../words.js";

const OBJECTS_SHOWN = 8;

/** The three parts stand one below the other, so that no grammar has to join them. */
export function questionView({ fact, known }, isAskedAgain) {
  const about = ({ description }) => description && small(description);
  const where = known ? "It is in the graph." : "It would be new to the graph.";
  return [
    small(h("b", {}, "Is this true? "), where, isAskedAgain && " You were unsure of it before."),
    h(
      "div",
      { class: "sentence" },
      h("div", {}, term(fact.subject), about(fact.subject)),
      h("div", { class: "link" }, arrow(fact.relation.name), about(fact.relation)),
      h("div", {}, term(fact.object), about(fact.object)),
    ),
  ];
}

export function evidenceView(question, width, ruleControl) {
  const { fact, paths, objects, object_count: total, details, concern, rule } = question;
  const row = (title, ...content) => [h("dt", {}, title), h("dd", {}, content)];
  const shown = objects.slice(0, OBJECTS_SHOWN);
  const has = shown.length
    ? [joined(shown.map(term), "; "), total > shown.length && ` and ${count(total - shown.length)} more`]
    : h("i", {}, "nothing yet");
  const path = (facts, at) => h("div", { class: at ? "muted" : null }, at > 0 && "or ", pathWords(facts));
  const clash = question.clashes_with && h("div", {}, "Against: ", sentence(question.clashes_with));
  const detail = ([heading, text]) => h("div", {}, h("b", {}, heading), `: ${text}`);
  return [
    h(
      "dl",
      { class: "about" },
      concern && row("Asked because", concern, clash),
      details.length > 0 && row("Its source says", details.map(detail)),
      row("The graph says", term(fact.subject), " ", arrow(fact.relation.name), " ", has),
      paths.length > 0 &&
        row(question.known && rule?.effect === "forbids" ? "Doubted since" : "Because", paths.slice(0, 3).map(path)),
      rule && row("By the rule", ruleLink(rule), ruleControl),
    ),
    paths.length > 0 && pathPicture(fact, paths[0], width),
  ];
}

/** Fields for the right value, a source and a note. They go with the next answer, and outlive a reload. */
export function remarksForm(fact, { onvalue, onleave }) {
  const stored = kept(["remarks"], {});
  const about = JSON.stringify(termsOf(fact));
  const draft = stored.get().about === about ? stored.get() : { about };
  const keep = (change) => stored.set(Object.assign(draft, change));

  const value = picker({
    label: "The right value",
    text: draft.typed,
    query: () => ({ kind: "object", relation: fact.relation.term }),
    onchoice: (choice) => keep({ typed: value.box.value, term: choice?.term }),
  });
  const text = (name, attributes) =>
    h("input", { value: draft[name], oninput: ({ target }) => keep({ [name]: target.value }), ...attributes });

  function onkeydown(event) {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    if (!event.target.matches("input") || event.repeat || event.isComposing) return;
    if (event.key === "Enter" && draft.typed?.trim()) onvalue();
    else onleave();
  }

  const element = h(
    "details",
    { class: "remarks", open: Boolean(draft.typed || draft.source || draft.note), onkeydown },
    h("summary", {}, "Give the right value, a source or a note", h("kbd", { "aria-hidden": true }, "V")),
    h(
      "div",
      { class: "fields" },
      h(
        "div",
        { class: "field" },
        "The right value",
        value.element,
        small("Enter answers No, and adds this in its place."),
      ),
      field("Source", text("source", { type: "url", placeholder: "https://…" })),
      field("Note", text("note", { maxlength: 2000 })),
    ),
  );
  return {
    element,
    typed: () => draft.typed,
    clear: () => stored.set(null),
    values: () => ({ value: draft.term ?? (draft.typed?.trim() || undefined), source: draft.source, note: draft.note }),
    open() {
      element.open = true;
      value.box.focus();
    },
  };
}
