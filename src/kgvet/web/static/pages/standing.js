// Where a review stands: the cards beside the question.

import { card, h, link, small } from "../dom.js";
import { chart, intervalWords, isBlank } from "../pictures.js";
import { count, counted, exactPercent, examples, levelWords, percent, roughly, sentence } from "../words.js";

const figure = (text) => h("div", { class: "figure" }, text);
const answered = (...words) => h("p", { id: "answered" }, words);

function curationCard({ curation, claim }) {
  const { confirmed, certified, entailed, expected, left, answered: spent } = curation;
  const changes = confirmed + certified + entailed;
  const parts = [
    `${count(confirmed)} confirmed one by one`,
    `${count(certified)} certified by a sample`,
    entailed > 0 && `${count(entailed)} from accepted rules`,
  ];
  const outlook = `${counted(left, "more answer")} should bring it to about ${roughly(expected)}.`;
  return card(
    "Changes so far",
    figure(count(changes)),
    parts.map((part) => part && small(part)),
    left > 0 && expected > changes && h("p", { id: "outlook" }, outlook),
    h("progress", { value: spent, max: spent + left || 1, "aria-label": "Answers given" }),
    answered(`${count(spent)} answered of the ${count(spent + left)} that you planned.`),
    certified > 0 &&
      small(`At least ${exactPercent(claim.precision)} of the certified changes are right. `, levelWords(claim)),
    link("See the patch", "results/patch"),
  );
}

function certificateWords(certificate) {
  const claim = `at least ${exactPercent(certificate.precision)} of the set is right`;
  return {
    open: `Not yet shown: that ${claim}.`,
    certified: `Certified: ${claim}. ${levelWords(certificate)}`,
    rejected: `These answers could not show that ${claim}, so it stays out of the patch.`,
  }[certificate.status];
}

function tallyWords({ tally: { yes, no, unsure } }) {
  return answered(
    `${count(yes + no)} answered: ${count(yes)} yes, ${count(no)} no.`,
    unsure > 0 && ` ${count(unsure)} unsure.`,
  );
}

function standingsWords({ good = 0, bad = 0, open = 0 }) {
  return examples([
    `${counted(good, "rule")} surely right 9 times in 10, or more`,
    `${count(bad)} surely right 2 times in 10, or less`,
    `${count(open)} in between, or not yet known`,
  ]);
}

function estimateCard(screen, title) {
  const { estimate } = screen.history.at(-1);
  const { certificate, standings, tally } = screen;
  const hasAnswers = tally.yes + tally.no > 0;
  const range = `Very likely from ${intervalWords(estimate)}.${hasAnswers ? "" : " This is the model's guess, before any yes or no."}`;
  const size = counted(screen.sampled_from ?? screen.size, "fact");
  return card(
    title,
    figure(isBlank(estimate) ? "?" : percent(estimate.confidence)),
    small(isBlank(estimate) ? "There is no estimate yet." : range),
    chart(screen.history, certificate?.precision),
    certificate && [
      h("progress", { value: certificate.progress, "aria-label": "Towards the certificate" }),
      h("p", {}, certificateWords(certificate)),
    ],
    standings && standingsWords(standings),
    tallyWords(screen),
    small(`The estimate is for all ${size}. It needs only a sample of them, and gets sharper with each answer.`),
  );
}

function errorsCard({ errors, tally }) {
  return h(
    "section",
    { class: "card", id: "errors" },
    h("h2", {}, `${counted(tally.no, "error")} found`),
    errors.length > 0 && [
      h(
        "ul",
        { class: "recent long" },
        errors.map((fact) => h("li", {}, sentence(fact))),
      ),
      link("See all removals in the patch", "results/patch?action=remove"),
    ],
  );
}

/** `measure` says what the estimate is of. */
export function standingCards(screen, kind, measure) {
  if (screen.curation) return curationCard(screen);
  return [measure && estimateCard(screen, measure), kind === "audit" && errorsCard(screen)];
}
