"""Facts as the posterior's regression sees them.

    log odds of being true = prior log odds + dense columns · w + Σ u[effect]

A fact's random effects are ever narrower: new or known, its relation, its slot, its rules, its
ends. Each column is scaled by the prior spread of its weight, so that all weights have the
spread 1.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from kgvet.arrays import expit, logit
from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.model.appraisals import SIGNS, Appraisals

# The prior spreads. New facts and known ones share no weight.
_LEVEL, _UPPER_SLOPE, _LOWER_SLOPE = 0.7, 0.6, 0.45
_SIGN, _HIDDEN, _EMBEDDING, _SCORE = 0.3, 0.18, 0.35, 0.8
_LEVELS = {"emptiness": 0.8, "relation": 0.9, "slot": 0.6, "kind": 0.3}
_BROAD = _LEVELS | {"further": 1.0, "band": 0.5, "list": 1.5}
_NARROW = {"body": 0.5, "rule": 0.4, "subject": 0.5, "object": 0.5}
_OF_KNOWN = {"entity": 1.4, "value": 1.0, "form": 1.0, "form in relation": 0.8, "namespace": 0.5}
_OF_KNOWN |= {"origin": 1.2}
"""Real errors cluster across relations: by subject, by object, by how the object is spelt, by the
relation's source, and by the document or the source that a fact is said to come from."""

_SPREADS = _BROAD | _NARROW | _OF_KNOWN

BROAD_KINDS = len(_BROAD)
"""The doubt about a broad effect is shared by many changes."""

_OF_UNLIKELY, _FOR_LOG_ODDS = 0.9, 0.25
"""The levels' spreads grow with a new fact's log odds. A relation that lacks a little less than it
seems to has far fewer sure gaps, and nearly as many long shots."""

_MADE_UP, _DOUBT_OF_MADE_UP = 0.015, 0.8
"""A known fact may look right only because someone applied a rule blindly. This share is doubted
whatever the evidence, and for those that look right the levels' spreads grow by so much."""

_FORESEEN, _OF_USUAL_DETAILS = 0.65, 1.5
"""The prior's odds allow for this share of the doubt about a usual new fact, so its mean is that
much surer. The rest is for facts and graphs that are unlike those on which it was fitted."""

_TRUST, _USUALLY_KNOWN, _DOUBTED = 1.3, 3.3, 2.0
"""The spread of the weight on how far a known fact's log odds lie from the usual, down to so far
below. The prior knows planted errors, and real ones may be anywhere in its ranking."""

_FOR_EMBEDDING = 0.3
_FOR_A_LIST, _LIST, _FOR_RIVALS, _RIVALS = 2.0, 3.0, -1.0, 1.0
"""Prior means and spreads. A user's list has been picked: the less likely its facts would be, the
more that says. Rivals for one slot on a list are seldom all true."""

_JUDGE, _JUDGE_IN_A_RELATION, _SWAY = 0.5, 0.8, 0.4
"""The spreads of how much more or less an opinion says than the prior took it to: a judge's, in all
relations and in one; and that of all judges, with what they taught of other facts."""

_PIVOT, _BAND_WIDTH, _MOST_UNUSUAL = 1.5, 1.5, 2.5
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Design:
    """Each array has a row for each fact."""

    log_odds: FloatArray
    dense: FloatArray
    effects: IntArray
    """A hash that identifies the fact's effect of each kind, shape (facts, kinds)."""
    loads: FloatArray
    """What the weight of each of those effects is multiplied by."""

    @classmethod
    def of(cls, rows: Appraisals, listing: FloatArray | None = None) -> Design:
        """`listing` is as `Pool.listing` gives it."""
        # Opinions bear on the doubt about known facts that no evidence of the graph's can remove.
        known, swayed = rows.known, rows.swayed * rows.known
        chance = expit((rows.log_odds - swayed).clip(-12, 12))
        log_odds = logit(chance * (1 - np.float32(_MADE_UP) * known))
        log_odds += _FOR_EMBEDDING * rows.embedding_score
        if_new = _OF_UNLIKELY + _FOR_LOG_ODDS * np.logaddexp(0, log_odds)
        widening = np.where(known, 1 + _DOUBT_OF_MADE_UP * chance**4, if_new)[:, None]
        own = np.hstack([_LEVEL * widening, _details(rows)])
        loads = np.tile(np.array([*_SPREADS.values()], np.float32), (len(rows), 1))
        loads[:, : len(_LEVELS)] *= widening
        loads[rows.further < 0, _kind("further")] = loads[:, _kind("list")] = 0
        loads[~known, -len(_OF_KNOWN) :] = loads[rows.origins == 0, _kind("origin")] = 0
        variance = own[:, 0] ** 2 + _OF_USUAL_DETAILS + np.einsum("ij,ij->i", loads, loads)
        trust = _TRUST * (log_odds - _USUALLY_KNOWN).clip(-_DOUBTED) * known
        log_odds += swayed
        log_odds *= shrinkage(np.where(known, variance + trust**2, _FORESEEN * variance))

        of_list = np.zeros((len(rows), 4))
        if listing is not None:
            listed, rivals = np.hsplit(listing * ~known[:, None], [1])
            # How far the prior lies below 1, and below -2.
            lowness = listed * (([1, -2] - rows.log_odds[:, None]) / 3).clip(0, [1, 2])
            of_list = np.hstack([_LIST * lowness, _RIVALS * rivals])
            loads[:, _kind("list")] = _SPREADS["list"] * lowness[:, 0]
            log_odds += _FOR_A_LIST * lowness.sum(axis=1) + _FOR_RIVALS * rivals[:, 0]
        sides = own * ~known[:, None], own * known[:, None]
        others = np.column_stack([_EMBEDDING * rows.embedding_score, trust, _SCORE * rows.scores])
        columns = [*sides, others, of_list]
        if rows.opinions.shape[1]:
            columns += [_JUDGE * rows.opinions, _SWAY * rows.swayed[:, None]]
        dense = np.hstack(columns, dtype=np.float32)
        loads = np.hstack([loads, _JUDGE_IN_A_RELATION * rows.opinions], dtype=np.float32)
        return cls(log_odds, dense, _effects(rows), loads)

    @property
    def slots(self) -> IntArray:
        """Equal for new, or known, facts of one relation whose slots are alike."""
        return self.effects[:, _kind("slot")]

    def __len__(self) -> int:
        return len(self.log_odds)

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> Design:
        return Design(*(array[rows] for array in vars(self).values()))


