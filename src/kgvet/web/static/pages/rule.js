// One rule: how far it holds, what can be done with it, and its facts.

import { get } from "../api.js";
import { bar, busy, button, card, empty, h, link, muted, put, showing, small } from "../dom.js";
import { factTable, IN_PATCH } from "../facts.js";
import { intervalWords, isBlank } from "../pictures.js";
import { count, counted, examples, percent, ruleLink, ruleRoute, ruleWords } from "../words.js";
import { decisionControls } from "./decision.js";
import { showRefinement } from "./refinement.js";
import { heldShare, ORIGINS, statusTag } from "./rules.js";

const EFFECTS = {
  adds: { title: "The facts that it would add", noun: "new facts" },
  forbids: { title: "The facts that break it", noun: "facts break it" },
  requires: { title: "The gaps that it finds", noun: "gaps" },
};

const tile = (figure, words, more) => card(null, h("b", {}, figure), words, more && small(more));

function estimateTile(rule) {
  const place = card(null);
  showing(place, "Estimating…", async () => {
    const { estimate, answered } = await get("rule/estimate", { rule: rule.text });
    if (isBlank(estimate)) return [h("b", {}, "?"), "really right", small("A review will tell.")];
    const grounds = answered
      ? `by ${counted(answered, "answer")}`
      : "by the model alone, with no answer on its facts yet";
    return [
      h("b", {}, percent(estimate.confidence)),
      "really right",
      small(`Very likely ${intervalWords(estimate)}, ${grounds}. This counts the facts that the graph has too.`),
    ];
  });
  return place;
}

export async function rulePage({ place, signal, titled, reload }, typed) {
  put(place, busy("Loading…"));
  const { rule, stored, alike } = await get("rule", { rule: typed });
  const { title, noun } = EFFECTS[rule.effect];
  const status = stored?.status ?? "open";
  const isReviewable =
    status !== "off" &&
    rule.effect !== "requires" &&
    (stored?.at_stake !== 0 || (stored.support > 0 && !stored.constraint));

  const { buttons, outcome } = decisionControls(rule, status, reload);
  const refined = h("section", { class: "card", hidden: true });
  const refine = () => {
    refined.hidden = false;
    showRefinement(refined, rule);
  };
  const facts = factTable({
    path: "rule/facts",
    query: { rule: rule.text },
    filters: [{ name: "in_patch", label: "In the patch", options: IN_PATCH.toReversed() }],
    signal,
    loading: "Finding its facts…",
    nothing: () => empty("There are none", "The graph agrees with it everywhere."),
  });
  put(
    place,
    titled(`Rule: ${rule.words.map(({ text }) => text).join("")}`, ruleWords(rule)),
    muted(
      statusTag(status),
      " ",
      stored ? ORIGINS[stored.origin] : "The model found it; it is stored once you decide on it",
      ".",
    ),
    stored?.improves && muted("Improves on: ", ruleLink(stored.improves)),
    h(
      "div",
      { class: "tiles" },
      stored && [
        tile(
          heldShare(stored),
          "holds in the graph",
          rule.effect === "adds" && `The graph has ${count(stored.support)} of its facts.`,
        ),
        tile(count(stored.at_stake), noun),
      ],
      isReviewable && estimateTile(rule),
    ),
    bar(
      isReviewable && link("Review", ruleRoute("review/rule", rule), "button primary"),
      buttons,
      isReviewable && !stored?.constraint && button("Refine", refine),
      link("Edit a copy", ruleRoute("write", rule), "button"),
    ),
    outcome,
    refined,
    h("h2", {}, title),
    facts.element,
    alike.length > 0 && [h("h2", {}, "Rules that are much the same"), examples(alike.map(ruleLink))],
  );
  await facts.refresh();
}
