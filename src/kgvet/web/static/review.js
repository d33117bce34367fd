// One fact a screen, for one rule, all rules, an audit or a certificate.

import { get, post, reviewer } from "./api.js";
import {
  busy, capital, count, counted, empty, h, joined, pathWords, percent, put, ruleWords, select, sentence, tag, term, termsOf, verdictWord,
} from "./dom.js";
import { chart, intervalWords, isBlank, pathPicture } from "./pictures.js";

// Nobody reads a question this fast, so a second press within it was not meant for the next one.
const DOUBLE_PRESS = 300;
const KEYS = { y: true, n: false, s: null, "?": null };
const KINDS = {
  all: ["Review all rules", "Each question is the one that teaches most about all the rules.", "The rules' mean confidence"],
  rule: ["Review a rule", "", "How often the rule is right"],
  audit: ["Audit", "Likely errors take turns with facts drawn at random, which give the estimate.", "How much of the graph is true"],
  certificate: ["Certify a set", "The set is frozen, and these questions are a random sample of it.", "The share that you confirm"],
  resolve: ["Resolve", "These changes are in conflict, or held back. What you confirm here enters the patch."],
};

function about(question) {
  const { fact, paths, objects, object_count: total, known } = question;
  const row = (title, ...content) => [h("dt", {}, title), h("dd", {}, content)];
  const described = [fact.subject, fact.relation, fact.object].filter((each) => each.description);
  const shown = objects.slice(0, 8);
  const has = shown.length
    ? [joined(shown.map(term), ", "), total > shown.length && ` and ${count(total - shown.length)} more`]
    : h("i", {}, "nothing yet");
  return h(
    "dl",
    { class: "about" },
    question.concern && row("Asked because", question.concern, question.clashes_with && h("div", {}, "Against: ", sentence(question.clashes_with))),
    described.length > 0 && row("About", described.map((each) => h("div", {}, h("b", {}, each.name), `: ${each.description}`))),
    question.details.length > 0 && row("Its source says", question.details.map(([heading, text]) => h("div", {}, h("b", {}, heading), `: ${text}`))),
    paths.length > 0 && row("Because", paths.slice(0, 3).map((path, at) => h("div", { class: at ? "muted" : null }, at ? "or " : "", pathWords(path)))),
    row("The graph says", fact.subject.name, " ", h("span", { class: "relation" }, fact.verb), ": ", has,
      h("small", {}, known ? "This fact is in the graph." : "This fact would be new.")),
  );
}

function standing(screen, title) {
  const { estimate } = screen.history.at(-1);
  const blank = isBlank(estimate);
  return [
    h("h2", {}, title),
    h("div", { class: "figure" }, blank ? "?" : percent(estimate.confidence)),
    h("small", {}, blank ? "There is no estimate yet." : `Very likely from ${intervalWords(estimate)}.`),
    chart(screen.history, screen.certificate?.precision),
    screen.certificate && h("progress", { value: screen.certificate.progress, "aria-label": "Towards the certificate" }),
    screen.summary && h("p", {}, capital(screen.summary)),
    h("small", { id: "answered" }, `${count(screen.answered)} answered of ${counted(screen.size, "fact")}.`),
    screen.sampled_from && h("small", {}, `They are a uniform sample of about ${count(screen.sampled_from)}.`),
  ];
}

