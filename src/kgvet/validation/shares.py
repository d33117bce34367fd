"""The true share of each rule's instances, with its interval, as the verdicts so far imply it."""

from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy

from kgvet.arrays import expit, logit, sums_by
from kgvet.compute import FloatArray, IntArray
from kgvet.model.posterior import Posterior
from kgvet.validation.instance_sample import InstanceSample

_UNIFORM = np.random.default_rng(0).permuted(np.tile(np.arange(0.5, 400) / 400, (5, 1)), axis=1)
_NORMAL = np.vectorize(NormalDist().inv_cdf)(_UNIFORM)
"""Independent variables, each as so many of its quantiles."""

_MISFIT = 0.35
"""The variance, on the probit scale, by which a side with no answers may differ from the model."""

_BLIND, _RULES_BEHIND_IT = 0.06, 10
"""The prior chance that someone applied a rule blindly, so that any share of its known instances
may be true, however right they look; and how many rules' worth of weight that figure has."""

_BLIND_TO_NEW, _CATCHING = 0.005, 0.15
"""The chance that the model is blind to a rule's new instances too. Any chance for the known ones
beyond the second figure adds to it."""

_HALF_PROVEN = 20
"""After so many answers, half of the new instances' share counts as a floor for the known ones'."""


class Answered(NamedTuple):
    positions: IntArray
    """The position of each answered fact in the pool."""
    sides: "scipy.sparse.csr_array"  # noqa: UP037 (a named tuple would import it at once)
    """Each answered fact has a 1 for every side of the `InstanceSample` that has it."""
    truths: FloatArray
    foreseen: FloatArray
    """As in `Posterior`."""


class Shares:
    """Arrays have an entry for each side of the sample, unless they say otherwise."""

    def __init__(
        self, sample: InstanceSample, sizes: IntArray, posterior: Posterior, said: Answered
    ) -> None:
        self._sample, self._sizes, truths = sample, sizes, said.truths
        each = (
            truths**0,
            truths,
            truths * (1 - truths),
            truths == 1,
            truths == 0,
            np.log(said.foreseen),
        )
        tallies = (said.sides.T @ np.column_stack(each)).T
        self.answered, self._true, self._doubt, self._yeses, self._nos, self._foreseen = tallies

        unanswered = ~np.isin(sample.positions, said.positions)
        self._rows = np.bincount(sample.sides, minlength=len(sizes))
        self._left = (sizes - self.answered).clip(0)
        self._outside = (self._left - sums_by(sample.sides, unanswered, len(sizes))).clip(0)
        counts = unanswered + (self._outside / np.maximum(self._rows, 1))[sample.sides]
        self.totals = sample.sets.totals(posterior, counts)
        unseen = np.arange(len(sizes)) % 2 * 0.9 + 0.05
        shares = np.where(self._rows > 0, self.totals.sums / np.maximum(self._left, 1), unseen)
        self._shares = shares.clip(1e-9, 1 - 1e-9)
        """The share of each side's unanswered facts that is expected to be true."""

    @cached_property
    def estimates(self) -> FloatArray:
        """For each rule: the posterior mean of its true share, and the central 95% interval."""
        true, yeses, nos, sizes = map(by_rule, (self._true, self._yeses, self._nos, self._sizes))
        sampling = self._outside**2 * self._sample.roughness(self.totals.true, len(self._left))
        noise = np.sqrt(by_rule(self.totals.noise + sampling + self._doubt))
        draws = (self._left.reshape(-1, 1, 2) @ self._drawn())[:, 0] + noise[:, None] * _NORMAL[2]
        low, high = true + np.quantile(draws, [0.025, 0.975], axis=1)
        mean = true + by_rule(self._left * self._shares)
        # A count is whole, and cannot contradict answers that are taken to be right.
        low, high = np.minimum(np.floor(low + 0.01), mean), np.maximum(np.ceil(high - 0.01), mean)
        return np.asarray((np.clip([mean, low, high], yeses, sizes - nos) / sizes).T)

    def narrowing(self, flip: float) -> FloatArray:
        """For each row: about how far an answer would shrink its rule's standard deviation."""
        totals, sides, blind = self.totals, self._sample.sides, self._blind
        mean = (self._true + 0.5) / (self.answered + 1)
        spread = mean * (1 - mean) / (self.answered + 2) + (1 - blind) * (mean - self._shares) ** 2
        of_blind = blind * spread * self._left
        deviations = np.sqrt(
            by_rule(totals.variances + totals.noise + of_blind * self._left) + 1e-9
        )
        yes = flip + (1 - 2 * flip) * (totals.true + blind[sides] * (mean[sides] - totals.true))
        gains = (totals.covariances + of_blind[sides]) ** 2 / (yes * (1 - yes) + 1e-6)
        return np.asarray(gains / (deviations * by_rule(self._sizes))[sides // 2])

    @cached_property
    def _blind(self) -> FloatArray:
        """The chance that the model says nothing of a side, so that only its answers count."""
        # Each answer is foreseen from the side's others, as the model's are.
        counts = np.array([self._true, self.answered - self._true]).clip(0)
        if_blind = (counts * np.log((counts - 0.5).clip(0.5) / np.maximum(self.answered, 1))).sum(0)
        evidence = if_blind - self._foreseen
        heard = expit(logit(_BLIND) + evidence[1::2])[self.answered[1::2] > 0]
        usual = (_BLIND * _RULES_BEHIND_IT + heard.sum()) / (_RULES_BEHIND_IT + len(heard))
        of_known = expit(logit(usual) + evidence[1::2])
        of_new = expit(logit(_BLIND_TO_NEW + (of_known - _CATCHING).clip(0)) + evidence[::2])
        return np.column_stack([of_new, of_known]).ravel()

    def _drawn(self) -> FloatArray:
        """Draws of the unanswered facts' true share, in the shape (rules, sides, draws).

        It is taken as Φ of a normal variable, which keeps its skew near 0 and 1.
        """
        middle, left = scipy.special.ndtri(self._shares), np.maximum(self._left, 1)
        linear = self.totals.variances / left**2 * 2 * np.pi * np.exp(middle**2)
        linear = np.minimum(linear + _MISFIT / (1 + self.answered), 0.95)
        linear = np.where(self._rows > 0, linear, 0.5).reshape(-1, 2, 1)
        drawn = scipy.special.ndtr(
            (middle.reshape(-1, 2, 1) + np.sqrt(linear) * _NORMAL[:2]) / np.sqrt(1 - linear)
        )
        uniform = np.tile(_UNIFORM[3:], (len(drawn), 1))
        side, draw = np.nonzero(self._blind[:, None] > uniform)
        # The arcsine of the root of a share is about normal, whatever the share is.
        count, normal = (
            self.answered[side] + 1,
            scipy.special.ndtri(uniform[side, draw] / self._blind[side]),
        )
        angle = np.arcsin(np.sqrt((self._true[side] + 0.5) / count)) + normal / (2 * np.sqrt(count))
        # Even a blindly applied rule is right about as often as its new instances prove to be.
        proven = side % 2 * (of_new := self.answered[side & ~1]) / (of_new + _HALF_PROVEN)
        least = proven * drawn[side // 2, 0, draw]
        drawn[side // 2, side % 2, draw] = np.maximum(np.sin(angle.clip(0, np.pi / 2)) ** 2, least)
        return np.asarray(drawn)


def by_rule(of_sides: FloatArray | IntArray) -> FloatArray:
    return np.asarray(of_sides.reshape(-1, 2).sum(axis=1))
