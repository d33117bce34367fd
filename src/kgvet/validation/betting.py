"""A sequential bound on the number of wrong facts in a finite set, valid whenever it is stopped.

After Waudby-Smith and Ramdas, "Confidence sequences for sampling without replacement" (arXiv
2006.04347). If w of a set's N facts are wrong, then n draws without replacement show k wrong ones
in a given order with the probability

    P_w = (w)_k (N - w)_(n - k) / (N)_n,    where (x)_j = x (x - 1) ... (x - j + 1).

Let Q be that probability under a forecast which is fixed beforehand. Q / P_w is the capital of a
bet against w. For the true w it is a supermartingale, so by Ville's inequality it ever reaches
1 / α with a probability of at most α. Above kN / n it rises with w, so it rules out larger w too.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import scipy

from kgvet.compute import FloatArray, IntArray

Status = Literal["open", "certified", "rejected"]

SPARE = 0.05
"""The share of the unsampled facts that may leave a fresh certificate without reopening it."""

_RISK_OF_REJECTION = 0.05


class Outcome(NamedTuple):
    status: Status
    drawn: int
    """How many draws it took; or, while it is open, how many there are."""
    confirmed: int
    progress: float
    """From 0 to 1: how far the capital has come towards a certificate, on a log scale."""


class Draws:
    """The start of a uniform sample without replacement: whether each fact was confirmed.

    Arrays here have an entry for each length of the sample, from 0.
    """

    def __init__(
        self, confirmed: Iterable[bool], size: int, precision: float, alpha: float
    ) -> None:
        self._size, self._slack, self._goal = size, 1 - precision, -math.log(alpha)
        self._wrong = np.cumsum([0, *(not hit for hit in confirmed)])
        self._drawn = np.arange(len(self._wrong))

    @property
    def wrong(self) -> int:
        return int(self._wrong[-1])

    def decision(self) -> Outcome:
        """The first length at which the facts not drawn are shown to have the precision, or not.

        A set that is drawn to its end is judged whole.
        """
        allowed = self._allowed((1 - SPARE) * (self._size - self._drawn)) + self._wrong
        if self._drawn[-1] == self._size:
            allowed[-1] = self._allowed(self._size)
        return self._first_decided(allowed, 0)

    def decision_on(self, left: int) -> Outcome:
        """Where all the draws leave the claim on any `left` of the facts not drawn."""
        allowed = np.full(len(self._drawn), self._allowed(left) + self.wrong)
        result = self._first_decided(allowed, int(self._drawn[-1]))
        holds = self.most_wrong() <= allowed[-1]
        return result._replace(status="certified", progress=1.0) if holds else result

    def most_wrong(self) -> int:
        """The least bound on the wrong facts of the whole set that the draws have ever given."""

        def is_ruled_out(wrong: int) -> bool:
            return bool(self._against_at_least(np.array(wrong)).max() >= self._goal)

        return bisect_left(range(self._size + 1), True, key=is_ruled_out) - 1

    def _allowed(self, facts: FloatArray | float) -> IntArray:
        return np.asarray(np.floor(np.round(self._slack * facts, 9)), np.int64)

    def _first_decided(self, allowed: IntArray, start: int) -> Outcome:
        capital = self._against_at_least(allowed + 1)
        certified = capital >= self._goal
        too_many = self._against_at_most(np.maximum(allowed, self._allowed(self._size)))
        rejected = too_many >= -math.log(_RISK_OF_REJECTION)
        decided = np.flatnonzero((certified | rejected) & (self._drawn >= start))
        at = int(decided[0]) if len(decided) else len(capital) - 1
        status: Status = "certified" if certified[at] else "rejected" if rejected[at] else "open"
        progress = float(np.clip(capital[at] / self._goal, 0, 1))
        return Outcome(status, at, at - int(self._wrong[at]), progress)

    def _against_at_least(self, wrong: IntArray) -> FloatArray:
        """The log capital against so many wrong facts or more. It expects a tenth of the slack."""
        slack = self._slack + 1 / self._size
        capital = self._log_capital(wrong, (0.3, 3 / slack - 0.3))
        rising = wrong * self._drawn >= self._wrong * (self._size + 1)
        return np.where(rising | (wrong > self._size - self._drawn + self._wrong), capital, -np.inf)

    def _against_at_most(self, wrong: IntArray) -> FloatArray:
        """The log capital against so many or fewer. It expects three times the slack."""
        expected = min(3 * (self._slack + 1 / self._size), 0.9)
        capital = self._log_capital(wrong, (10 * expected, 10 * (1 - expected)))
        return np.where(wrong * self._drawn < self._wrong * self._size, capital, -np.inf)

    def _log_capital(self, wrong: IntArray, prior: Sequence[float]) -> FloatArray:
        """The forecast Q has a beta `prior` on the share that is wrong."""
        drawn, seen, size = self._drawn, self._wrong, self._size
        forecast = scipy.special.betaln(
            prior[0] + seen, prior[1] + drawn - seen
        ) - scipy.special.betaln(*prior)
        likelihood = _log_falling(wrong, seen) + _log_falling(size - wrong, drawn - seen)
        return np.asarray(forecast - likelihood + _log_falling(np.array(size), drawn))


def _log_falling(start: IntArray, steps: IntArray) -> FloatArray:
    """The log of start (start - 1) ..., with so many factors."""
    possible, start = start >= steps, np.maximum(start, steps)
    return np.where(
        possible,
        scipy.special.gammaln(start + 1) - scipy.special.gammaln(start - steps + 1),
        -np.inf,
    )


def outcome(draws: Iterable[bool], size: int, precision: float, alpha: float) -> Outcome:
    return Draws(draws, size, precision, alpha).decision()
