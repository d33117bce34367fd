// Accepting a rule after a look at what that does, switching it off, and opening it again.

import { get, post } from "../api.js";
import { bar, button, h, notice, put, showing } from "../dom.js";
import { count, counted, examples, sentence } from "../words.js";

function consequences(rule, { entailed, kept_out: keptOut, violations, against }) {
  const adds = [
    `Accepting says that it always holds. That adds ${counted(entailed, "fact")} to the patch, with no questions asked.`,
    keptOut > 0 && ` An answer, a constraint or an earlier dump keeps out ${count(keptOut)} more.`,
  ];
  const guards = `This dump and each later one will be checked against it. This one has ${counted(violations, "violation")}.`;
  return [
    h("p", {}, rule.effect === "adds" ? adds : guards),
    against.total > 0 && [
      notice("unsure", `The answers on ${counted(against.total, "fact")} speak against it, and will stand.`),
      examples(against.rows.map(({ fact }) => sentence(fact))),
    ],
  ];
}

/** `then` is called once a decision is saved. */
export function decisionControls(rule, status, then) {
  const outcome = h("div", { class: "outcome" });
  const decide = (to) => () =>
    showing(outcome, "Saving…", async () => {
      await post("rule/status", { rule: rule.text, status: to });
      await then();
    });
  const consider = () =>
    showing(outcome, "Working out what that would do…", async () => [
      consequences(rule, await get("rule/acceptance", { rule: rule.text })),
      bar(
        button("Accept it", decide("accepted"), { class: "primary" }),
        button("Cancel", () => put(outcome)),
      ),
    ]);
  const buttons = {
    open: () => [button("Accept…", consider, { class: "yes" }), button("Switch off", decide("off"), { class: "no" })],
    accepted: () => [button("No longer accept", decide("open")), button("Switch off", decide("off"), { class: "no" })],
    off: () => [button("Switch on", decide("open"))],
  };
  return { buttons: buttons[status](), outcome };
}
