// One fact a screen: for a curation, an audit, one rule, all rules, a certificate or held-back changes.

import { get, NoReply, post } from "../api.js";
import {
  bar,
  busy,
  button,
  capital,
  card,
  empty,
  failure,
  h,
  link,
  muted,
  notice,
  put,
  select,
  small,
  tag,
} from "../dom.js";
import { keepName, kept, nameBox, requireName, reviewer, tab } from "../memory.js";
import { counted, percent, ruleLink, ruleRoute, ruleWords, sentence, termsOf, verdictWord } from "../words.js";
import { newBudget } from "./home.js";
import { evidenceView, questionView, remarksForm } from "./question.js";
import { statusCards } from "./status.js";

// Nobody reads a question this fast, so a press within it was not meant for this one.
const TOO_SOON = 300;
const MOST_UNDONE = 100;
const KINDS = {
  curate: {
    title: "Curate",
    purpose: "Each question is chosen to bring the most right changes into the patch.",
    dropsRules: true,
  },
  all: {
    title: "Review all rules",
    purpose: "Each question is the one that teaches most about all the rules.",
    measure: "How often the rules are right, on average",
    dropsRules: true,
  },
  rule: { title: "Review a rule", measure: "How often the rule is right", dropsRules: true },
  audit: {
    title: "Audit",
    purpose: "Likely errors take turns with facts drawn by chance, which give the estimate.",
    measure: "How much of the graph is true",
  },
  certificate: {
    title: "Certify a set",
    purpose: "The set is frozen, and these questions are a random sample of it. Unsure counts against it.",
    measure: "The share that you confirm",
  },
  resolve: {
    title: "Resolve",
    purpose:
      "These facts clash with a change, or hold one back. Say whether each is true, and the patch follows your answers.",
  },
};

function keyButton(text, key, action, kind) {
  return button([text, h("kbd", { "aria-hidden": true }, key)], action, { class: kind, "aria-keyshortcuts": key });
}

/** Asks for a name in `place`, unless there is one. */
function named(place, signal) {
  if (reviewer()) return null;
  const { promise, resolve } = Promise.withResolvers();
  const box = h("input", { required: true, pattern: ".*\\S.*", maxlength: 200, "aria-label": "Your name" });
  function onsubmit(event) {
    event.preventDefault();
    nameBox.value = box.value;
    keepName();
    resolve();
  }
  const form = h("form", { class: "bar", onsubmit }, box, h("button", { class: "primary" }, "Go on"));
  put(
    place,
    card(
      "Who is answering?",
      muted("Each answer is kept under your name, so that several people can work together."),
      form,
    ),
  );
  box.focus();
  nameBox.addEventListener("change", () => reviewer() && resolve(), { signal });
  return promise;
}

class ReviewScreen {
  #screen;
  #remarks;
  /** While unsure questions are asked again: how many of them were passed over. */
  #again = null;
  #shownAt = -Infinity;
  /** Writes go one after the other. */
  #writes = Promise.resolve();
  #openWrites = 0;

