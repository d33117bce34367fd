"""How many of the facts of each of some sets are true, and which answer would tell most of that."""

from typing import NamedTuple

import numpy as np
import scipy

from kgvet.arrays import sums_by
from kgvet.compute import FloatArray, IntArray
from kgvet.model.design import Design, shrinkage
from kgvet.model.posterior import Posterior, Scores


class Totals(NamedTuple):
    true: FloatArray
    """For each row, its probability."""
    scores: Scores
    sums: FloatArray
    """For each set, the expected number of its true facts."""
    variances: FloatArray
    """The variance of each set's number of true facts that comes from doubt about the weights."""
    noise: FloatArray
    """The variance that would remain if the weights were known."""
    covariances: FloatArray
    """The covariance of each row's truth with the number of true facts in its set."""


class Sets:
    """Each row of the design belongs to one set, and may stand for several facts."""

    def __init__(self, design: Design, owners: IntArray, count: int) -> None:
        self._design, self._owners, self._count = design, owners, count
        # A cell is the rows of one set that share one effect.
        effects, members = np.unique(design.effects, return_inverse=True)
        words = owners[:, None] * len(effects) + members.reshape(design.effects.shape)
        cells, self._cells = np.unique(words, return_inverse=True)
        self._cell_owners, self._cell_effects = cells // len(effects), effects[cells % len(effects)]

    def totals(self, posterior: Posterior, counts: FloatArray) -> Totals:
        """`counts` says how many facts each row stands for. Each total is taken as linear."""
        design, owners, width = self._design, self._owners, self._design.dense.shape[1]
        scores = posterior.scores(design)
        true, variance = scores.probabilities(), scores.shared + scores.own
        slopes = true * (1 - true) / shrinkage(variance)
        own = np.maximum(true * (1 - true) - variance * slopes**2, 0)

        pulls, rows = (counts * slopes).astype(np.float32), np.arange(len(owners))
        by_cell = sums_by(self._cells, design.loads * pulls[:, None], len(self._cell_owners))
        effects = posterior.members(self._cell_effects)
        joint = np.flatnonzero(posterior.places[effects] >= 0)
        at = self._cell_owners[joint], posterior.places[effects[joint]]
        gradients = np.zeros((self._count, len(posterior.covariance)), np.float32)
        summing = scipy.sparse.csr_array((pulls, (owners, rows)), (self._count, len(rows)))
        gradients[:, :width], gradients[at] = summing @ design.dense, by_cell[joint]

        # How each weight varies with each total.
        directions, of_cell = (
            gradients @ posterior.covariance,
            by_cell * posterior.variances[effects],
        )
        of_cell[joint] = directions[at]
        with_total = np.einsum("ij,ij->i", design.dense, directions[:, :width][owners])
        with_total += np.einsum("ij,ij->i", design.loads, of_cell[self._cells])
        sums, variances, noise = (
            sums_by(owners, counts * each, self._count) for each in (true, slopes * with_total, own)
        )
        return Totals(true, scores, sums, variances.clip(0), noise, slopes * with_total + own)
