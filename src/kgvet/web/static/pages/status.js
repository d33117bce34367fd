// A review's status: the cards beside the question.

import { card, h, link, small } from "../dom.js";
import { chart, intervalWords, isBlank } from "../pictures.js";
import { count, counted, exactPercent, examples, levelWords, percent, roughly, sentence } from "../words.js";

const NO_SET_IN_REACH =
  "So far the model sees no large set that is sure enough to certify, so it asks about changes one by one.";
const ROUGH = 0.25;
const figure = (text) => h("div", { class: "figure" }, text);
const answered = (...words) => h("p", { id: "answered" }, words);

function curationCard({ curation, claim }) {
  const { confirmed, certified, entailed, expected, left, answered: spent } = curation;
  const changes = confirmed + certified + entailed;
  const remarks = [
    `${count(confirmed)} confirmed one by one`,
    `${count(certified)} certified by a sample`,
    entailed > 0 && `${count(entailed)} from accepted rules`,
  ];
  const outlook = `${counted(left, "more answer")} should bring it to about ${roughly(expected)}.`;
  return card(
    "Changes so far",
    figure(count(changes)),
    remarks.map((remark) => remark && small(remark)),
    left > 0 && expected > changes && h("p", { id: "outlook" }, outlook),
    left > 0 && !certified && expected <= changes + left && small(NO_SET_IN_REACH),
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
    `${counted(good, "rule")} proved good: right at least 9 times in 10`,
    `${count(bad)} proved bad: right at most 2 times in 10`,
    `${count(open)} in between, or not yet known`,
  ]);
}

function estimateCard(screen, kind, title) {
  const { estimate } = screen.history.at(-1);
  const { certificate, standings, tally } = screen;
  const hasAnswers = tally.yes + tally.no > 0;
  // An audit rests on its few draws alone, so at first a single number would mislead.
  const isRough = kind === "audit" && estimate.high - estimate.low > ROUGH;
  const likely = isRough
    ? "The share very likely lies in this range. More answers narrow it."
    : `Very likely from ${intervalWords(estimate)}.`;
  const range = [likely, !hasAnswers && " This is the model's guess, before any yes or no."];
  const size = counted(screen.sampled_from ?? screen.size, "fact");
  return card(
    title,
    figure(isBlank(estimate) ? "?" : isRough ? intervalWords(estimate) : percent(estimate.confidence)),
    small(isBlank(estimate) ? "There is no estimate yet. It takes answers on facts that are drawn by chance." : range),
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
export function statusCards(screen, kind, measure) {
  if (screen.curation) return curationCard(screen);
  return [measure && estimateCard(screen, kind, measure), kind === "audit" && errorsCard(screen)];
}
