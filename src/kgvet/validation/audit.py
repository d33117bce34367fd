"""An audit: finds the graph's errors, and estimates how many there are without bias."""

import numpy as np
import polars as pl
from scipy.special import betaincinv

from kgvet.compute import BoolArray, FloatArray
from kgvet.graph.graph import Graph
from kgvet.validation.evidence.suspicion import Suspicion
from kgvet.validation.review import Review
from kgvet.validation.validator import Estimate, Validator


class Audit(Review):
    """A review of the graph's own facts."""

    def covers(self, graph: Graph) -> bool:
        return self._task.graph.fingerprint == graph.fingerprint and self.size == len(graph.facts)

    def unlikely(self, at_most: float) -> pl.DataFrame:
        """The facts to which the model gives this `probability` or less."""
        self._catch_up()
        at = np.flatnonzero((chances := self._validator.probabilities()) <= at_most)
        return self._task.graph.decode(self._task.facts[at]).with_columns(probability=chances[at])


class UniformDraws(Validator):
    """The estimate of an audit, in which every other question is a uniform *draw*.

    Each draw gives an unbiased count of the errors: those found before it, plus, if it is one, all
    the facts that were unanswered then (Des Raj, 1956). The estimate is the mean of those counts.
    So the search, and verdicts from other reviews, count only for the facts that they settled.
    """

    def __init__(self, size: int, seed: int) -> None:
        self._order = np.random.default_rng(seed).permutation(size)
        self.reset()

    def reset(self) -> None:
        self._closed, self._next, self._drawing = np.zeros(len(self._order), np.bool_), 0, True
        self._right = self._wrong = 0
        self._draws: list[tuple[int, int, bool]] = []
        """For each: the errors found before it, the unsettled facts then, and whether it erred."""

    def observe(self, fact: int, true: bool) -> None:
        drawn = self._drawing and fact == self._order[self._next]
        if drawn:
            unsettled = len(self._order) - self._right - self._wrong
            self._draws.append((self._wrong, unsettled, not true))
        self._right, self._wrong = self._right + true, self._wrong + (not true)
        self._drawing = not drawn
        self.pass_over(fact)

    def pass_over(self, fact: int) -> None:
        self._closed[fact] = True
        while self._next < len(self._order) - 1 and self._closed[self._order[self._next]]:
            self._next += 1

    def probabilities(self) -> FloatArray:
        return np.full(len(self._order), self.estimate().confidence)

    def estimate(self) -> Estimate:
        """The share that is true. The interval rests on the draws alone."""
        size = len(self._order)
        errors = np.array([(size + self._wrong - self._right) / 2, size, 0])
        if self._draws:
            found, unsettled, erred = np.array(self._draws).T
            least, most = interval_of_share(erred.sum(), len(erred))
            counted = (unsettled * erred).mean()
            ends = max(most * unsettled.mean(), counted), min(least * unsettled.mean(), counted)
            errors = found.mean() + np.array([counted, *ends])
        return Estimate(*(1 - errors.clip(self._wrong, size - self._right) / size).tolist())

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        return int(self._order[self._next])


class AuditValidator(UniformDraws):
    """Between two draws, it asks about the likeliest error."""

    def __init__(self, suspicion: Suspicion, size: int, seed: int) -> None:
        self._suspicion = suspicion
        super().__init__(size, seed)

    def reset(self) -> None:
        super().reset()
        self._suspicion = self._suspicion.fresh()

    def observe(self, fact: int, true: bool) -> None:
        super().observe(fact, true)
        self._suspicion.observe(fact, true)

    def probabilities(self) -> FloatArray:
        return self._suspicion.probabilities()

    def probability(self, fact: int) -> float:
        return float(self._suspicion.probabilities([fact])[0])

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        draw = super().choose(unasked, rng)
        if self._drawing and unasked[draw]:
            return draw
        suspect = self._suspicion.likeliest_error(unasked)
        return draw if suspect is None else suspect


def interval_of_share(hits: int, draws: int) -> tuple[float, float]:
    """Clopper and Pearson's, at 95%."""
    low = betaincinv(hits, draws - hits + 1, 0.025) if hits else 0.0
    return float(low), float(betaincinv(hits + 1, draws - hits, 0.975) if hits < draws else 1.0)
