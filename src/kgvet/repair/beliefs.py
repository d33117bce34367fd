"""What the graph, its rules and the verdicts so far say of facts that nobody was asked about."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from kgvet.embedding.vectors import Vectors
from kgvet.errors import KgvetError, NothingToReviewError
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import Graph, fact_table
from kgvet.mining.table import AT_STAKE, SCHEMA
from kgvet.progress import Report
from kgvet.repair.suspects import contradicted, suspects
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.settings import ReviewSettings
from kgvet.validation.audit import Audit, AuditValidator, UniformDraws
from kgvet.validation.certificate import COLUMNS, Certificate
from kgvet.validation.certification import Certification
from kgvet.validation.evidence.shared import SharedValidator
from kgvet.validation.evidence.suspicion import Suspicion
from kgvet.validation.methods import make_validator
from kgvet.validation.review import Review
from kgvet.validation.rule_set import MAX_RULES, RuleSet
from kgvet.validation.shared_review import SharedReview
from kgvet.validation.task import Task
from kgvet.validation.validator import Estimate
from kgvet.validation.verdicts import VerdictLog, standing

_WORTH_LOOKING_UP = 50
"""Fewer rules are counted more quickly than all stored ones might be, after a load."""


@dataclass(frozen=True, eq=False)
class Proposers:
    """The reviews that last proposed changes, kept while the project stays at one `revision`."""

    revision: object = None
    reviews: dict[bool, Review] = field(default_factory=dict)
    """By whether they propose removals."""
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Opens the reviews that hold those beliefs."""

    graph: Graph
    embedding: Callable[[], Vectors | None]
    """Called only when it is needed, since that may import PyTorch."""
    stored: Callable[[], pl.DataFrame]
    """The project's rules that are not off. They may have to be counted on a new graph first."""
    log: VerdictLog
    settings: ReviewSettings
    report: Report
    proposers: Proposers

    def of_task(self, task: Task) -> Review:
        validator = make_validator(task, self.embedding(), self.settings)
        return Review(task, validator, self.log, self.settings)

    def certification(
        self, certificate: Certificate, count_left: Callable[[], int]
    ) -> Certification:
        def predict(facts: pl.DataFrame) -> pl.DataFrame:
            return self.of_task(Task.of_facts(self.graph, facts)).predictions()

        return Certification(certificate, self.graph, self.log, self.settings, predict, count_left)

    def of_rules(self, rules: Sequence[Rule], *more: Triple) -> SharedReview:
        """Every answered fact counts, sampled or not; and so do `more`."""
        if self.settings.method != "evidence":
            raise KgvetError(f"the method {self.settings.method} takes one rule. Use evidence.")
        wanted = fact_table({*more, *(line.fact for line in self.log.since(0))})
        stored = self.stored() if len(rules) >= _WORTH_LOOKING_UP else SCHEMA.to_frame()
        task = RuleSet.of(rules, self.graph, stored, wanted, self.settings.seed)
        validator = SharedValidator(task, self.embedding(), self.settings, self.report)
        return SharedReview(task, validator, self.log, self.settings)

    def audit(self, relation: int | None = None) -> Audit:
        task = Task.of_graph(self.graph, relation)
        scores, at = np.zeros(len(task.facts)), task.positions(self._suspects)
        scores[at[at >= 0]] = self._suspects["score"].to_numpy()[at >= 0]
        suspicion = Suspicion(task, scores, self.embedding(), self.settings, self.report)
        validator = AuditValidator(suspicion, len(task.facts), self.settings.seed)
        return Audit(task, validator, self.log, self.settings)

    def accuracy(self) -> Estimate:
        """That of an audit, which needs no search for errors."""
        task = Task.of_graph(self.graph, None)
        draws = UniformDraws(len(task.facts), self.settings.seed)
        return Audit(task, draws, self.log, self.settings).estimate()

    def changes(
        self, at_least: float, *, removals: bool, review: Review | None = None
    ) -> pl.DataFrame:
        """The unanswered facts that should go, or come, with this probability or more.

        Columns: the fact, its `probability` of being true, and a `rule` if one speaks of it. An
        open `review` is used if it is the one that this would open.
        """
        with self.proposers.lock:
            ready = [review, self.proposers.reviews.get(removals)]
            found = (self._removals if removals else self._additions)(at_least, ready)
        answered = fact_table(answer.fact for answer in standing(self.log.since(0)))
        return found.join(answered, FACT, "anti").select(*FACT, "probability", "rule")

    def _removals(self, at_least: float, ready: list[Review | None]) -> pl.DataFrame:
        fitting = (each for each in ready if isinstance(each, Audit) and each.covers(self.graph))
        if (audit := next(fitting, None)) is None:
            audit = self.proposers.reviews[True] = self.audit()
        return audit.unlikely(1 - at_least).join(self._suspects, FACT, "left")

    def _additions(self, at_least: float, ready: list[Review | None]) -> pl.DataFrame:
        rules = self.with_asked(reviewable(self.stored()))
        shared = (each for each in ready if isinstance(each, SharedReview))
        review = next((each for each in shared if each.covers(self.graph, rules)), None)
        if review is None:
            try:
                review = self.proposers.reviews[False] = self.of_rules(rules)
            except NothingToReviewError:
                return COLUMNS.to_frame()
        found = review.likely(at_least)
        return found.join(contradicted(self.graph, self.stored(), found), FACT, "anti")

    @cached_property
    def _suspects(self) -> pl.DataFrame:
        return suspects(self.graph, self.stored())

    def with_asked(self, rules: Sequence[Rule]) -> list[Rule]:
        """These rules and the stored ones that have answers, as many as a review takes."""
        answered = {a.rule for a in standing(self.log.since(0)) if a.verdict is not None}
        texts = self.stored().filter(pl.col("rule").is_in(answered - {*map(str, rules), None}))
        asked = [parse_rule(text) for text in texts["rule"][: MAX_RULES // 2]]
        return [*rules[: MAX_RULES - len(asked)], *asked]


def reviewable(stored: pl.DataFrame) -> list[Rule]:
    """All stored rules; or if a review cannot take all, the best that would change the graph."""
    if len(stored) > MAX_RULES:
        stored = stored.sort(AT_STAKE == 0, maintain_order=True).head(MAX_RULES)
    return [parse_rule(text) for text in stored["rule"]]
