"""A review of several rules on one budget."""

from typing import cast

import numpy as np
import polars as pl

from kgvet.settings import ReviewSettings
from kgvet.validation.belief import Belief
from kgvet.validation.estimator import Estimator
from kgvet.validation.review import ESTIMATES, FEWEST_TO_STOP, NARROW, Review, standing_of
from kgvet.validation.rule_set import RuleSet


class SharedReview(Review):
    """A verdict counts for every rule that yields the fact. `size` counts each fact once."""

    def __init__(self, pool: RuleSet, belief: Belief, settings: ReviewSettings) -> None:
        """Near-duplicates together weigh as one rule in the choice of questions."""
        negative = [rule.negative for rule in pool.members]
        importance = 1 / np.bincount(pool.groups)[pool.groups]
        members = list(pool.members.values())
        validator = Estimator(pool, members, belief, settings, negative, importance)
        super().__init__(pool, validator, belief.log, settings)
        self._set = pool
        self._texts = pl.Series("rule", [str(rule) for rule in pool.members], pl.String)
        self._given = pl.Series("rule", [str(rule) for rule in pool.rules], pl.String).to_frame()

    @property
    def _shared(self) -> Estimator:
        return cast(Estimator, self._validator)

    def estimates(self) -> pl.DataFrame:
        self._catch_up()
        shared, members = self._shared, self._set.members.values()
        sizes = np.array([member.sizes for member in members])
        table = pl.DataFrame(shared.estimates(), ["confidence", "low", "high"], orient="row")
        table = table.with_columns(
            self._texts,
            standing=standing_of(self._settings),
            answered=shared.answered(),
            instances=sizes.sum(axis=1),
            new=sizes[:, 0],
            group=self._texts.gather(self._set.groups),
        )
        table = self._given.join(table, "rule", "left", maintain_order="left")
        return table.with_columns(pl.col(pl.Int64).fill_null(0)).select(ESTIMATES.names())

    def reason_to_stop(self) -> str | None:
        if self.answered == self.size:
            return super().reason_to_stop()
        unsettled = self.estimates().filter(
            pl.col("high") - pl.col("low") > NARROW, standing="open"
        )
        if len(unsettled) or self.decided < FEWEST_TO_STOP:
            return None
        return f"each rule is settled, or has an interval under {100 * NARROW:.0f} points wide."

    def in_words(self) -> str:
        """Where the rules stand."""
        table = self.estimates().drop_nulls("confidence").unique("rule")
        good, bad, still = (len(table.filter(standing=word)) for word in ("good", "bad", "open"))
        width = 100 * table.select((pl.col("high") - pl.col("low")).mean()).item()
        return f"{good:,} good, {bad:,} bad, {still:,} open; intervals average {width:.1f} points"

    def predictions(self) -> pl.DataFrame:
        """With the most confident `rule` that yields each fact."""
        return super().predictions().with_columns(self._texts.gather(self._set.home))
