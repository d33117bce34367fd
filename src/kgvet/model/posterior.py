"""What the verdicts add to the prior: a Bayesian logistic regression, by expectation propagation.

The dense weights and the effects with most answers are *joint*: their covariances are kept.
Any other effect's weight only blurs its few answers, and is learnt on its own afterwards. A joint
weight's prior has the heavy tails of Student's t, so answers soon overrule a graph that misleads.
"""

from typing import NamedTuple

import numpy as np

from kgvet.arrays import expit, sums_by
from kgvet.compute import BoolArray, FloatArray, IntArray, kernel, one_blas_thread
from kgvet.model.design import BROAD_KINDS, Design, chance_of, shrinkage

_MOST_JOINT, _FREEDOM = 200, 3.0
_STEPS, _LONGEST_STEP, _SETTLED = 20, 3.0, 0.03
_BUCKET_BITS = 12


class Scores(NamedTuple):
    """The posterior of some facts' log odds."""

    mean: FloatArray
    shared: FloatArray
    """The variance that many facts share."""
    own: FloatArray
    """The variance that comes from each fact's narrow effects."""

    def probabilities(self) -> FloatArray:
        return chance_of(self.mean, self.shared + self.own)


class Posterior:
    """Its effects are those that have answers, and a last one that stands for all others."""

    def __init__(self, answered: Design, truths: BoolArray, flips: FloatArray) -> None:
        """`flips` is each answer's chance of being wrong."""
        self._effects, members = np.unique(answered.effects, return_inverse=True)
        members, loads = members.reshape(answered.effects.shape), answered.loads
        self._buckets = np.searchsorted(
            self._effects >> 63 - _BUCKET_BITS, np.arange(2**_BUCKET_BITS + 1)
        )

        def by_effect(each: FloatArray | BoolArray) -> FloatArray:
            return sums_by(members, each, len(self._effects) + 1)

        claims = by_effect((loads != 0) * np.where(np.arange(loads.shape[1]) < BROAD_KINDS, 2, 1))
        joint = np.argsort(-claims, kind="stable")[: min((claims > 1).sum(), _MOST_JOINT)]
        width = answered.dense.shape[1]
        self.places = np.full(len(claims), -1)
        """Each effect's index among the joint weights, which start with the dense ones; or -1."""
        self.places[joint] = width + np.arange(len(joint))
        matrix = np.zeros((len(answered), width + len(joint) + 1), np.float32)
        matrix[:, :width] = answered.dense
        np.put_along_axis(matrix, self.places[members], loads, axis=1)
        blur = (loads**2 * (self.places[members] < 0)).sum(axis=1)

        with one_blas_thread():
            weights, self.covariance, sites = _propagated(
                answered.log_odds, matrix[:, :-1], blur, truths, flips
            )
        self.truths = sites.truth
        """The probability of each answered fact."""
        strain = sites.pull * (matrix[:, :-1] @ weights)
        self.foreseen = sites.foreseen * np.exp(-strain / 2)
        """Each answer's probability given the others, less its share of how far the weights moved.
        Their product is about the probability of the answers together."""
        # One answer's pull already allows for the weights of its own effects giving way.
        curvatures, counts = by_effect(loads**2 * sites.precision[:, None]), by_effect(loads != 0)
        of_others = curvatures * (1 - 1 / np.maximum(counts, 1))
        self._dense, self._weights = weights[:width], by_effect(loads * sites.pull[:, None])
        self._weights /= 1 + of_others
        self._weights[joint] = weights[width:]
        self.variances = (1 - (curvatures - of_others)).clip(0.1) / (1 + of_others)
        """The variance of the weight of each effect that is not joint."""

    def members(self, effects: IntArray) -> IntArray:
        """The number of each effect."""
        found = np.empty(effects.shape, np.int32)
        _find(self._effects, self._buckets, effects.reshape(-1), found.reshape(-1))
        return found

    def scores(self, facts: Design) -> Scores:
        width, dense = len(self._dense), facts.dense
        mean = facts.log_odds + dense @ self._dense.astype(np.float32)
        shared = np.einsum("ij,ij->i", dense @ self.covariance[:width, :width], dense)
        own, given = np.zeros_like(shared), (self._weights, self.variances, self.covariance)
        members = self.members(facts.effects)
        _add_effects(dense, members, facts.loads, self.places, *given, mean, shared, own)
        return Scores(mean, shared.clip(0), own)


