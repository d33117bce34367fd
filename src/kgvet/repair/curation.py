"""One stream of questions that spends a budget for the most right changes."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, FloatArray
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.model.design import Design
from kgvet.repair.candidates import Candidates
from kgvet.repair.changes import Changes
from kgvet.repair.curated import (
    CHANGE,
    ROUND,
    CurationRecord,
    CurationStore,
    StoredRound,
    answered_among,
    rows_in,
)
from kgvet.repair.planner import Planner, Prospects
from kgvet.settings import CurateSettings, ReviewSettings
from kgvet.validation.belief import Belief
from kgvet.validation.ledger import Round
from kgvet.validation.pool import ProposedFacts
from kgvet.validation.review import Question, Review
from kgvet.validation.validator import Believing, Estimate
from kgvet.validation.verdicts import Answer, agreed, current


@dataclass(frozen=True)
class Progress:
    confirmed: int
    """The changes in the patch that a reviewer confirmed."""
    certified: int
    """The changes that this curation, or another certificate, covers."""
    answered: int
    left: int
    """The number of answers left in the budget."""
    expected: int
    """About how many changes the patch should hold when the budget is spent."""
    entailed: int = 0
    """The changes that follow from accepted rules."""

    @property
    def changes(self) -> int:
        return self.confirmed + self.certified + self.entailed

    def in_words(self) -> str:
        words = f"{self.changes:,} change{'s' * (self.changes != 1)}"
        bases = {"certified": self.certified, "entailed": self.entailed}
        if others := "".join(f", {count:,} {basis}" for basis, count in bases.items() if count):
            words += f" ({self.confirmed:,} confirmed{others})"
        if self.left and self.expected > self.changes:
            words += (
                f"; about {float(f'{self.expected:.2g}'):,.0f} after {self.left:,} more answers"
            )
        return words


class _Stock(NamedTuple):
    """What is slow to work out and slow to change, and so is counted once a round."""

    of: tuple[int, int]
    """The record's number of rounds, and its `start`."""
    eligible: BoolArray
    held_back: int
    elsewhere: int
    """The changes that rest on other certificates."""
    entailed: int
    expected: int


