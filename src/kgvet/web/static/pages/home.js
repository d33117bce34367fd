// What kgvet is for, what the project holds, and what to do next.

import { get, post } from "../api.js";
import { bar, button, card, failure, h, link, muted, notice, put, select, showing, small } from "../dom.js";
import { kept, newId } from "../memory.js";
import { follow } from "../progress.js";
import { count, counted, exactPercent } from "../words.js";

export const PURPOSE =
  "kgvet finds what is missing from a knowledge graph, and what is wrong in it. You answer yes-or-no " +
  "questions. It learns from them, and hands back a patch of changes whose precision is certified.";

const BUDGETS = [
  [300, "300 answers, about an hour"],
  [100, "100 answers, about 20 minutes"],
  [600, "600 answers, about two hours"],
];
const precisionOption = (share) => [share, `at least ${exactPercent(share)} right`];
export const PRECISIONS = [0.9, 0.95, 0.99, 0.8].map(precisionOption);

/** Set by a load, so that the home page goes straight on to mining. */
export const minesAtOnce = kept(["mine at once"], false);

const tile = (route, figure, ...words) =>
  h("a", { class: "card plain", href: `#/${route}` }, h("b", {}, figure), words);

/** `news` gets what is held back, and what a new dump has done to the certificates. */
function tiles({ graph, rules, added, verdicts }, news) {
  const patch = tile("results/patch", "…", "changes in the patch");
  get("patch", { limit: 1 }).then(
    ({ total, totals, notices }) => {
      put(
        news,
        notices.map((each) => notice("", each)),
      );
      const words = `${count(totals.added)} to add, ${count(totals.removed)} to remove`;
      put(patch, h("b", {}, count(total)), `change${total === 1 ? "" : "s"} in the patch`, small(words));
    },
    (error) => put(patch, failure(error)),
  );
  const sizes = `${counted(graph.entities, "entity", "entities")}, ${counted(graph.relations, "relation")}`;
  const said = Object.entries(verdicts).map(([word, number]) => `${count(number)} ${word}`);
  return h(
    "div",
    { class: "tiles" },
    tile("audit", count(graph.facts), "facts", small(sizes)),
    tile(
      "rules",
      count((rules?.count ?? 0) + added),
      "rules",
      small(`and ${counted(rules?.constraints ?? 0, "suggested constraint")}`),
    ),
    tile("results/verdicts", count(verdicts.yes + verdicts.no + verdicts.unsure), "answers", small(said.join(", "))),
    patch,
  );
}

/** The choice of a budget, and the button that starts on it. */
export function newBudget(project, text, then) {
  const precisions = new Map([...PRECISIONS, precisionOption(project.precision)]);
  const budget = select("How many answers", BUDGETS);
  const precision = select("Precision", [...precisions], project.precision);
  const outcome = h("div");
  const start = () =>
    showing(outcome, "Looking for the changes worth asking about…", async () => {
      await post("curation", { budget: Number(budget.value), precision: Number(precision.value) });
      then();
    });
  return [bar(button(text, start, { class: "primary large" }), budget, precision), outcome];
}

function mining({ signal, reload }) {
  const place = h("div");

  /** It follows a mining that is under way, and else starts one if it is `wanted`. */
  async function mine(wanted) {
    try {
      const { job } = await get("activity");
      const isUnderWay = job?.kind === "mine" && job.status === "running";
      if (!isUnderWay && !wanted) return;
      await follow(isUnderWay ? job : await post("mining", {}, { job: newId() }), place, signal);
      reload();
    } catch (error) {
      put(place, failure(error, "The graph is loaded, but mining did not end."), start);
    }
  }

  const start = bar(button("Find the rules", () => mine(true), { class: "primary large" }));
  mine(minesAtOnce.get());
  minesAtOnce.set(false);
  return put(place, start);
}

function nextStep(page) {
  const { status, budget, lacks_patterns: lacksPatterns } = page.project;
  const curate = () => page.signal.aborted || location.assign("#/curate");
  if (lacksPatterns) {
    const why = "Nearly every fact has a relation of its own, so there are no rules to find. An audit needs none.";
    return card("Next: look for errors", muted(why), bar(link("Start an audit", "audit", "button primary large")));
  }
  if (!page.project.is_mined) {
    return card(
      "Next: find the rules",
      muted("kgvet looks for the patterns of this graph. They show where it has gaps."),
      mining(page),
    );
  }
  if (budget && budget.spent < budget.answers) {
    const words = `${count(budget.spent)} of ${counted(budget.answers, "answer")} are given. Each is saved, so you can stop at any time.`;
    const other = h(
      "details",
      {},
      h("summary", {}, "Plan for another number of answers"),
      newBudget(page.project, "Start anew", curate),
    );
    return card(
      "Next: go on curating",
      muted(words),
      bar(link("Go on curating", "curate", "button primary large")),
      other,
    );
  }
  if (budget?.answers) {
    const patch = bar(link("Get the patch", "results/patch", "button primary large"));
    return card(
      "Next: take the patch",
      muted("You have given the answers that you planned. More would make the patch larger."),
      patch,
      h("details", {}, h("summary", {}, "Curate some more"), newBudget(page.project, "Start curating", curate)),
    );
  }
  const how =
    "kgvet asks the questions that are worth most. Each change that you confirm enters the patch. So does a whole set of " +
    "changes, once a random sample shows that it is as precise as you choose here.";
  return card(
    "Next: curate",
    muted(how),
    status.rules.remark && muted(status.rules.remark),
    newBudget(page.project, "Start curating", curate),
  );
}

export function homePage(page) {
  const { place, project, titled } = page;
  const news = h("div");
  const other = (route, title, words) =>
    h("a", { class: "card plain", href: `#/${route}` }, h("h2", {}, title), muted(words));
  put(
    place,
    titled("Home", project.name),
    h("p", { class: "lead" }, PURPOSE),
    tiles(project.status, news),
    news,
    nextStep(page),
    h(
      "div",
      { class: "tiles" },
      other("audit", "Find errors", "Check the facts that look wrong, and learn how accurate the graph is."),
      other(
        "constraints",
        "Guard the next release",
        "Accept the constraints that must always hold, and see what breaks them.",
      ),
      other("load", "Load the next dump", "Your answers, rules and certificates carry over to it."),
    ),
  );
}
