"""What a curation has stored, and the changes that it certifies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, IntArray
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.settings import CurateSettings
from kgvet.validation.ledger import Ledger, Round

CHANGE = (*FACT, "action")
ROUND = pl.Schema(dict.fromkeys((*CHANGE, "rule"), pl.String) | {"stake": pl.Float64})


@dataclass(frozen=True, eq=False)
class StoredRound:
    changes: pl.DataFrame
    """As `ROUND`."""
    draws: list[int]
    """Rows of `changes`."""
    bets: list[float]

    @cached_property
    def drawn(self) -> tuple[list[Triple], list[str | None]]:
        """The facts of the draws, and their rules."""
        rows = self.changes[self.draws]
        return rows.select(FACT).rows(), rows["rule"].to_list()


@dataclass(frozen=True, eq=False)
class CurationRecord:
    """All rounds share one ledger, and so one risk, whatever budgets they were drawn under."""

    id: int
    settings: CurateSettings
    rules: Sequence[str]
    """The rules that the curation is limited to, if any."""
    graph: str
    load: int
    """The number of the load on whose dump the curation began."""
    start: int
    """The line of the verdict log after which the present budget began."""
    rounds: Sequence[StoredRound]

    @cached_property
    def changes(self) -> pl.DataFrame:
        """Each change of any round once, with its latest `rule`."""
        tables = [ROUND.to_frame(), *(each.changes for each in self.rounds)]
        latest = pl.concat(tables).group_by(CHANGE, maintain_order=True).last()
        return latest.drop("stake")

    @cached_property
    def numbered(self) -> list[Round]:
        """The rounds, with each change as its row of `changes`."""
        listed = pl.concat([ROUND.to_frame(), *(each.changes for each in self.rounds)])
        numbers = rows_in(self.changes, listed)
        ends = np.cumsum([len(each.changes) for each in self.rounds], dtype=np.int64)
        return [
            Round(own, each.changes["stake"].to_numpy(), own[each.draws], np.array(each.bets))
            for each, own in zip(self.rounds, np.split(numbers, ends), strict=False)
        ]

    def ledger(self, verdicts: Mapping[Triple, bool | None]) -> Ledger:
        return Ledger(self.numbered, *answered_among(self.changes, verdicts), self.settings.level)


class CurationStore(Protocol):
    def record(self, id: int) -> CurationRecord: ...

    def add_round(self, record: CurationRecord, new: StoredRound) -> None:
        """Nothing happens if another process has added one to this record meanwhile."""


@dataclass(frozen=True, eq=False)
class Curated:
    """Where a curation stands."""

    record: CurationRecord
    ledger: Ledger
    left: pl.DataFrame
    """The rows that it certifies, with their `action` and `rule`."""
    most_errors: int
    eligible: BoolArray
    """Which of the record's changes could be in the patch."""

    @classmethod
    def of(
        cls,
        record: CurationRecord,
        verdicts: Mapping[Triple, bool | None],
        admitted: Callable[[pl.DataFrame], pl.DataFrame],
    ) -> Curated:
        """`admitted` gives those of some changes that may enter the patch together."""
        ledger, changes = record.ledger(verdicts), record.changes.with_row_index("number")
        eligible = np.zeros(len(changes), np.bool_)
        eligible[admitted(changes)["number"]] = True
        while True:
            chosen, errors = ledger.certified(eligible, record.settings.precision)
            if len(chosen) in (0, eligible.sum()):
                break
            if not len(lost := np.setdiff1d(chosen, admitted(changes[chosen])["number"])):
                break
            eligible[lost] = False  # Such as a removal whose inverse is not in the set.
        return cls(record, ledger, changes[np.sort(chosen)].drop("number"), errors, eligible)

    @property
    def name(self) -> str:
        return f"curation-{self.record.id}"

    @property
    def is_worth_going_on(self) -> bool:
        """Whether most of its exposure is on changes that are still to be made."""
        exposures = self.ledger.exposures
        return bool(2 * exposures[self.eligible].sum() > exposures.sum())


def answered_among(
    changes: pl.DataFrame, verdicts: Mapping[Triple, bool | None]
) -> tuple[BoolArray, BoolArray]:
    """Which changes have a verdict, and which have one that confirms them."""
    actions = {True: "add", False: "remove", None: "none"}
    said = fact_table(verdicts).with_columns(
        said=pl.Series([actions[verdict] for verdict in verdicts.values()], dtype=pl.String)
    )
    both = changes.select(CHANGE).join(said, FACT, "left", maintain_order="left")
    return both["said"].is_not_null().to_numpy(), both["said"].eq_missing(both["action"]).to_numpy()


def rows_in(changes: pl.DataFrame, wanted: pl.DataFrame, key: Sequence[str] = CHANGE) -> IntArray:
    """The row of each wanted change, or -1."""
    numbered = changes.select(key).with_row_index("row")
    found = wanted.select(key).join(numbered, key, "left", maintain_order="left")
    return found["row"].cast(pl.Int64).fill_null(-1).to_numpy()