class Curation(Review):
    """Asks in *rounds* of a few questions, each planned from all answers before it, and stored.

    So a curation that is opened later, or beside this one, has the same next question.
    """

    def __init__(
        self,
        id: int,
        store: CurationStore,
        belief: Belief,
        candidates: Candidates,
        changes: Callable[[], Changes],
        asking: ReviewSettings,
    ) -> None:
        """`changes` gives the present ones, apart from those that this curation certifies."""
        self._id, self._store, self._belief, model = id, store, belief, belief.model
        self._candidates, self._changes = candidates, changes
        self._design = Design.of(candidates.appraisals)
        self._allowed = np.ones(len(candidates.table), np.bool_)
        self._stock: _Stock | None = None
        self._marks = {"curation": id}
        drawn = (each.changes[each.draws] for each in store.record(id).rounds)
        facts = pl.concat(each.select(*FACT, "rule") for each in (candidates.table, *drawn))
        pool = ProposedFacts.of(model.graph, facts)
        super().__init__(pool, Believing(pool, lambda: belief), belief.log, asking)

    @property
    def budget(self) -> int:
        return self.claim.budget

    @property
    def answered(self) -> int:
        """How much of the budget is spent."""
        return spent_on(self._record, self._log.since)

    def ask(self, avoid: Collection[Triple] = ()) -> Question | None:
        """The next question, the same until it is answered. None when the budget is spent."""
        planned = self._planned(avoid)
        return planned and (self._repeated(avoid) or planned)

    def _planned(self, avoid: Collection[Triple] = ()) -> Question | None:
        while self.answered < self.claim.budget:
            if waiting := self._waiting(record := self._record):
                fact = next((each for each in waiting if each not in avoid), waiting[0])
                if self._question is None or self._question.fact != fact:
                    self._question = self._question_about(self._position(fact))
                return self._question
            if (new := self._next_round(record)) is None:
                break
            self._store.add_round(record, new)
        return None

    def answer_from(
        self, table: Mapping[Triple, bool | None]
    ) -> Iterator[tuple[Question, bool | None]]:
        """Only the table's facts are asked about, and so only those can be certified."""
        allowed = self._allowed
        self._allowed = allowed & answered_among(self._candidates.table, table)[0]
        try:
            while (question := self._planned()) and question.fact in table:
                self.answer(question, table[question.fact])
                yield question, table[question.fact]
        finally:
            self._allowed = allowed

    def pending(self) -> Triple | None:
        """The fact that has to be answered next, if one is drawn already. It plans no round."""
        waiting = self._waiting(self._record) if self.answered < self.budget else []
        return next(iter(waiting), None)

    def progress(self) -> Progress:
        """What the patch holds, and what the rest of the budget should bring."""
        changes, record, answered = self._changes(), self._record, self.answered
        left = max(self.claim.budget - answered, 0)
        if not (stock := self._stock) or stock.of != (len(record.rounds), record.start) or not left:
            stock = self._stock = self._take_stock(record, self._planner(record, left))
        ledger = record.ledger(changes.of_samples)
        said = ledger.answered
        eligible = np.r_[stock.eligible, np.ones(len(said) - len(stock.eligible), np.bool_)] & ~said
        own = len(ledger.certified(eligible, self.claim.precision)[0])
        confirmed = changes.count_called_for() - stock.held_back
        expected = max(stock.expected, confirmed + own) + stock.elsewhere + stock.entailed
        return Progress(confirmed, own + stock.elsewhere, answered, left, expected, stock.entailed)

    def in_words(self) -> str:
        return self.progress().in_words()

    def claim_in_words(self) -> str:
        settings = self._record.settings
        return (
            f"Certified at the {100 * settings.level:g}% level: at least "
            f"{100 * settings.precision:g}% of the changes that nobody was asked about are right."
        )

    def estimate(self) -> Estimate:
        """The share of the certified changes that is right, and its certified bound."""
        curated = self._changes().curation(self._record)
        if not (size := len(curated.left)):
            return Estimate(None, 0.0, 1.0)
        low = 1 - curated.most_errors / size
        true = self._belief.of_table(curated.left)
        right = np.where(curated.left["action"] == "add", true, 1 - true).mean()
        return Estimate(max(float(right), low), low, 1.0)

    def history(self) -> dict[int, Estimate]:
        return {self.answered: self.estimate()}

    def reason_to_stop(self) -> str | None:
        if self.answered >= self.claim.budget:
            return "the budget is spent."
        return None if self.ask() else "no likely change is left to ask about."

    def predictions(self) -> pl.DataFrame:
        """For each change that it considers: `known`, `probability`, `verdict` and `rule`."""
        table, verdicts = self._candidates.table, self._changes().verdicts
        said = fact_table(verdicts).with_columns(
            verdict=pl.Series(verdicts.values(), dtype=pl.Boolean)
        )
        table = table.join(said, FACT, "left", maintain_order="left")
        chances = pl.Series(
            self._belief.heard().posterior.scores(self._design).probabilities(), dtype=pl.Float64
        )
        probability = pl.coalesce(pl.col("verdict").cast(pl.Float64), chances)
        return table.select(
            *FACT, known=pl.col("action") == "remove", probability=probability
        ).hstack(table["verdict", "rule"])

    @property
    def _record(self) -> CurationRecord:
        return self._store.record(self._id)

    @property
    def claim(self) -> CurateSettings:
        return self._record.settings

    def _settle(self, answers: list[Answer]) -> dict[Triple, bool | None]:
        """Every reviewer sees the same verdicts: a doubt or a dispute does not confirm a change."""
        return agreed(answers)

    def _waiting(self, record: CurationRecord) -> list[Triple]:
        """The draws that have no verdict, in their order. One of a dropped rule is passed over.

        So is one that is no longer wanted, if no bet rests on it.
        """
        self._catch_up()
        changes, waiting = self._changes(), []
        for each in record.rounds:
            facts = [
                fact
                for fact, rule in zip(*each.drawn, strict=True)
                if fact not in changes.verdicts and rule not in changes.rules_off
            ]
            if facts and not any(each.bets):
                rows = rows_in(self._candidates.table, fact_table(facts), FACT)
                facts = list(compress(facts, np.append(self._allowed, False)[rows]))
            waiting += facts
        if not waiting:
            return []
        return list(compress(waiting, self._pool.positions(fact_table(waiting)) >= 0))

    def _next_round(self, record: CurationRecord) -> StoredRound | None:
        """A change that may not enter the patch beside the others is never part of a round."""
        changes, table = self._changes(), self._candidates.table
        rng = np.random.default_rng([self.claim.seed, self._id, len(record.rounds)])
        planner = self._planner(record, self.claim.budget - self.answered)
        exposed = record.changes.filter(changes.curation(record).ledger.exposures > 0)
        while (planned := planner.round(rng)) is not None:
            own = table[planned.changes]
            together = pl.concat([exposed, own], how="diagonal").unique(FACT, keep="last")
            barred = rows_in(changes.admitted(together, record.load), own) < 0
            if not barred.any():
                stock = self._take_stock(record, planner)
                self._stock = stock._replace(of=(len(record.rounds) + 1, record.start))
                return _stored(own, planned)
            planner = planner.without(planned.changes[barred])
            self._allowed[planned.changes[barred]] = False
        return None

    def _take_stock(self, record: CurationRecord, planner: Planner) -> _Stock:
        changes = self._changes()
        return _Stock(
            of=(len(record.rounds), record.start),
            eligible=changes.curation(record).eligible,
            held_back=len(changes.held_back),
            elsewhere=len(changes.certified_rows()),
            entailed=len(changes.entailed.join(changes.curation(record).left, FACT, "anti")),
            expected=len(changes.confirmed) + round(planner.gain),
        )

    def _planner(self, record: CurationRecord, answers: int) -> Planner:
        changes, table = self._changes(), self._candidates.table
        curated, rows = changes.curation(record), rows_in(table, record.changes)
        exposures, certified = np.zeros(len(table)), np.zeros(len(table) + 1, np.bool_)
        exposures[rows[rows >= 0]] = curated.ledger.exposures[rows >= 0]
        certified[rows_in(table, curated.left)] = True
        open_ = self._allowed & self._are_open & ~answered_among(table, changes.verdicts)[0]
        open_[rows[(rows >= 0) & ~curated.eligible]] = False

        mean, shared, own = self._belief.heard().posterior.scores(self._design)
        known = self._candidates.appraisals.known
        prospects = Prospects(
            np.where(known, -mean, mean), shared, own, self._sureness(changes), self._design.slots
        )
        state = exposures, certified[:-1], curated.ledger.debt
        return Planner(prospects, open_, *state, answers, self.claim.budget, self.claim.precision)

    @cached_property
    def _are_open(self) -> BoolArray:
        """Less the changes that are certified or entailed already, or that a dump has undone."""
        changes, table = self._changes(), self._candidates.table
        undone = changes.dump.bars(table).to_numpy()
        taken = pl.concat([changes.certified_rows(), changes.entailed.select(CHANGE)])
        return np.asarray(~undone & (rows_in(taken, table) < 0))

    def _sureness(self, changes: Changes) -> FloatArray:
        """For each candidate, the chance of a yes or a no from this reviewer, by its relation."""
        own = [a for said in changes.said.values() for a in said if a.reviewer == self._reviewer]
        graph, rows = self._belief.model.graph, self._candidates.appraisals
        relations = graph.relations.numbers([answer.fact[1] for answer in own]) + 1
        unsure = np.array([answer.verdict is None for answer in own], float)
        asked, doubts = (
            np.bincount(relations, w, len(graph.relations) + 1) for w in (None, unsure)
        )
        # A relation starts from the least of the others' rates, since doubts come in kinds.
        usual = np.median((doubts / np.maximum(asked, 1))[asked > 0]) if len(own) > 10 else 0
        return np.asarray(1 - ((doubts + 2 * usual) / (asked + 2))[rows.facts[:, 1] + 1])


def spent_on(record: CurationRecord, lines_since: Callable[[int], Sequence[Answer]]) -> int:
    """How many facts have an answer that counts towards its present budget."""
    answers = current(lines_since(record.start))
    return len({answer.fact for answer in answers if answer.context.curation == record.id})


def _stored(changes: pl.DataFrame, planned: Round) -> StoredRound:
    table = changes.with_columns(stake=planned.stakes)
    rows = {change: row for row, change in enumerate(planned.changes.tolist())}
    draws = [rows[change] for change in planned.draws.tolist()]
    return StoredRound(table.cast(ROUND).select(ROUND.names()), draws, planned.bets.tolist())
