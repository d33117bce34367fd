// Proposals to mend a rule that is partly right.

import { get, post } from "../api.js";
import { bar, button, card, empty, h, link, muted, put, showing, small, tag } from "../dom.js";
import { estimateBar, intervalWords } from "../pictures.js";
import { count, counted, examples, ruleLink, ruleRoute, ruleWords, sentence } from "../words.js";

function withEstimate(label, words, estimate) {
  return bar(
    h("span", { class: "grow" }, small(label), words),
    h("span", {}, estimateBar(estimate), small(intervalWords(estimate))),
  );
}

function proposal(rule, found) {
  if (!found) {
    const more = link("More answers", ruleRoute("review/rule", rule));
    return [ruleLink(rule), small("No exception or condition clearly improves it yet. ", more, " may show one.")];
  }
  const outcome = h("div");
  const keep = () =>
    showing(outcome, "Storing…", async () => {
      const stored = await post("rules", { text: found.rule.text, improves: rule.text });
      actions.remove();
      return bar(tag("stored", "good"), link("Open the new rule", ruleRoute("rule", stored)));
    });
  const actions = bar(button("Keep as a new rule", keep, { class: "primary" }));
  return [
    withEstimate("The rule, and how often it is right", ruleLink(rule), found.before),
    withEstimate("Refined", ruleWords(found.rule), found.after),
    h("p", {}, `It keeps ${counted(found.kept, "fact")} and drops ${count(found.dropped)}, such as:`),
    examples(found.examples.map(sentence)),
    actions,
    outcome,
  ];
}

export const showRefinement = (place, rule) =>
  showing(place, "Trying exceptions and conditions…", async () =>
    proposal(rule, await post("refinements", { rule: rule.text })),
  );

export async function refinementsTab(place, { signal }) {
  const rules = await get("refinements");
  if (!rules.length) {
    const advice = [link("Answer some questions", "curate"), ". A rule that proves partly right gets a proposal here."];
    put(place, empty("Nothing to refine yet", advice));
    return;
  }
  const cards = rules.map((rule) => card(null, ruleWords(rule)));
  put(place, muted("A rule that is only partly right can often be mended by one exception or condition."), cards);
  for (const [at, rule] of rules.entries()) {
    if (!signal.aborted) await showRefinement(cards[at], rule);
  }
}
