"""COLT-MC."""

import numpy as np

from kgvet.compute import BoolArray, FloatArray
from kgvet.settings import ReviewSettings
from kgvet.validation.colt.base import Classifier

_MOST_COVERED, _BATCH = 10_000, 128


class MaximumCoverage(Classifier):
    """Asks the fact that adds most similarity to the answered set; predicts by nearest neighbour.

    Similarity is the cosine. The gain of a fact x is Σ max(0, κ(x, x') - max κ(x', answered)) over
    all facts x': the paper's Eq. 1, with each term clipped at zero, without which the answered set
    would not change the choice. Gains only fall, so an old gain is an upper bound and few are
    recomputed. Above 10,000 facts, x and x' range over a uniform sample of that size.
    """

    def __init__(self, vectors: FloatArray, settings: ReviewSettings) -> None:
        unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        self._sample = np.random.default_rng(settings.seed).permutation(len(unit))[:_MOST_COVERED]
        self._covered = unit[self._sample]
        super().__init__(unit, settings)

    def reset(self) -> None:
        super().reset()
        self._nearest = np.full(len(self.vectors), -np.inf, np.float32)
        self._labels = np.zeros(len(self.vectors))
        self._bounds = np.full(len(self._sample), np.inf)

    def observe(self, fact: int, true: bool) -> None:
        super().observe(fact, true)
        similarity = self.vectors @ self.vectors[fact]
        self._labels[similarity > self._nearest] = true
        np.maximum(self._nearest, similarity, out=self._nearest)

    def learn(self) -> FloatArray:
        return self._labels

    def worth(self, unasked: BoolArray) -> FloatArray:
        floor = np.maximum(self._nearest[self._sample], 0)
        gains = np.full(len(self.vectors), -1.0)
        order = np.flatnonzero(unasked[self._sample])
        order = order[np.argsort(-self._bounds[order], kind="stable")]
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            if gains.max() >= self._bounds[batch[0]]:
                break
            added = np.maximum(self._covered[batch] @ self._covered.T - floor, 0).sum(axis=1)
            gains[self._sample[batch]] = self._bounds[batch] = added
        return gains
