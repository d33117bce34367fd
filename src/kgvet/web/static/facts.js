// Tables of facts that can be judged where they stand.

import { get, post } from "./api.js";
import { button, capital, h, link, notice, put, showing, small, tag } from "./dom.js";
import { addressState, nameBox, newId, requireName, reviewer } from "./memory.js";
import { table } from "./table.js";
import { counted, examples, pathWords, percent, ruleLink, termsOf, verdictWord, withReason } from "./words.js";

function patchEffect({ entered, left, notices }) {
  const moves = [
    entered > 0 && `${counted(entered, "change")} entered the patch.`,
    left > 0 && h("b", {}, ` ${counted(left, "change")} left the patch.`),
  ];
  return [
    "Saved. ",
    entered + left ? moves : "The patch is as it was.",
    notices.map((each) => ` ${each}`),
    notices.length > 0 && [" ", link("See why", "results/patch")],
  ];
}

/** Buttons for your own verdict. One shows as pressed only once it is saved. */
export function verdictButtons({ fact, said }) {
  if (!fact.subject || !fact.object) return null;
  const outcome = h("small", { class: "outcome", role: "status" });
  const buttons = [true, false, null].map((verdict) => {
    async function save() {
      put(outcome, "Saving…");
      try {
        const effect = await post(
          "verdicts",
          { fact: termsOf(fact), verdict, reviewer: requireName() },
          { effect: true },
        );
        for (const each of buttons) each.ariaPressed = each === own;
        put(outcome, patchEffect(effect));
      } catch (error) {
        put(outcome, tag("Not saved", "bad"), " ", capital(error.message));
      }
    }
    const word = verdictWord(verdict);
    const own = button(capital(word), save, { class: word, "aria-pressed": word === said });
    return own;
  });
  return [buttons, outcome];
}

/** Every rule for and against a fact, fetched once it is unfolded. */
function why(fact) {
  const place = h("div");
  const reason = (side) => (each) => [
    h("b", {}, `${side}: `),
    ruleLink(each.rule),
    each.paths.map((path) => small("because ", pathWords(path))),
  ];
  async function explain() {
    const [subject, relation, object] = termsOf(fact);
    const found = await get("reasons", { subject, relation, object });
    const items = [...found.rules_for.map(reason("For")), ...found.rules_against.map(reason("Against"))];
    if (!items.length) return small("No rule speaks of it. The model goes by how it fits the rest of the graph.");
    return [examples(items), found.more > 0 && small(`And ${counted(found.more, "more rule")}.`)];
  }
  const ontoggle = () => place.firstChild || showing(place, "Looking…", explain);
  return h("details", { ontoggle }, h("summary", {}, "Why?"), place);
}

export const IN_PATCH = [
  [false, "Not yet in the patch"],
  [true, "In the patch or not"],
];

export const CHANCE = {
  title: "Chance",
  meaning: "That it is true.",
  kind: "number",
  cell: (row) => row.probability !== null && row.basis !== "entailed" && percent(row.probability),
};

/** The rows stay in their places while they are answered, until the list is updated. */
export function factTable({ path, query = {}, columns = [CHANCE], signal, ...settings }) {
  const inPatch = ({ basis }) => basis !== "inferred" && [" ", tag(`in the patch: ${basis}`, "good")];
  const fact = (row) => {
    const [sentence, because] = withReason(row, row.rule);
    return [sentence, inPatch(row), because, row.fact.subject && row.fact.object && why(row.fact)];
  };
  const restarted = h("div");

  // A list that the server has had to rank again has other rows on each page.
  async function load(state) {
    const page = await get(path, { ...state, ...query, reviewer: reviewer() });
    put(restarted);
    if (!page.is_new || !Number(state.offset)) return page;
    await facts.refresh({ offset: 0 });
    put(restarted, notice("", "The list has been ranked again, so it starts from its first page."));
    return page;
  }

  const facts = table({
    columns: [
      { title: "Fact", kind: "main", cell: fact },
      ...columns,
      { title: "Is it true?", meaning: "Your answer overrules the model.", cell: verdictButtons },
    ],
    load,
    search: "Search facts",
    controls: button("Update the list", () => facts.refresh({ listing: newId(), offset: 0 }), {
      title: "Rank the facts again, with the latest answers",
    }),
    ...settings,
  });
  facts.element.prepend(restarted);
  facts.state.listing = addressState().listing ?? newId();
  nameBox.addEventListener("input", () => unpress(facts.element), { signal });
  return facts;
}

/** What was pressed under another name is not this reviewer's. */
export function unpress(place) {
  for (const each of place.querySelectorAll("[aria-pressed]")) each.ariaPressed = false;
}
