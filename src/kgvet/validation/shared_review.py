"""A review of several rules on one budget."""

from collections.abc import Iterable
from typing import cast

import numpy as np
import polars as pl

from kgvet.graph.graph import Graph
from kgvet.rules.rule import Rule
from kgvet.settings import ReviewSettings
from kgvet.validation.evidence.shared import SharedValidator
from kgvet.validation.review import ESTIMATES, FEWEST_TO_STOP, NARROW, Review, standing_of
from kgvet.validation.rule_set import RuleSet
from kgvet.validation.verdicts import VerdictLog


class SharedReview(Review):
    """A verdict counts for every rule that yields the fact. `size` counts each fact once."""

    def __init__(
        self, task: RuleSet, validator: SharedValidator, log: VerdictLog, settings: ReviewSettings
    ) -> None:
        super().__init__(task, validator, log, settings)
        self._set = task
        self._texts = pl.Series("rule", [str(rule) for rule in task.members], pl.String)
        self._given = pl.Series("rule", [str(rule) for rule in task.rules], pl.String).to_frame()

    @property
    def _shared(self) -> SharedValidator:
        return cast(SharedValidator, self._validator)

    def estimates(self) -> pl.DataFrame:
        self._catch_up()
        shared, members = self._shared, self._set.members.values()
        sizes = np.array([member.sizes for member in members])
        table = pl.DataFrame(shared.estimates, ["confidence", "low", "high"], orient="row")
        table = table.with_columns(
            self._texts,
            standing=standing_of(self._settings),
            answered=shared.answered(),
            instances=sizes.sum(axis=1),
            new=sizes[:, 0],
            group=self._texts.gather(shared.groups),
        )
        table = self._given.join(table, "rule", "left", maintain_order="left")
        return table.with_columns(pl.col(pl.Int64).fill_null(0)).select(ESTIMATES.names())

    def reason_to_stop(self) -> str | None:
        if self.answered == self.size:
            return super().reason_to_stop()
        unsettled = self.estimates().filter(
            pl.col("high") - pl.col("low") > NARROW, standing="open"
        )
        if len(unsettled) or self.answered < FEWEST_TO_STOP:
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

    def covers(self, graph: Graph, rules: Iterable[Rule]) -> bool:
        return self._set.graph.fingerprint == graph.fingerprint and {*self._set.rules} == {*rules}

    def likely(self, at_least: float) -> pl.DataFrame:
        """The unanswered new facts with this probability or more, and each one's `rule`."""
        self._catch_up()
        probabilities = self._shared.probabilities(at_least)
        probabilities[list(self._verdicts)] = -1
        at = np.flatnonzero((probabilities >= at_least) & ~self._set.known)
        return self._set.graph.decode(self._set.facts[at]).with_columns(
            probability=probabilities[at], rule=self._texts.gather(self._set.home[at])
        )