class _Sites(NamedTuple):
    """What each answer does to its fact's log odds, given all other answers."""

    pull: FloatArray
    precision: FloatArray
    truth: FloatArray
    foreseen: FloatArray


def _propagated(
    start: FloatArray, matrix: FloatArray, blur: FloatArray, truths: BoolArray, flips: FloatArray
) -> tuple[FloatArray, FloatArray, _Sites]:
    """The weights' mean and covariance, by Newton steps towards the fixed point of all sites."""
    weights, penalties = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
    means, variances = start.astype(np.float64), np.zeros(len(start))
    sites = _Sites(*np.zeros((4, len(start))))
    for turn in range(_STEPS):
        sites = _sites(means, variances, blur, sites, truths, flips)
        weighted = matrix * np.sqrt(sites.precision, dtype=np.float32)[:, None]
        covariance = np.linalg.inv(weighted.T @ weighted + np.diag(penalties)).astype(np.float32)
        step = covariance @ (sites.pull.astype(np.float32) @ matrix - penalties * weights)
        moves = matrix @ step.astype(np.float32)
        scale = max(1, (moved := np.abs(moves).max(initial=0)) / _LONGEST_STEP)
        weights, means = weights + step / scale, means + moves / scale
        if turn and moved < _SETTLED:
            break
        variances = np.einsum("ij,ij->i", matrix @ covariance, matrix)
        penalties = (_FREEDOM + 1) / (_FREEDOM + weights**2 + covariance.diagonal())
    return weights, covariance, sites


def _sites(
    means: FloatArray,
    variances: FloatArray,
    blur: FloatArray,
    earlier: _Sites,
    truths: BoolArray,
    flips: FloatArray,
) -> _Sites:
    """From the facts' present log odds, out of which each `earlier` site is first taken."""
    cavity = variances / np.maximum(1 - earlier.precision * variances, 0.05)
    scale, pull = shrinkage(cavity + blur), earlier.pull
    if_true = np.where(truths, 1 - flips, flips)
    for _ in range(3):
        chance = expit((means - cavity * pull) / scale).clip(1e-9, 1 - 1e-9)
        foreseen = chance * if_true + (1 - chance) * (1 - if_true)
        truth = chance * if_true / foreseen
        pull = (truth - chance) / scale
    # An answer that is probably a slip would add doubt. It is made to take a little away.
    doubt = chance * (1 - chance)
    curvature = np.maximum(doubt - truth * (1 - truth), 0.2 * doubt) / scale**2
    return _Sites(pull, curvature / (1 - cavity * curvature), truth, foreseen)


@kernel
def _find(effects: IntArray, buckets: IntArray, wanted: IntArray, found: IntArray) -> None:
    for at in range(len(wanted)):
        bucket, found[at] = wanted[at] >> 63 - _BUCKET_BITS, len(effects)
        for effect in range(buckets[bucket], buckets[bucket + 1]):
            if effects[effect] == wanted[at]:
                found[at] = effect


@kernel
def _add_effects(
    dense: FloatArray,
    members: IntArray,
    loads: FloatArray,
    places: IntArray,
    weights: FloatArray,
    variances: FloatArray,
    covariance: FloatArray,
    mean: FloatArray,
    shared: FloatArray,
    own: FloatArray,
) -> None:
    for fact in range(len(dense)):
        for kind in range(members.shape[1]):
            effect, load = members[fact, kind], loads[fact, kind]
            if load == 0:
                continue
            mean[fact] += load * weights[effect]
            place = places[effect]
            if place < 0:
                if kind < BROAD_KINDS:
                    shared[fact] += load**2 * variances[effect]
                else:
                    own[fact] += load**2 * variances[effect]
                continue
            with_others = 0.0
            for column in range(dense.shape[1]):
                with_others += covariance[place, column] * dense[fact, column]
            for other in range(kind):
                if places[members[fact, other]] >= 0:
                    with_others += (
                        covariance[place, places[members[fact, other]]] * loads[fact, other]
                    )
            shared[fact] += load * (2 * with_others + load * covariance[place, place])