def chance_of(mean: FloatArray, variance: FloatArray) -> FloatArray:
    """The mean of the logistic function of a normal variable, after MacKay."""
    return np.asarray(expit(mean / shrinkage(variance)))


def shrinkage(variance: FloatArray) -> FloatArray:
    """What doubt of this variance divides the log odds by."""
    return np.asarray(np.sqrt(1 + np.pi / 8 * variance))


def _details(rows: Appraisals) -> FloatArray:
    """The columns for the slope of the log odds, and for the profile. A known fact's count half.

    Likely changes and unlikely ones have their own slope and signs, and the hidden layer fades for
    the latter. Else a few noes among the best facts would be read as yeses for all the worst.
    """
    profiles = rows.profiles.astype(np.float32).clip(-_MOST_UNUSUAL, _MOST_UNUSUAL)
    signs, hidden = _SIGN * profiles[:, : len(SIGNS)], _HIDDEN * profiles[:, len(SIGNS) :]
    odds = rows.for_change.clip(-4, 4)[:, None]
    likely = expit(1.5 * (odds + 1))
    slopes = _UPPER_SLOPE * likely * (odds.clip(0) - _PIVOT), _LOWER_SLOPE * odds.clip(None, 0)
    by_signs = np.sqrt(likely) * signs, np.sqrt(1 - likely) * signs
    details = np.hstack([*slopes, *by_signs, likely**0.25 * hidden])
    details[rows.known] /= 2
    return details


def _effects(rows: Appraisals) -> IntArray:
    subject, relation, object_ = rows.facts.T
    keys: dict[str, list[IntArray | BoolArray]] = {
        "slot": [rows.empty],
        "kind": [rows.empty, rows.reasons[:, 0]],
        "further": [rows.further],
        "band": [(rows.log_odds.clip(-5, 3) // _BAND_WIDTH).astype(int)],
        "body": [*rows.bodies.T],
        "rule": [*rows.reasons.T],
        "subject": [subject],
        "object": [object_],
        "form in relation": [rows.forms[:, 0]],
    }
    across = {"entity": subject, "value": object_}
    across |= {"form": rows.forms[:, 0], "namespace": rows.forms[:, 1], "origin": rows.origins}
    kinds = len(_SPREADS) + rows.opinions.shape[1]
    effects, of_side = np.empty((len(rows), kinds), np.uint64), _mixed(1, rows.known)
    of_relation = _mixed(of_side, relation)
    for at, kind in enumerate(_SPREADS):
        if kind in across:
            effects[:, at] = _mixed(_mixed(~of_side, np.array(at + 2)), across[kind] * rows.known)
        else:
            effects[:, at] = reduce(_mixed, keys.get(kind, ()), _mixed(of_relation, np.array(at)))
    for at in range(len(_SPREADS), kinds):  # A judge in a relation, for new and known facts alike.
        effects[:, at] = _mixed(_mixed(_mixed(2, np.array([at])), relation), np.array(at))
    effects[:, _kind("emptiness")] = _mixed(~of_side, rows.empty & ~rows.known)
    return (effects >> np.uint64(1)).view(np.int64)


def _kind(name: str) -> int:
    return list(_SPREADS).index(name)


def _mixed(words: IntArray | int, column: IntArray | BoolArray) -> IntArray:
    """A hash of both, which is even in its highest bits."""
    words = np.asarray(words, np.uint64)
    return np.asarray(((words ^ words >> np.uint64(29)) + column.astype(np.uint64)) * _MIXER)
