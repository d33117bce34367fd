"""The share of some facts that is true, from draws with unequal chances."""

from collections.abc import Callable

import numpy as np
from scipy.special import betaincinv

from kgvet.compute import BoolArray, FloatArray
from kgvet.validation.belief import Belief
from kgvet.validation.task import Task
from kgvet.validation.validator import Believing, Estimate


class Accuracy(Believing):
    """Each draw gives an unbiased count of the errors: those found before it, plus, if it is one,
    the inverse of its chance (Des Raj, 1956). The estimate is the mean of those counts.

    So a verdict that was no draw counts only for the fact that it settled.
    """

    def __init__(self, task: Task, belief: Callable[[], Belief]) -> None:
        super().__init__(task, belief)
        self.weights: dict[int, float] = {}
        """For each fact that was drawn: a uniform draw's chance, divided by its own."""
        self.reset()

    def reset(self) -> None:
        self._truths: dict[int, bool] = {}

    def observe(self, fact: int, true: bool) -> None:
        self._truths[fact] = true

    def estimate(self) -> Estimate:
        """The share that is true. It takes a draw, unless every fact is settled."""
        size, erred = len(self._task.facts), ~np.array([*self._truths.values()], np.bool_)
        weights = np.array([self.weights.get(fact, 0.0) for fact in self._truths])
        errors, is_told = np.array([0, size, 0]), weights.any()
        if is_told:
            at = np.flatnonzero(weights)
            found, unsettled = float(np.mean((np.cumsum(erred) - erred)[at])), size - at.mean()
            mean, least, most = weighted_share(erred[at], weights[at])
            errors = found + unsettled * np.array([mean, most, least])
        share, low, high = (1 - errors.clip(erred.sum(), size - (~erred).sum()) / size).tolist()
        return Estimate(share if is_told or low == high else None, low, high)


def weighted_share(hits: BoolArray, weights: FloatArray) -> tuple[float, float, float]:
    """The mean of the weighted hits, with its 95% interval: Clopper and Pearson's, if all weigh 1.

    Each end is a quantile of the beta distribution with that mean and its variance, after one more
    draw on that side with the greatest weight (Fay and Feuer, 1997).
    """
    terms, heaviest = hits * weights, max(float(weights.max()), 1.0)

    def end(extra: float, quantile: float) -> float:
        more = np.append(terms, extra)
        if not 0 < (mean := float(more.mean())) < 1 or not more.var():
            return float(extra > 0)
        count = mean * (1 - mean) * len(more) / more.var()
        return float(betaincinv(mean * count, (1 - mean) * count, quantile))

    share = float(terms.mean())
    return share, min(end(0, 0.025), share), max(end(heaviest, 0.975), share)
