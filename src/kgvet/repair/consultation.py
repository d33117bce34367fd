"""Chooses the facts on which a judge's opinion would be worth most."""

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.model.appraisals import Appraisals
from kgvet.model.design import Design, chance_of
from kgvet.model.opinions import SURE, UNLIKELY
from kgvet.rules.sampling import tickets
from kgvet.validation.belief import Belief

_NEEDED, _RIGHT = 0.92, 0.85
"""A change adds to a certified set by how far it is surer than this. A judge is taken to be right
so often."""

_FOR_TESTS, _FOR_SUSPECTS, _HOPE = 0.1, 0.1, 0.5
_MOST_LOOKED_AT = 100_000


def chosen(
    belief: Belief, plain: Appraisals, rows: Appraisals, open_: BoolArray, count: int, about: str
) -> IntArray:
    """Positions among the `open_` rows, which are `plain` but for the opinions so far.

    Most are changes that one opinion could lift into a certified set, or out of it. Some are the
    likeliest errors, and some are facts that the graph all but settles, which test the judge.
    """
    order = np.flatnonzero(open_)
    if len(order) <= count:
        return order
    looked_at = order[
        np.argsort(-rows.for_change[order], kind="stable")[: max(_MOST_LOOKED_AT, count)]
    ]
    known = rows.known[looked_at]
    mean, shared, own = belief.heard().posterior.scores(Design.of(rows[looked_at]))
    right = chance_of(np.where(known, -mean, mean) + _HOPE * np.sqrt(shared), own)
    worth = right if about == "graph" else _gain(right) + 1e-4 * right
    best = looked_at[np.argsort(-worth, kind="stable")]
    suspects = looked_at[known][np.argsort(-right[known], kind="stable")]
    tests = _tests(plain, order, rows.facts[best[:count], 1], round(_FOR_TESTS * count))
    picked = np.concatenate([tests, suspects[: round(_FOR_SUSPECTS * count)], best[:count]])
    return pl.Series(picked).unique(maintain_order=True).to_numpy()[:count]


def _gain(right: FloatArray) -> FloatArray:
    """What knowing the judge's yes or no is expected to add to a change's use."""
    with_yes, with_no = (
        (right * chance * (1 - _NEEDED) - (1 - right) * (1 - chance) * _NEEDED).clip(0)
        for chance in (_RIGHT, 1 - _RIGHT)
    )
    return np.asarray(with_yes + with_no - (right - _NEEDED).clip(0))


def _tests(plain: Appraisals, among: IntArray, relations: IntArray, count: int) -> IntArray:
    """Sure facts and unlikely ones, by chance, mostly from the commonest of these `relations`."""
    known, odds, own = plain.known[among], plain.log_odds[among], plain.facts[among, 1]
    wanted = np.bincount(relations, minlength=own.max() + 1) ** 0.7
    picked = []
    for side in (known & (odds > SURE), ~known & (odds < UNLIKELY)):
        weights = wanted[own[side]] / np.bincount(own[side], minlength=1)[own[side]]
        keys = -np.log1p(-tickets(plain.facts[among[side]], 0)) / (weights + 1e-12)
        picked.append(among[side][np.argsort(keys, kind="stable")[: count // 2]])
    return np.concatenate(picked)
