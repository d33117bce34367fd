"""A rule's score: RuLES's hybrid of what its counts say (μ1) and what an embedding says (μ2)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.mining.quality import Quality
from kgvet.mining.table import NEW, instance_counts
from kgvet.rules.shape import Shape
from kgvet.settings import MiningSettings

_FEWEST_JUDGED, _MOST_JUDGED = 25, 100
_WORTH = 15
"""By default the embedding counts for as much as this many instances."""

_FEWEST_TO_FIT, _MOST_TO_FIT, _LEAST_TO_FIT = 10, 2000, 0.1


class Found(NamedTuple):
    """Rules of one shape: their rows, and their table."""

    shape: Shape
    rows: IntArray
    rules: pl.DataFrame


@dataclass(frozen=True)
class Scoring:
    settings: MiningSettings
    quality: Quality | None
    slope: float = 1.0
    intercept: float = 0.0
    """The two put μ2 on the scale of μ1."""

    def calibrated(self, found: Sequence[Found]) -> Scoring:
        """For the default weight: fits the line that best predicts these rules' μ1 from their μ2.

        So an embedding that knows nothing moves no rule past another of the same size.
        """
        if self.quality is None or self.settings.embedding_weight is not None:
            return self
        useful = (NEW > 0) & (pl.col(self.settings.measure) >= _LEAST_TO_FIT)
        masks = [each.rules.select(useful).to_series().to_numpy() for each in found]
        if (count := sum(mask.sum() for mask in masks)) < _FEWEST_TO_FIT:
            return self
        rng = np.random.default_rng(self.settings.seed)
        masks = [mask & (rng.random(len(mask)) < _MOST_TO_FIT / count) for mask in masks]
        x = np.concatenate(
            [self._qualities(*pair)[pair[1]] for pair in zip(found, masks, strict=True)]
        )
        y = pl.concat(f.rules[self.settings.measure] for f in found).to_numpy()[
            np.concatenate(masks)
        ]
        slope = max(float(np.cov(x, y, bias=True)[0, 1] / (x.var() + 1e-9)), 0.0)
        return replace(self, slope=slope, intercept=float(y.mean() - slope * x.mean()))

    def __call__(self, found: Found, to_beat: FloatArray) -> pl.DataFrame:
        """The rules with `embedding_quality` and `score`.

        A rule that could not beat its score in `to_beat` even with a μ2 of 1 is not judged, and
        scores -1.
        """
        rules, described = found.rules, found.rules[self.settings.measure].to_numpy()
        if self.quality is None:
            return rules.with_columns(embedding_quality=pl.lit(None, pl.Float64), score=described)
        predicts, weights = instance_counts(rules)[:, 0] > 0, self._weights(rules)

        def hybrid(quality: FloatArray | float) -> FloatArray:
            foreseen = np.clip(self.intercept + self.slope * quality, 0, 1)
            return np.where(predicts, (1 - weights) * described + weights * foreseen, described)

        quality = self._qualities(found, predicts & (hybrid(1.0) > to_beat))
        score = np.nan_to_num(hybrid(quality), nan=-1)
        return rules.with_columns(
            embedding_quality=pl.Series(quality, nan_to_null=True), score=score
        )

    def _weights(self, rules: pl.DataFrame) -> FloatArray:
        if (weight := self.settings.embedding_weight) is not None:
            return np.full(len(rules), weight)
        return np.asarray(_WORTH / (_WORTH + rules["body_size"].to_numpy()))

    def _qualities(self, found: Found, chosen: BoolArray) -> FloatArray:
        """NaN for the other rules. By default, a μ2 of little weight gets a smaller sample."""
        assert self.quality is not None
        wanted, qualities = np.full(len(chosen), _MOST_JUDGED), np.full(len(chosen), np.nan)
        if self.settings.embedding_weight is None:
            wanted = np.clip(400 * self._weights(found.rules), _FEWEST_JUDGED, _MOST_JUDGED).astype(
                int
            )
        sizes = instance_counts(found.rules)[chosen]
        qualities[chosen] = self.quality.of(found.shape, found.rows[chosen], sizes, wanted[chosen])
        return qualities
