"""The share of some facts that is true, from draws with unequal chances."""

from bisect import bisect
from collections.abc import Callable

import numpy as np
import scipy

from kgvet.compute import BoolArray, FloatArray
from kgvet.validation.belief import Belief
from kgvet.validation.pool import Pool
from kgvet.validation.validator import Believing, Estimate

_STEPS = 10**9


class Accuracy(Believing):
    """Each draw gives an unbiased count of the errors: those found before it, plus, if it is one,
    the inverse of its chance (Des Raj, 1956). The estimate is the mean of those counts.

    So a verdict that was no draw counts only for the fact that it settled.
    """

    def __init__(self, pool: Pool, belief: Callable[[], Belief]) -> None:
        super().__init__(pool, belief)
        self.weights: dict[int, float] = {}
        """For each fact that was drawn: a uniform draw's chance, divided by its own."""
        self.reset()

    def reset(self) -> None:
        self._truths: dict[int, bool] = {}

    def observe(self, fact: int, true: bool) -> None:
        self._truths[fact] = true

    def estimate(self) -> Estimate:
        """The share that is true. It takes a draw, unless every fact is settled."""
        size, erred = len(self._pool.facts), ~np.array([*self._truths.values()], np.bool_)
        weights = np.array([self.weights.get(fact, 0.0) for fact in self._truths])
        errors, is_told = np.array([0, size, 0]), weights.any()
        if is_told:
            at = np.flatnonzero(weights)
            found, unsettled = np.searchsorted(np.flatnonzero(erred), at), size - at
            shares = weighted_share(erred[at], weights[at] * unsettled / unsettled.mean())
            errors = found.mean() + unsettled.mean() * np.array(shares)[[0, 2, 1]]
        share, low, high = (1 - errors.clip(erred.sum(), size - (~erred).sum()) / size).tolist()
        return Estimate(share if is_told or low == high else None, low, high)


def weighted_share(hits: BoolArray, weights: FloatArray) -> tuple[float, float, float]:
    """The mean of the weighted hits, and its 95% interval; if all weigh 1, the mid-P interval.

    One more draw, a miss or else a hit of the greatest weight, gives two beta distributions of the
    same mean and variance. The ends are the quantiles of their even mixture (Fay and Kim, 2017).
    """
    terms = hits * weights
    cases = [np.append(terms, extra) for extra in (0, max(float(weights.max()), 1.0))]

    def below(share: float, more: FloatArray) -> float:
        if not 0 < (mean := float(more.mean())) < 1 or not more.var():
            return float(share > mean)
        count = mean * (1 - mean) * len(more) / more.var()
        return float(scipy.special.betainc(mean * count, (1 - mean) * count, share))

    def end(quantile: float) -> float:
        steps = bisect(
            range(_STEPS), 2 * quantile, key=lambda at: sum(below(at / _STEPS, c) for c in cases)
        )
        return steps / _STEPS

    mean = float(terms.mean())
    return mean, min(end(0.025), mean), max(end(0.975), mean)
