"""A rule's score: RuLES's hybrid of what its counts say (μ1) and what an embedding says (μ2)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kgvet.compute import FloatArray, IntArray
from kgvet.mining.quality import Quality
from kgvet.mining.table import instance_counts
from kgvet.rules.shape import Shape
from kgvet.settings import MiningSettings

_FEWEST_JUDGED, _MOST_JUDGED = 25, 100


@dataclass(frozen=True)
class Scoring:
    settings: MiningSettings
    quality: Quality | None

    def __call__(
        self, shape: Shape, rows: IntArray, rules: pl.DataFrame, to_beat: FloatArray
    ) -> pl.DataFrame:
        """With `embedding_quality` and `score`.

        A rule that could not beat its score in `to_beat` even with a μ2 of 1 is not judged. Its
        score is -1, as is that of a rule which the time limit cut off.
        """
        described = rules[self.settings.measure].to_numpy()
        if self.quality is None:
            return rules.with_columns(embedding_quality=pl.lit(None, pl.Float64), score=described)
        sizes, (weights, wanted) = instance_counts(rules), self._weights(rules)
        quality = np.full(len(rules), np.nan)
        judged = (sizes[:, 0] > 0) & ((1 - weights) * described + weights > to_beat)
        quality[judged] = self.quality.of(shape, rows[judged], sizes[judged], wanted[judged])
        score = np.where(sizes[:, 0] > 0, (1 - weights) * described + weights * quality, described)
        return rules.with_columns(
            embedding_quality=pl.Series(quality, nan_to_null=True),
            score=np.nan_to_num(score, nan=-1),
        )

    def _weights(self, rules: pl.DataFrame) -> tuple[FloatArray, IntArray]:
        """Each rule's λ, and how many of its new instances to judge.

        By default λ shrinks as the error of a share of the instances does, and a μ2 that has
        little weight gets a smaller sample.
        """
        if (weight := self.settings.embedding_weight) is not None:
            return np.full(len(rules), weight), np.full(len(rules), _MOST_JUDGED)
        weights = 2 / (2 + np.sqrt(rules["body_size"].to_numpy()))
        return weights, np.clip(400 * weights, _FEWEST_JUDGED, _MOST_JUDGED).astype(np.int64)