  #lead = muted();
  #asked = h("div", { tabindex: -1, "aria-live": "polite" });
  #notices = h("div");
  #remarksPlace = h("div");
  #ending = h("div");
  #evidence = h("div");
  #aside = h("aside");
  #verdicts = [
    keyButton("Yes", "Y", () => this.answer(true), "yes"),
    keyButton("No", "N", () => this.answer(false), "no"),
    keyButton("Unsure", "S", () => this.answer(null), "unsure"),
  ];

  constructor(page, kind, target, texts) {
    Object.assign(this, { page, kind, target, texts });
  }

  get elements() {
    const answers = h(
      "div",
      { class: "answers" },
      this.#verdicts,
      keyButton("Undo", "U", () => this.undo()),
    );
    const children = [this.#asked, answers, this.#notices, this.#remarksPlace, this.#ending, this.#evidence];
    return [this.#lead, h("div", { class: "screen" }, h("section", { class: "card question" }, children), this.#aside)];
  }

  /** What this reviewer did on this screen and in this tab, the latest last. Only that can be undone. */
  #steps(name = reviewer()) {
    return kept(["steps", this.kind, this.target, name], []);
  }

  #query(again = this.#again) {
    return { target: this.target, tab, again };
  }

  async fetch() {
    this.#screen = await get(`reviews/${this.kind}`, { ...this.#query(), reviewer: requireName() });
  }

  /** The question stays until the server says that the change is on disk. */
  #write(failed, work) {
    // With the focus off the button, Space scrolls and a held Enter presses nothing.
    this.#asked.focus({ preventScroll: true });
    this.#openWrites += 1;
    this.#writes = this.#writes.then(async () => {
      try {
        put(this.#notices, await work(requireName()));
        this.draw();
      } catch (error) {
        const advice = error instanceof NoReply ? " Press again to retry. That does no harm." : "";
        put(this.#notices, failure({ message: error.message + advice }, failed));
      } finally {
        this.#openWrites -= 1;
      }
    });
  }

  #isReady() {
    return this.#screen.question && !this.#openWrites && performance.now() - this.#shownAt > TOO_SOON;
  }

  /** A step is noted before it is sent, so that it can be undone even if its reply is lost. */
  async #take(name, step, send) {
    const steps = this.#steps(name);
    const before = steps.get();
    const isRetry = before.at(-1)?.id === step.id && !before.at(-1).isSaved;
    const earlier = (isRetry ? before.slice(0, -1) : before).slice(-MOST_UNDONE);
    steps.set([...earlier, step]);
    try {
      const { guess = null, is_news: isNews = true, screen } = await send();
      steps.set(isNews ? [...earlier, { ...step, guess, isSaved: true }] : earlier);
      return screen;
    } catch (error) {
      if (!(error instanceof NoReply)) steps.set(before);
      throw error;
    }
  }

  answer(verdict) {
    this.#asked.focus({ preventScroll: true });
    if (!this.#isReady()) {
      if (this.#screen.question)
        put(this.#notices, notice("", "That press came too soon after the last one, and was not counted."));
      return;
    }
    const { question, seen, is_asked_again: isAskedAgain } = this.#screen;
    const again = this.#again === null ? null : this.#again + Number(isAskedAgain && verdict === null);
    const fact = termsOf(question.fact);
    this.#write("Not saved.", async (name) => {
      const body = { fact, verdict, reviewer: name, seen, ...this.#remarks.values() };
      const step = {
        id: JSON.stringify([fact, seen]),
        fact: question.fact,
        seen,
        verdict,
        value: this.#remarks.typed(),
      };
      this.#screen = await this.#take(name, step, () => post(`reviews/${this.kind}/answer`, body, this.#query(again)));
      this.#again = this.#screen.is_asked_again ? again : null;
      this.#remarks.clear();
    });
  }

  dropRule() {
    const { rule, is_rule_accepted: isAccepted } = this.#screen.question ?? {};
    if (!rule || !this.texts.dropsRules || !this.#isReady()) return;
    this.#write("Not switched off.", async (name) => {
      const switchOff = () => post("rule/status", { rule: rule.text, status: "off" });
      if (this.kind === "rule") return switchOff().then(() => location.assign(`#/${ruleRoute("rule", rule)}`));
      await this.#take(name, { id: rule.id, rule, was: isAccepted ? "accepted" : "open" }, switchOff);
      await this.fetch();
      return notice("unsure", "Switched off: ", ruleWords(rule), ". Undo switches it on again.");
    });
  }

  undo() {
    this.#write("Not undone.", async (name) => {
      const steps = this.#steps(name).get();
      const last = steps.pop();
      if (!last) {
        const elsewhere = link("Correct earlier answers", "results/verdicts");
        return notice("", "There is nothing to undo on this screen. ", elsewhere);
      }
      if (last.rule) {
        await post("rule/status", { rule: last.rule.text, status: last.was });
        await this.fetch();
      } else {
        const body = { reviewer: name, fact: termsOf(last.fact), seen: last.seen };
        this.#screen = (await post(`reviews/${this.kind}/undo`, body, this.#query())).screen;
      }
      this.#steps(name).set(steps);
      return notice("", last.rule ? "The rule is on again." : ["Undone: your answer on ", sentence(last.fact), "."]);
    });
  }

  #askAgain() {
    this.#write("Not shown.", async () => {
      this.#again = 0;
      await this.fetch();
    });
  }

  onkeydown(event) {
    if (
      event.repeat ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      event.target.closest("input, select, textarea")
    )
      return;
    const actions = {
      y: () => this.answer(true),
      n: () => this.answer(false),
      s: () => this.answer(null),
      "?": () => this.answer(null),
      u: () => this.undo(),
      backspace: () => this.undo(),
      v: () => this.#remarks?.open(),
      x: () => this.dropRule(),
    };
    const action = actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  draw() {
    const { question, rule, is_asked_again: isAskedAgain } = this.#screen;
    put(this.#lead, rule ? ruleLink(rule) : this.texts.purpose);
    put(
      this.#asked,
      question ? questionView(question, isAskedAgain) : h("p", { class: "sentence" }, "There is nothing more to ask."),
    );
    for (const each of this.#verdicts) each.disabled = !question;
    const handlers = { onvalue: () => this.answer(false), onleave: () => this.#asked.focus() };
    this.#remarks = question && remarksForm(question.fact, handlers);
    put(this.#remarksPlace, this.#remarks?.element);
    put(this.#ending, this.#endingView());
    this.drawEvidence();
    this.drawAside();
    this.#shownAt = performance.now();
  }

  drawEvidence() {
    const { question } = this.#screen;
    const drop =
      this.texts.dropsRules &&
      h(
        "div",
        {},
        keyButton("Switch off this rule", "X", () => this.dropRule(), "slight"),
      );
    put(this.#evidence, question && evidenceView(question, this.#evidence.clientWidth, drop));
  }

  drawAside() {
    const { doubts } = this.#screen;
    const step = ({ rule, fact, verdict, guess, value }) => {
      if (rule) return h("li", {}, tag("off"), " ", ruleWords(rule));
      return h(
        "li",
        {},
        tag(verdictWord(verdict)),
        " ",
        sentence(fact),
        value && small(`In its place: ${value}`),
        guess !== null && small(`The model gave it ${percent(guess)}.`),
      );
    };
    const recent = this.#steps()
      .get()
      .filter(({ isSaved }) => isSaved)
      .slice(-3)
      .reverse();
    put(
      this.#aside,
      statusCards(this.#screen, this.kind, this.texts.measure),
      doubts > 0 &&
        card(
          `You were unsure of ${counted(doubts, "question")}`,
          button("Ask again", () => this.#askAgain()),
        ),
      recent.length > 0 && card("Saved", h("ul", { class: "recent" }, recent.map(step))),
    );
  }

  #endingView() {
    const { question, reason_to_stop: reason, tally, certificate, curation } = this.#screen;
    if (!reason || tally.yes + tally.no === 0) return null;
    const onward = link(
      "See the results",
      `results/${this.kind === "all" || this.kind === "rule" ? "predictions" : "patch"}`,
    );
    if (question && !certificate) return notice("good", h("b", {}, "You can stop now: "), reason, " ", onward);
    const words = curation?.left === 0 ? "You have given the answers that you planned." : capital(reason);
    return [
      notice(certificate?.status === "rejected" ? "unsure" : "good", words, " ", onward),
      curation?.left === 0 &&
        newBudget({ precision: this.#screen.claim.precision }, "Curate some more", this.page.reload),
    ];
  }
}

async function open(page, kind, target, { controls, ...texts } = {}) {
  const { place, signal, titled } = page;
  const all = { ...KINDS[kind], ...texts };
  const body = h("div");
  put(place, titled(all.title), controls, body);
  await named(body, signal);
  put(body, busy("Gathering the evidence. On a large graph this takes a while, once."));
  const screen = new ReviewScreen(page, kind, target, all);
  await screen.fetch();
  if (signal.aborted) return;
  put(body, screen.elements);
  screen.draw();
  addEventListener("keydown", (event) => screen.onkeydown(event), { signal });
  addEventListener("resize", () => screen.drawEvidence(), { signal });
  nameBox.addEventListener("input", () => screen.drawAside(), { signal });
}

export function curatePage(page) {
  const { place, project, reload, titled } = page;
  if (project.budget?.answers) return open(page, "curate", "");
  return put(
    place,
    titled("Curate"),
    muted(KINDS.curate.purpose),
    card(null, newBudget(project, "Start curating", reload)),
  );
}

export function reviewPage(page, kind, target) {
  const { rules, added } = page.project.status;
  if (Object.hasOwn(KINDS, kind) && kind !== "all") return open(page, kind, target);
  if (rules?.count || added) return open(page, "all", "");
  const advice = [link("Find the rules", ""), ", or ", link("write one", "write"), "."];
  return put(page.place, page.titled(KINDS.all.title), empty("No rules to review", advice));
}

export function auditPage(page, relation = "") {
  const { relations } = page.project;
  const byName = relations.toSorted((one, other) => one.name.localeCompare(other.name));
  const options = [["", "The whole graph"], ...byName.map(({ term, name }) => [term, name])];
  const choice = select("What to audit", options, relation, () =>
    location.assign(`#/audit/${encodeURIComponent(choice.value)}`),
  );
  const name = relations.find(({ term }) => term === relation)?.name ?? relation;
  const texts = relation && { title: `Audit of “${name}”`, measure: `How much of “${name}” is true` };
  return open(page, "audit", relation, { controls: bar(choice), ...texts });
}
