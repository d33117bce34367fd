"""One bound on the errors of every set of changes at once, however the questions were chosen.

A *round* draws changes at random, change i with the chance π_i, and bets a share x_i of a capital
that the drawn one is right. Let G be the sum of π_i x_i over the wrong changes. A draw multiplies
the capital by e^G, and by 1 - x_i too if it is wrong. That has the mean e^G (1 - G) ≤ 1, so by
Ville's inequality the capital ever reaches 1 / α with a probability of at most α. Else, always,

    Σ (wrong changes) exposure  <  log(1 / α) + Σ (wrong draws) -log(1 - x_i),

where a change's *exposure* is the sum of its π_i x_i over all draws. Take the exposure of the
changes that were drawn and found wrong to the right side, and call that the *debt*. A set then has
at most as many errors as its least exposed changes fit within the debt.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Round:
    changes: IntArray
    """The numbers of the changes that the round draws from."""
    stakes: FloatArray
    """For each: π x, which each draw adds to its exposure."""
    draws: IntArray
    """The numbers of the changes that were drawn, in order."""
    bets: FloatArray
    """For each draw: x."""

    @classmethod
    def drawn(
        cls,
        changes: IntArray,
        chances: FloatArray,
        bets: FloatArray,
        count: int,
        rng: np.random.Generator,
    ) -> Round:
        draws = rng.choice(len(changes), count, p=chances)
        return cls(changes, chances * bets, changes[draws], bets[draws])

    @classmethod
    def without_bets(cls, changes: IntArray) -> Round:
        """Questions that were chosen, not drawn. They leave the capital as it is."""
        return cls(changes, np.zeros(len(changes)), changes, np.zeros(len(changes)))


class Ledger:
    """Where some rounds stand, given which changes are `answered` and which `confirmed`.

    The last round counts up to its first unanswered draw. In an earlier round such a draw counts as
    wrong, so that nothing is gained by passing over a question or by undoing an answer.
    """

    def __init__(
        self, rounds: Sequence[Round], answered: BoolArray, confirmed: BoolArray, level: float
    ) -> None:
        self.answered = answered
        is_last = bool(rounds and rounds[-1].bets.any())
        self._rounds = rounds = [each for each in rounds if each.bets.any()]
        self._hits = [confirmed[each.draws] for each in rounds]
        if is_last:
            self._hits[-1] = self._hits[-1][: np.cumprod(answered[rounds[-1].draws]).sum()]
        self.drawn, self.confirmed = sum(map(len, self._hits)), int(sum(map(np.sum, self._hits)))
        self.exposures, self._charges = np.zeros(len(answered)), -math.log(1 - level)
        self._wrong = np.zeros(len(answered), np.bool_)
        for each, hits in zip(rounds, self._hits, strict=True):
            missed = each.draws[: len(hits)][~hits]
            self._wrong[missed] = answered[missed]
            self.exposures[each.changes] += len(hits) * each.stakes
            self._charges -= np.log1p(-each.bets[: len(hits)][~hits]).sum()

    @property
    def debt(self) -> float:
        return float(self._charges - self.exposures[self._wrong].sum())

    def certified(self, eligible: BoolArray, precision: float) -> tuple[IntArray, int]:
        """The largest set of `eligible` changes that has the precision, and its most errors.

        The bound holds at all times, and is at its best just before a wrong draw, or now.
        """
        exposures, charges = self.exposures.copy(), self._charges
        best: tuple[IntArray, int] = np.zeros(0, np.int64), 0

        def is_beaten() -> bool:
            """Tries the present exposures, and says whether no earlier ones can do better."""
            nonlocal best
            exposed = np.flatnonzero(eligible & (exposures > 1e-12))
            if len(exposed) > len(best[0]):
                debt = charges - exposures[self._wrong].sum()
                found, errors = _largest_set(exposures[exposed], debt, precision)
                best = (exposed[found], errors) if len(found) > len(best[0]) else best
            return len(exposed) <= len(best[0])

        is_beaten()
        for each, hits in reversed(list(zip(self._rounds, self._hits, strict=True))):
            drawn = len(hits)
            for miss in np.flatnonzero(~hits)[::-1].tolist():
                exposures[each.changes] -= (drawn - miss) * each.stakes
                charges, drawn = charges + math.log1p(-each.bets[miss]), miss
                if is_beaten():
                    return best
            exposures[each.changes] -= drawn * each.stakes
        return best


def _largest_set(exposures: FloatArray, debt: float, precision: float) -> tuple[IntArray, int]:
    """The most exposed changes, as many as leave too little room for too many errors."""
    order = np.argsort(-exposures.round(12), kind="stable")
    sums, sizes = np.r_[0, np.cumsum(exposures[order])], np.arange(1, len(order) + 1)
    too_many = np.floor(np.round((1 - precision) * sizes, 9)).astype(int) + 1
    # A debt of 0 or less shows that the capital has reached its limit, and bounds nothing.
    if debt <= 0 or not len(fits := sizes[sums[sizes] - sums[sizes - too_many] >= debt]):
        return order[:0], 0
    least_first = np.cumsum(exposures[order[: fits[-1]]][::-1])
    return order[: fits[-1]], min(
        int(np.searchsorted(least_first, debt)), too_many[fits[-1] - 1] - 1
    )
