"""One method on one pool: it asks, the labels answer, and its figures are noted along the way."""

import math
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import kgvet
from benchmarks.graphs import FACT
from benchmarks.suites import LabelledPool

PLAIN = ("uniform", "new only", "graph")
ANSWERS = (0, 5, 10, 20, 30, 50, 75, 100)


@dataclass(frozen=True)
class Trial:
    project: Path
    suite: str
    number: int
    pool: LabelledPool
    method: str
    strategy: str | None
    seed: int
    shares: tuple[float, ...]
    """After which shares of the pool, answered, the predictions are scored."""
    estimates: bool
    """Whether to note the estimate after each number in ANSWERS."""
    wrong_answers: float


class Sampling:
    """The three baselines that learn nothing, behind the calls of a review.

    `uniform` samples all facts; `new only` trusts the known facts and samples the others; `graph`
    asks nothing. All predict that an unanswered fact is true if the graph has it.
    """

    def __init__(self, facts: pl.DataFrame, method: str, seed: int) -> None:
        self._facts, self._method, self._answers = facts, method, {}
        known = facts["known"].to_numpy()
        self._candidates = np.flatnonzero(~known | (method == "uniform"))
        self._order = np.random.default_rng(seed).permutation(self._candidates).tolist()

    def ask(self) -> kgvet.Question | None:
        if self._method == "graph" or len(self._answers) == len(self._order):
            return None
        return kgvet.Question(*self._facts.row(self._order[len(self._answers)]))

    def answer(self, question: kgvet.Question, verdict: bool) -> None:
        self._answers[self._order[len(self._answers)]] = verdict

    def estimate(self) -> kgvet.Estimate:
        if not self._answers:
            return kgvet.Estimate(self._facts["known"].mean(), None, None)
        false = len(self._candidates) * (1 - np.mean(list(self._answers.values())))
        return kgvet.Estimate(1 - false / len(self._facts), None, None)

    def predictions(self) -> pl.DataFrame:
        verdicts = pl.Series([self._answers.get(at) for at in range(len(self._facts))], dtype=bool)
        probability = verdicts.fill_null(self._facts["known"]).cast(float)
        return self._facts.with_columns(probability=probability, verdict=verdicts)


def run(trial: Trial) -> list[dict[str, object]]:
    """A row for each point at which something was noted."""
    labels, rng = trial.pool.labels, np.random.default_rng([trial.seed, trial.number])
    truth = {row[:3]: row[3] for row in labels.iter_rows()}
    true_share, review = labels["true"].mean(), _review(trial)
    stops = [(math.ceil(share * len(labels)), share) for share in trial.shares]
    stops += [(answers, None) for answers in ANSWERS if trial.estimates]
    rows, answered, seconds = [], 0, 0.0
    for answers, share in sorted(stops, key=lambda stop: stop[0]):
        began = time.perf_counter()
        while answered < answers and (question := review.ask()):
            review.answer(question, truth[question.fact] != (rng.random() < trial.wrong_answers))
            answered += 1
        seconds += time.perf_counter() - began
        row = {"answers": answers, "share": share, "ms": 1000 * seconds / max(answered, 1)}
        if share is not None:
            rows.append(row | _scores(review.predictions().join(labels, FACT)))
            continue
        estimate = review.estimate()
        row["error"] = abs(estimate.confidence - true_share)
        if estimate.low is not None:
            row["covered"] = float(estimate.low - 1e-9 <= true_share <= estimate.high + 1e-9)
            row["width"] = estimate.high - estimate.low
        rows.append(row)
    names = {"suite": trial.suite, "task": trial.number, "method": trial.method}
    return [names | {"strategy": trial.strategy or "default"} | row for row in rows]


def _review(trial: Trial) -> kgvet.Review | Sampling:
    project, pool = _open(trial.project), trial.pool
    facts = pool.labels.select(FACT)
    if trial.method in PLAIN:
        known = project.facts().with_columns(known=True)
        marked = facts.join(known, FACT, "left", maintain_order="left").fill_null(False)
        return Sampling(marked, trial.method, trial.seed)
    return project.review(
        pool.rule,
        facts=None if pool.rule else facts,
        method=trial.method,
        strategy=trial.strategy,
        reviewer_error=trial.wrong_answers if trial.method == "evidence" else 0,
        seed=trial.seed,
        persist=False,
    )


_open = cache(kgvet.Project.open)


def _scores(table: pl.DataFrame) -> dict[str, object]:
    true, known = table["true"].to_numpy(), table["known"].to_numpy()
    probability, unasked = table["probability"].to_numpy(), table["verdict"].is_null().to_numpy()
    said = probability >= 0.5

    def ratio(hits: np.ndarray, whole: float) -> float:
        return float(hits.sum() / whole) if whole else 0.0

    return {
        "precision": ratio(said & true, said.sum()),
        "recall": ratio(said & true, true.sum()),
        "f1": 2 * ratio(said & true, said.sum() + true.sum()),
        "f1_new": 2 * ratio(said & true & ~known, said[~known].sum() + true[~known].sum()),
        "right": int((said == true)[unasked].sum()),
        "unasked": int(unasked.sum()),
        "probabilities": probability[unasked].tolist(),
        "truths": true[unasked].tolist(),
    }
