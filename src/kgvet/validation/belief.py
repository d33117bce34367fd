"""The one probability of each fact: the model, given the verdicts in the log."""

import threading
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, FloatArray
from kgvet.graph.fact import Triple
from kgvet.graph.graph import fact_table
from kgvet.model.appraisals import Appraisals
from kgvet.model.design import Design
from kgvet.model.fact_model import FactModel
from kgvet.model.posterior import Posterior
from kgvet.validation.pool import Pool
from kgvet.validation.reliability import chance_of_error, reliability
from kgvet.validation.verdicts import LISTED, Answer, VerdictLog, current, settled

_BATCH = 1 << 16


@dataclass(frozen=True, eq=False)
class Heard:
    """The facts with a yes or a no, sorted by their terms, so that no order of answers counts."""

    facts: pl.DataFrame
    rows: Appraisals
    listing: FloatArray
    """As `Pool.listing`, or zeros for a fact that was not asked from a list."""
    truths: BoolArray
    flips: FloatArray
    """Each verdict's chance of being wrong."""

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(Design.of(self.rows, self.listing), self.truths, self.flips)

    def only(self, which: BoolArray) -> Heard:
        if which.all():
            return self
        arrays = self.rows[which], self.listing[which], self.truths[which], self.flips[which]
        return Heard(self.facts.filter(which), *arrays)

    def beside(self, pool: Pool) -> Heard:
        """With all that the pool knows of its list. It is the same if none was asked from there."""
        if not pool.listed:
            return self
        at, listing = pool.positions(self.facts), self.listing.copy()
        asked = (at >= 0) & (listing[:, 0] > 0)
        listing[asked] = pool.listing[at[asked]]
        return replace(self, listing=listing) if asked.any() else self

    def probabilities(self, rows: Appraisals, listing: FloatArray | None = None) -> FloatArray:
        found: list[FloatArray] = [np.zeros(0)]
        for batch in _batches(len(rows)):
            design = Design.of(rows[batch], None if listing is None else listing[batch])
            found.append(self.posterior.scores(design).probabilities())
        return np.concatenate(found)


class Belief:
    """Each call first catches up with the log. Threads may share it."""

    def __init__(self, model: FactModel, log: VerdictLog) -> None:
        self.model, self.log, self._lock = model, log, threading.Lock()
        self._lines: list[Answer] = []
        self._rows: dict[Triple, int] = {}
        self._appraised: Appraisals | None = None
        """Has those rows, for the facts that were ever answered."""
        self._heard: Heard | None = None

    def heard(self) -> Heard:
        with self._lock:
            self._catch_up()
            self._heard = self._heard or self._hear()
            return self._heard

    def answers(self) -> list[Answer]:
        """Each reviewer's present answer on each fact."""
        with self._lock:
            self._catch_up()
            return current(self._lines)

    def of_table(self, table: pl.DataFrame) -> FloatArray:
        """The model's probability for each of any facts."""
        return self.of(self.model.appraise_table(table))

    def of_pool(self, pool: Pool, which: slice = slice(None)) -> FloatArray:
        """Once a list has answers, that a fact is on it counts as evidence."""
        heard, facts = (plain := self.heard()).beside(pool), pool.facts[which]
        found: list[FloatArray] = [np.zeros(0)]
        for batch in _batches(len(facts)):
            listing = None if heard is plain else pool.listing[which][batch]
            found.append(
                heard.probabilities(self.model.appraise(pool.graph, facts[batch]), listing)
            )
        return np.concatenate(found)

    def of(self, rows: Appraisals) -> FloatArray:
        return self.heard().probabilities(rows)

    def _catch_up(self) -> None:
        if news := self.log.since(self._lines[-1].id if self._lines else 0):
            self._lines, self._heard = self._lines + news, None

    def _hear(self) -> Heard:
        """A right value is left out: it was given because it is true, and so teaches nothing."""
        said = settled(every := current(self._lines))
        answers = [a for a in every if a.verdict is not None and a.verdict == said[a.fact]]
        answers = [answer for answer in answers if not answer.context.corrects]
        verdicts = sorted({(answer.fact, answer.verdict) for answer in answers})
        if self._appraised is None:
            self._appraised = self.model.appraise_table(fact_table([]))
        if news := [fact for fact, _ in verdicts if fact not in self._rows]:
            appraised = self.model.appraise_table(fact_table(news))
            self._appraised = Appraisals.joined([self._appraised, appraised])
            self._rows |= {fact: row for row, fact in enumerate(news, len(self._rows))}
        learnt, on_fact = reliability(every), defaultdict[Triple, list[Answer]](list)
        for answer in every:
            on_fact[answer.fact].append(answer)
        flips = [min(chance_of_error(on_fact[fact], bool(t), learnt), 0.5) for fact, t in verdicts]
        on_a_list = {answer.fact for answer in answers if answer.rule == LISTED}
        facts = [fact for fact, _ in verdicts]
        return Heard(
            fact_table(facts),
            self._appraised[np.array([self._rows[fact] for fact in facts], np.int64)],
            np.outer([fact in on_a_list for fact in facts], [1.0, 0, 0]),
            np.array([true for _, true in verdicts], np.bool_),
            np.array(flips),
        )


def _batches(size: int) -> list[slice]:
    return [slice(at, at + _BATCH) for at in range(0, size, _BATCH)]