export async function reviewPage({ place, project, signal }, kind, target, controls) {
  if (!Object.hasOwn(KINDS, kind)) kind = "all";
  const [title, purpose, measure] = KINDS[kind];
  const { rules, added } = project.status;
  if (kind === "all" && !rules?.count && !added) {
    return put(place, empty("No rules to review", "Run ", h("code", {}, "kgvet mine"), ", or ", h("a", { href: "#/rules" }, "write a rule"), "."));
  }
  const name = reviewer();
  const heading = [h("h1", {}, title), controls];
  put(place, heading, busy("Gathering the evidence. On a large graph this takes some seconds, once."));
  let screen = await get(`reviews/${kind}`, { target, reviewer: name });
  if (signal.aborted) return;

  const [lead, notices, asked, evidence, status, recent] = [
    h("p", { class: "muted" }), h("div"), h("div", { "aria-live": "polite" }), h("div"), h("div", { class: "card" }), h("ul", { class: "recent" }),
  ];
  const button = (text, key, tone, onclick) => h("button", { class: tone, onclick, "aria-keyshortcuts": key }, text, h("kbd", { "aria-hidden": "true" }, key));
  const verdicts = [["Yes", "Y", true], ["No", "N", false], ["Unsure", "S", null]].map(([text, key, verdict]) =>
    button(text, key, verdictWord(verdict), () => answer(verdict)));
  const stop = h("div", { role: "status" });
  const log = h("div", { class: "card", hidden: true }, h("h2", {}, "Saved"), recent);
  let saving = false;
  let pressed = -Infinity;

  function draw() {
    const { question, reason_to_stop: reason } = screen;
    put(lead, screen.rule ? ruleWords(screen.rule) : purpose);
    put(status, measure && standing(screen, measure)).hidden = !measure;
    const onward = h("a", { href: `#/results/${kind === "all" || kind === "rule" ? "predictions" : "patch"}` }, "See the results");
    const tone = screen.certificate?.status === "rejected" ? "unsure" : "good";
    put(stop, reason && h("p", { class: `notice ${tone}` }, h("b", {}, "You can stop now: "), reason, " ", onward));
    log.hidden = !recent.children.length;
    for (const each of verdicts) each.disabled = !question;
    if (!question) {
      put(asked, h("p", { class: "sentence" }, "There is nothing more to ask."));
      return put(evidence, screen.summary && h("p", {}, capital(screen.summary)));
    }
    put(asked, h("small", {}, "Is this true?"), h("p", { class: "sentence" }, sentence(question.fact)));
    put(
      evidence,
      question.paths.length > 0 && pathPicture(question.fact, question.paths[0], evidence.clientWidth),
      about(question),
      question.rule && !screen.rule && h("p", {}, h("small", {}, ruleWords(question.rule))),
    );
  }

  /** The question stays until the server says that the change is on disk. */
  async function send(action, body, failed, done) {
    if (saving || performance.now() - pressed < DOUBLE_PRESS) return;
    [saving, pressed] = [true, performance.now()];
    const slow = setTimeout(() => put(notices, busy("Saving…")), 400);
    try {
      const reply = await post(`reviews/${kind}/${action}`, { ...body, reviewer: name }, { target });
      screen = reply.screen;
      put(notices, done(reply));
      draw();
    } catch (error) {
      put(notices, h("p", { class: "notice bad", role: "alert" }, h("b", {}, failed), ` ${capital(error.message)} Press again to retry.`));
    } finally {
      clearTimeout(slow);
      saving = false;
      // After a slow reply, a press that was already on its way must not answer the new question.
      if (performance.now() - pressed > DOUBLE_PRESS) pressed = performance.now();
    }
  }

  function answer(verdict) {
    const fact = screen.question?.fact;
    if (!fact) return;
    send("answer", { fact: termsOf(fact), verdict }, "Not saved.", ({ guess }) => {
      const expected = guess !== null && h("small", {}, `The model gave it ${percent(guess)}.`);
      put(recent, h("li", {}, tag(verdictWord(verdict)), " ", sentence(fact), expected), [...recent.children].slice(0, 3));
    });
  }

  const undo = () =>
    send("undo", {}, "Not undone.", ({ undone }) => {
      if (undone) recent.firstChild?.remove();
      return h("p", { class: "muted", role: "status" }, undone ? "Undone. Here is that question again." : "There is nothing to undo.");
    });

  addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea")) return;
    const key = event.key.toLowerCase();
    if (Object.hasOwn(KEYS, key)) answer(KEYS[key]);
    else if (key === "u" || key === "backspace") undo();
  }, { signal });
  addEventListener("resize", draw, { signal });

  const answers = h("div", { class: "answers" }, verdicts, button("Undo", "U", null, undo));
  const question = h("section", { class: "card question" }, asked, answers, notices, stop, evidence);
  put(place, heading, lead, h("div", { class: "screen" }, question, h("aside", {}, status, log)));
  draw();
}

export function auditPage(page, relation = "") {
  const options = [["", "The whole graph"], ...page.project.relations.map(({ term, name }) => [term, name])];
  const choice = select("What to audit", options, () => (location.hash = `#/audit/${encodeURIComponent(choice.value)}`));
  choice.value = relation;
  return reviewPage(page, "audit", relation, h("div", { class: "bar" }, choice));
}
