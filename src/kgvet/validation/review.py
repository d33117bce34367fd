"""The review loop: ask, answer, undo, estimate."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.graph import Triple, fact_table
from kgvet.rules.rule import Rule
from kgvet.validation.task import Task
from kgvet.validation.validator import Estimate, Validator
from kgvet.validation.verdicts import Answer, VerdictLog, current, settled, standing

_PATHS_SHOWN, _OBJECTS_SHOWN = 5, 20


@dataclass(frozen=True)
class Question:
    """Is this fact true?"""

    subject: str
    relation: str
    object: str
    known: bool = False
    """Whether the graph holds the fact."""
    paths: tuple[tuple[Triple, ...], ...] = ()
    """Up to five ways in which the rule's body yields the fact, each as the body's facts."""
    objects: tuple[str, ...] = ()
    """Up to twenty objects that the graph already gives this subject and relation."""
    object_count: int = 0
    """How many such objects there are."""

    @property
    def fact(self) -> Triple:
        return self.subject, self.relation, self.object

    @property
    def witnesses(self) -> tuple[Triple, ...]:
        """The distinct facts of `paths`."""
        return tuple(dict.fromkeys(fact for path in self.paths for fact in path))


class Review:
    """Asks about a task's facts, and learns from the answers.

    The log is its only state. Every call first catches up with it, so a review that is opened
    later, or beside this one, stands exactly where this one does.
    """

    def __init__(
        self, task: Task, validator: Validator, log: VerdictLog, reviewer: str, seed: int
    ) -> None:
        self._task, self._validator, self._log = task, validator, log
        self._reviewer, self._seed = reviewer, seed
        self._last_line = 0
        self._lines: dict[int, list[Answer]] = {}
        self._verdicts: dict[int, bool | None] = {}
        self._question: Question | None = None

    @property
    def rule(self) -> Rule | None:
        return self._task.rule

    @property
    def size(self) -> int:
        """How many facts are under review."""
        return len(self._task.facts)

    @property
    def new(self) -> int:
        """How many of them the graph lacks."""
        return self.size - int(self._task.known.sum())

    @property
    def answered(self) -> int:
        """How many of them will not be asked again."""
        self._catch_up()
        return len(self._verdicts)

    def ask(self) -> Question | None:
        """The next question, which stays the same until it is answered. None after the last."""
        if self.answered == self.size:
            return None
        if self._question is None:
            unasked = np.ones(self.size, np.bool_)
            unasked[list(self._verdicts)] = False
            rng = np.random.default_rng([self._seed, len(self._verdicts)])
            self._question = self._question_about(self._validator.choose(unasked, rng))
        return self._question

    def answer(self, question: Question, verdict: bool | None) -> None:
        """Record True, False, or None for unsure, in place of this reviewer's earlier verdict.

        The answer is on disk when this returns.
        """
        if not isinstance(question, Question):
            raise KgvetError(f"answer a question that ask() gave, not {question!r}.")
        if verdict not in (True, False, None):
            raise KgvetError(f"an answer is True, False or None, not {verdict!r}.")
        if (position := self._position(question.fact)) < 0:
            raise KgvetError(f"{question.fact} is not one of this review's facts.")
        verdict = None if verdict is None else bool(verdict)
        self._catch_up()
        earlier = self._own(self._lines.get(position, ()))
        if not earlier or earlier[-1].verdict != verdict:
            rule = str(self.rule) if self.rule else None
            self._log.record(question.fact, verdict, self._reviewer, rule)

    def undo(self) -> Question | None:
        """Take back this reviewer's last answer, and return its question. None if there is none."""
        self._catch_up()
        if not (own := self._own(sorted(chain(*self._lines.values())))):
            return None
        self._log.undo(own[-1])
        self._catch_up()
        position = self._position(own[-1].fact)
        question = self._question_about(position)
        if position not in self._verdicts:
            self._question = question
        return question

    def doubts(self) -> list[Question]:
        """The questions that this reviewer answered with unsure, to be answered again."""
        self._catch_up()
        last = {at: self._own(lines)[-1:] for at, lines in self._lines.items()}
        return [
            self._question_about(at) for at, own in last.items() if own and own[0].verdict is None
        ]

    def estimate(self) -> Estimate:
        """The rule's true confidence; for a list of facts, the share that is true."""
        self._catch_up()
        share = self._validator.estimate()
        return share.complement() if self.rule and self.rule.negative else share

    def predictions(self) -> pl.DataFrame:
        """Columns subject, relation, object, known, probability (of being true) and verdict."""
        self._catch_up()
        verdicts = np.full(self.size, np.nan)
        verdicts[list(self._verdicts)] = np.array(list(self._verdicts.values()), float)
        return self._task.graph.decode(self._task.facts).with_columns(
            known=self._task.known,
            probability=np.where(np.isnan(verdicts), self._validator.probabilities(), verdicts),
            verdict=pl.Series(verdicts, nan_to_null=True).cast(pl.Boolean),
        )

    def _position(self, fact: Triple) -> int:
        return int(self._task.positions(fact_table([fact]))[0])

    def _own(self, lines: Iterable[Answer]) -> list[Answer]:
        return [answer for answer in standing(lines) if answer.reviewer == self._reviewer]

    def _catch_up(self) -> None:
        if not (lines := self._log.since(self._last_line)):
            return
        self._last_line = lines[-1].id
        positions = self._task.positions(fact_table(line.fact for line in lines))
        seen, relearn = len(self._verdicts), False
        for line, position in zip(lines, positions.tolist(), strict=True):
            if position < 0:
                continue
            self._question = None
            self._lines.setdefault(position, []).append(line)
            relearn |= position in self._verdicts
            # Another reviewer's doubt leaves the question open for this one.
            heeded = [
                answer
                for answer in current(self._lines[position])
                if answer.verdict is not None or answer.reviewer == self._reviewer
            ]
            if heeded:
                self._verdicts[position] = settled(heeded)[line.fact]
            else:
                self._verdicts.pop(position, None)
        if relearn:
            self._validator.reset()
        for position, true in islice(self._verdicts.items(), 0 if relearn else seen, None):
            if true is not None:
                self._validator.observe(position, true)

    def _question_about(self, position: int) -> Question:
        graph, grounding, fact = self._task.graph, self._task.grounding, self._task.facts[position]
        ((start, end),) = graph.spans(fact[:1], 2 * fact[1:2])
        return Question(
            *graph.triple(fact),
            known=bool(self._task.known[position]),
            paths=tuple(grounding.witnesses(fact, _PATHS_SHOWN) if grounding else ()),
            objects=tuple(graph.entities.terms(graph.index.target[start:end][:_OBJECTS_SHOWN])),
            object_count=int(end - start),
        )
