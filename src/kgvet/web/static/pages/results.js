// The patch, predicted facts, refinements and past answers.

import { get } from "../api.js";
import { busy, empty, h, link, muted, put, small, tabs, tag } from "../dom.js";
import { factTable, IN_PATCH, unpress, verdictButtons } from "../facts.js";
import { nameBox, reviewer } from "../memory.js";
import { table } from "../table.js";
import { percent, sentence, verdictWord } from "../words.js";
import { patchTab } from "./patch.js";
import { refinementsTab } from "./refinement.js";

const toCurate = () => link("Answer some questions", "curate");

function predictionsTab(place, { signal }) {
  const facts = factTable({
    path: "predictions",
    filters: [
      {
        name: "action",
        label: "Change",
        options: [
          ["add", "Likely missing"],
          ["remove", "Likely wrong"],
        ],
      },
      {
        name: "at_least",
        label: "How sure",
        options: [0.5, 0.8, 0.95].map((share) => [share, `${percent(share)} sure or more`]),
      },
      {
        name: "in_patch",
        label: "In the patch",
        options: IN_PATCH,
      },
    ],
    signal,
    loading: "Weighing every candidate…",
    nothing: () => empty("The model is that sure of nothing more", toCurate(), ", and it learns what to trust."),
  });
  const purpose =
    "What the model believes of facts that nobody was asked about. They enter the patch once they are confirmed or certified.";
  put(place, muted(purpose), facts.element);
  return facts.refresh();
}

function verdictsTab(place, { signal }) {
  const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const who = (row) => [tag(verdictWord(row.verdict)), " ", h("bdi", {}, row.reviewer), small(when(row.time))];
  const verdicts = table({
    columns: [
      { title: "Fact", kind: "main", cell: (row) => [sentence(row.fact), " ", row.disputed && tag("disputed")] },
      { title: "Answered", cell: who },
      { title: "Your answer", meaning: "Press to correct it, or to add yours.", cell: verdictButtons },
    ],
    load: (query) => get("verdicts", { ...query, reviewer: reviewer() }),
    search: "Search facts and reviewers",
    filters: [
      {
        name: "only",
        label: "Answer",
        options: [
          ["", "Any answer"],
          ["yes", "Yes"],
          ["no", "No"],
          ["unsure", "Unsure"],
        ],
      },
      {
        name: "disputed",
        label: "Which",
        options: [
          [false, "Agreed or not"],
          [true, "Disagreements"],
        ],
      },
    ],
    nothing: () => empty("No answers yet", toCurate(), ", and they are listed here."),
  });
  nameBox.addEventListener("input", () => unpress(place), { signal });
  put(
    place,
    muted("Where reviewers disagree, the fact stays out of the patch, and the majority counts in the estimates."),
    verdicts.element,
  );
  return verdicts.refresh();
}

const TABS = {
  patch: ["Patch", patchTab],
  predictions: ["Predictions", predictionsTab],
  refinements: ["Refinements", refinementsTab],
  verdicts: ["Answers", verdictsTab],
};

export function resultsPage(page, chosen) {
  const name = Object.hasOwn(TABS, chosen) ? chosen : "patch";
  const [title, fill] = TABS[name];
  const routes = Object.entries(TABS).map(([each, [text]]) => [`results/${each}`, text]);
  const body = h("div", {}, busy("Loading…"));
  put(page.place, page.titled(title, "Results"), tabs(routes, `results/${name}`), body);
  return fill(body, page);
}
