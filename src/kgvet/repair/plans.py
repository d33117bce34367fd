"""How to spend the answers that are left: on which set, at which exposure, with which bets.

The words are those of `kgvet.validation.ledger`. A plan brings the likeliest changes to one
exposure. More of it takes more questions, and leaves less room for errors to hide in. Nothing here
can make a certificate wrong; a poor plan only makes it small.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.validation.ledger import Round

_DRAWS_A_ROUND, _HIGHEST_BET, _SIZES, _EXPOSURES = 8, 0.9, 160, 36
_WORST_ERROR = 3.0
"""No change enters a set if its chance of an error is so many times what the precision allows."""

_LEAST_ADVANTAGE = 0.1
"""For each answer that is left, a plan must bring so much more than plain confirmation."""

_BETS = np.linspace(0.1, 0.95, 18)
_PRICES = np.array([0.1, 0.25, 0.5, 1, 2])
"""What a question is worth in debt, as a share of the errors that the precision allows."""


@dataclass(frozen=True, eq=False)
class Plan:
    size: int
    """The set has so many of the likeliest changes. It is 0 if confirming one by one pays best."""
    exposure: float
    price: float
    gain: float
    """How many unanswered changes should be right and in the patch when the budget is spent."""

    def round(
        self,
        changes: IntArray,
        errors: FloatArray,
        exposures: FloatArray,
        answers: int,
        rng: np.random.Generator,
    ) -> Round:
        """Draws from the likeliest changes that lack exposure. The arrays are as in `best_plan`."""
        lacking = self.exposure - exposures[: self.size]
        at = np.flatnonzero(lacking > 1e-6 * self.exposure)
        bets = _bets(errors[at], self.price)
        draws = np.cumsum(lacking[at] / bets)
        count = int(np.clip(np.ceil(draws[-1] - 1e-6), 1, min(_DRAWS_A_ROUND, answers)))
        size = np.searchsorted(draws, count, "right") or 1
        chances = (lacking[at] / bets)[:size]
        return Round.drawn(changes[at[:size]], chances / chances.sum(), bets[:size], count, rng)


def best_plan(
    errors: FloatArray,
    exposures: FloatArray,
    certified: BoolArray,
    debt: float,
    answers: int,
    precision: float,
    doubt: float,
) -> Plan:
    """`errors` are the unanswered changes' chances of not being confirmed, ascending.

    `doubt` is the share by which they may all be off.
    """
    slack, rights = 1 - precision, np.r_[0, np.cumsum(1 - errors)]
    kept = (1 - errors[certified]).sum()
    plain = Plan(0, 0, 0, float(kept + (1 - errors[~certified][:answers]).sum()))
    most = int(np.searchsorted(errors, min(_WORST_ERROR * slack, 0.5)))
    if most < 2 or not answers:
        return plain

    # The ranking is cut into bands, and each set is the bands up to one of them.
    ends = np.unique(np.geomspace(1, most, _SIZES).round().astype(int))
    sizes = np.diff(ends, prepend=0)
    error = 1 - np.diff(rights[ends], prepend=0) / sizes
    levels = _levels(exposures, 0.2 * answers / (most + answers))
    below, lacking = _below(exposures[:most], sizes, levels)

    # Arrays from here have the shape (prices, levels, sets).
    bets = np.array([_bets(error, price * slack) for price in _PRICES])[:, None]
    draws, charge, level = lacking / bets, -np.log1p(-bets), levels[:, None]
    asked = below * -np.expm1(-draws / np.maximum(below, 1))
    questions, confirmed = asked.cumsum(2), ((1 - error) * asked).cumsum(2)
    # What has the exposure already is in the set, whatever its rank has come to.
    beyond = (sizes - below).sum(axis=1, keepdims=True) - (sizes - below).cumsum(1)
    charges = (error * draws * charge).cumsum(2)
    owed = debt + charges - level * (questions - confirmed)
    room = slack * level * (ends + beyond - questions)
    spread = np.sqrt((error * draws * charge**2).cumsum(2) + (doubt * charges) ** 2 + 1e-9)
    chance = scipy.special.ndtr((room - owed) / spread)

    # Spare answers confirm the changes below the set or, if that fails, those within it.
    spare = (answers - questions).clip(0)
    after = np.interp(ends + spare, np.arange(len(rights)), rights) - rights[ends]
    if_certified = np.maximum(rights[ends] + beyond * (1 - error) - confirmed, kept) + after
    gains = confirmed + chance * if_certified + (1 - chance) * (kept + spare * (1 - error))
    gains[(questions > answers) | (questions < 1e-3)] = -np.inf
    price, at, end = np.unravel_index(np.argmax(gains), gains.shape)
    if (gain := gains[price, at, end]) <= plain.gain + 1 + _LEAST_ADVANTAGE * answers:
        return plain
    return Plan(int(ends[end]), levels[at], _PRICES[price] * slack, gain)


def _levels(exposures: FloatArray, lowest: float) -> FloatArray:
    """The exposures to try, among them some that changes have, since those need no second pass."""
    levels, reached = np.geomspace(lowest, 1.5, _EXPOSURES), exposures[exposures > 0]
    if len(reached):
        levels = np.r_[levels, np.quantile(reached, [0.05, 0.2, 0.5, 0.8])]
    return np.sort(levels)


def _below(
    exposures: FloatArray, sizes: IntArray, levels: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """For each level and band: how many changes are below the level, and by how much in all."""
    band = np.repeat(np.arange(len(sizes)), sizes)
    cells = band + len(sizes) * np.searchsorted(levels, exposures, "right")
    counts, sums = (
        np.bincount(cells, each, len(sizes) * (len(levels) + 1)).reshape(-1, len(sizes)).cumsum(0)
        for each in (np.ones(len(cells)), exposures)
    )
    return counts[:-1], (counts[:-1] * levels[:, None] - sums[:-1]).clip(0)


def _bets(errors: FloatArray, price: float) -> FloatArray:
    """The bets that make exposure cheapest, if a question costs `price` and an error its charge."""
    # At the best bet x, the price is the chance of an error times x / (1 - x) + log(1 - x).
    ratios = _BETS / (1 - _BETS) + np.log1p(-_BETS)
    return np.minimum(np.interp(price / np.maximum(errors, 1e-6), ratios, _BETS), _HIGHEST_BET)
