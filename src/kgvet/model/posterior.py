"""What the verdicts add to the prior: a Bayesian logistic regression, by Laplace's approximation.

    log odds of being true = prior log odds + profile · w + Σ u[group]

A fact's groups are ever narrower: new or known, its relation, its kind of slot, its rule, its ends.
Every weight has a normal prior about 0. The result depends on the verdicts, but not on their order.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.model.appraisals import Appraisals

_LEVEL, _SLOPE, _PROFILE, _PIVOT = 0.9, 0.2, 1.0, 2.0
"""Prior spreads of the dense weights; and the log odds of a change about which its slope turns."""

_BROAD = {"emptiness": 1.0, "relation": 0.9, "slot": 0.6, "kind": 0.3}
_NARROW = {"rule": 0.5, "subject": 0.4, "object": 0.4}
"""Prior spreads of the groups' weights. Only the broad ones have their covariances kept."""

_SPREADS = np.array([*_BROAD.values(), *_NARROW.values()])
_STEPS = 12


@dataclass(frozen=True, eq=False)
class Design:
    """Facts as the regression sees them. Dense columns are scaled to weights of spread 1."""

    log_odds: FloatArray
    dense: FloatArray
    groups: IntArray
    """For each kind of group, a hash of the fact's."""

    @classmethod
    def of(cls, rows: Appraisals, usual: FloatArray) -> "Design":
        """`usual` is the centre and the spread of the profiles, for new and for known facts."""
        known, side = rows.known, rows.known.astype(int)
        profiles = (rows.profiles - usual[0][side]) / usual[1][side]
        slope = (np.where(known, -rows.log_odds, rows.log_odds) - _PIVOT).clip(-4, 4)
        own = np.column_stack([np.full(len(rows), _LEVEL), _SLOPE * slope, _PROFILE * profiles])
        dense = np.hstack([own * ~known[:, None], own * known[:, None]], dtype=np.float32)
        (subject, relation, object_), kind = rows.facts.T, rows.reasons[:, 0]
        keys = {
            "emptiness": [rows.empty],
            "relation": [relation],
            "slot": [relation, rows.empty],
            "kind": [relation, rows.empty, kind],
            "rule": [relation, *rows.reasons.T],
            "subject": [relation, subject],
            "object": [relation, object_],
        }
        groups = [_hashed(at, [known, *keys[name]]) for at, name in enumerate(_BROAD | _NARROW)]
        # The prior's odds allow for all this doubt already, so the mean is that much surer.
        variance = np.einsum("ij,ij->i", dense, dense) + _SPREADS @ _SPREADS
        return cls(rows.log_odds * _shrinkage(variance), dense, np.column_stack(groups))

    @classmethod
    def joined(cls, parts: "Sequence[Design]") -> "Design":
        columns = zip(*((each.log_odds, each.dense, each.groups) for each in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    @property
    def slots(self) -> IntArray:
        """Equal for new, or known, facts of one relation whose slots are alike."""
        return self.groups[:, list(_BROAD).index("slot")]

    def __getitem__(self, rows: IntArray | BoolArray) -> "Design":
        return Design(self.log_odds[rows], self.dense[rows], self.groups[rows])


def usual_profiles(rows: Appraisals) -> FloatArray:
    """Those of the likelier changes. The spread is one number, such that a profile has length 1."""
    usual = np.zeros((2, 2, rows.profiles.shape[1]), np.float32)
    likely = np.where(rows.known, -rows.log_odds, rows.log_odds) > 0
    for side in (0, 1):
        own = rows.profiles[likely & (rows.known == side)].astype(np.float32)
        if len(own):
            usual[0, side], usual[1, side] = own.mean(axis=0), np.sqrt(own.var(axis=0).sum())
    usual[1] = np.maximum(usual[1], 2)
    return usual


class Posterior:
    def __init__(self, answered: Design, truths: FloatArray) -> None:
        """`truths` is 1 for a yes and 0 for a no; or in between, if the answer may be wrong."""
        self._groups, columns = np.unique(answered.groups, return_inverse=True)
        count, width = answered.dense.shape
        rows, spreads = np.repeat(np.arange(count), len(_SPREADS)), np.tile(_SPREADS, count)
        sparse = csr_array((spreads, (rows, columns.ravel())), (count, len(self._groups)))
        dense, turned = answered.dense.astype(np.float64), sparse.T.tocsr()

        def scores(weights: FloatArray) -> FloatArray:
            return np.asarray(dense @ weights[:width] + sparse @ weights[width:])

        def pulls(each: FloatArray) -> FloatArray:
            return np.concatenate([each @ dense, turned @ each])

        weights = np.zeros(width + len(self._groups))
        for _ in range(_STEPS):
            chance = expit(answered.log_odds + scores(weights))
            curvature = chance * (1 - chance)
            hessian = LinearOperator(
                (len(weights),) * 2, lambda v, c=curvature: v + pulls(c * scores(v)), dtype=float
            )
            step, _ = cg(hessian, pulls(truths - chance) - weights, rtol=1e-3)
            weights += step / max(1, (moved := np.abs(scores(step)).max(initial=0)) / 3)
            if moved < 0.02:
                break
        self._weights = weights[:width].astype(np.float32), np.r_[weights[width:], 0]

        # The narrow weights blur each answer. One that no answer touches keeps its prior.
        blurred = 1 / (1 / np.maximum(curvature, 1e-9) + sum(s**2 for s in _NARROW.values()))
        broad = np.unique(columns.reshape(count, len(_SPREADS))[:, : len(_BROAD)])
        both = np.hstack([dense, sparse[:, broad].toarray()])
        covariance = np.linalg.inv(np.eye(both.shape[1]) + (both.T * blurred) @ both)
        self._covariance = np.pad(covariance, (0, 1)).astype(np.float32)
        self._places = np.full(len(self._groups) + 1, -1)
        self._places[broad] = width + np.arange(len(broad))
        self._variances = np.r_[1 / (1 + turned**2 @ curvature), 1]

    def probabilities(self, facts: Design) -> FloatArray:
        mean, shared, own = self.log_odds(facts)
        return chance_of(mean, shared + own)

    def log_odds(self, facts: Design) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Their mean; the variance that many facts share; and that of their narrow groups."""
        at = np.searchsorted(self._groups, facts.groups)
        at[np.append(self._groups, 0)[at] != facts.groups] = -1
        dense, width, broad = facts.dense, facts.dense.shape[1], len(_BROAD)
        mean = facts.log_odds + dense @ self._weights[0] + self._weights[1][at] @ _SPREADS
        places, covariance = self._places[at[:, :broad]], self._covariance
        pulled = dense @ covariance[:width, :width]
        shared = (places < 0) @ _SPREADS[:broad] ** 2
        for spread, place in zip(_SPREADS, places.T, strict=False):
            pulled += 2 * spread * covariance[place, :width]
            shared += spread * (covariance[place[:, None], places] @ _SPREADS[:broad])
        shared += np.einsum("ij,ij->i", pulled, dense)
        return mean, shared.clip(0), self._variances[at[:, broad:]] @ _SPREADS[broad:] ** 2


def chance_of(mean: FloatArray, variance: FloatArray) -> FloatArray:
    """The mean of the logistic function of a normal variable, after MacKay."""
    return np.asarray(expit(mean / _shrinkage(variance)))


def _shrinkage(variance: FloatArray) -> FloatArray:
    return np.asarray(np.sqrt(1 + np.pi / 8 * variance))


def _hashed(salt: int, columns: list[IntArray | BoolArray]) -> IntArray:
    words = np.full(len(columns[0]), salt + 1, np.uint64)
    for column in columns:
        words = (words * np.uint64(0x9E3779B97F4A7C15) ^ words >> np.uint64(29)) + column.astype(
            np.uint64
        )
    return words.view(np.int64)
