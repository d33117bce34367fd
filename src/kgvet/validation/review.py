"""The review loop: ask, answer, undo, estimate."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import asdict, dataclass
from itertools import chain, islice
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import polars as pl

from kgvet.compute import BoolArray
from kgvet.errors import KgvetError
from kgvet.graph.fact import Triple
from kgvet.graph.graph import fact_table
from kgvet.rules.rule import Rule
from kgvet.rules.sampling import tickets
from kgvet.settings import ReviewSettings
from kgvet.validation.belief import Belief
from kgvet.validation.pool import Pool
from kgvet.validation.reliability import Reliability, reliability
from kgvet.validation.validator import Believing, Estimate, Validator
from kgvet.validation.verdicts import (
    LISTED,
    Answer,
    Context,
    VerdictLog,
    checked_remarks,
    current,
    default_reviewer,
    not_undone,
    right_values,
    settled,
    undoing,
)

ESTIMATES = pl.Schema(
    {"rule": pl.String}
    | dict.fromkeys(("confidence", "low", "high"), pl.Float64)
    | {"standing": pl.String}
    | dict.fromkeys(("answered", "instances", "new"), pl.Int64)
    | {"group": pl.String}
)
FEWEST_TO_STOP, NARROW = 10, 0.1
_POINTS, _STEPS = 30, 10
"""A history is replayed for this many points, once this many answers are missing from it."""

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
    rule: Rule | None = None
    """The rule whose `paths` these are."""
    concern: str | None = None
    """Why it is asked again, if it is."""
    clashes_with: Triple | None = None
    """The other fact of that conflict, if it is one."""
    details: tuple[tuple[str, str], ...] = ()
    """The heading and the text of what else its source says of it, such as its sentence."""

    @property
    def fact(self) -> Triple:
        return self.subject, self.relation, self.object

    @property
    def witnesses(self) -> tuple[Triple, ...]:
        """The distinct facts of `paths`."""
        return tuple(dict.fromkeys(fact for path in self.paths for fact in path))


class Review:
    """Asks about a pool's facts, and learns from the answers.

    The log is its only state. Every call first catches up with it, so a review that is opened
    later, or beside this one, stands exactly where this one does.
    """

    _marks: Mapping[str, Any] = MappingProxyType({})
    """What this kind of review notes in the `Context` of each answer."""

    def __init__(
        self, pool: Pool, validator: Validator, log: VerdictLog, settings: ReviewSettings
    ) -> None:
        self._pool, self._validator, self._log = pool, validator, log
        self._settings, self._reviewer = settings, settings.reviewer or default_reviewer()
        self._start()

    def for_reviewer(self, reviewer: str) -> Self:
        """The same review for someone else, without gathering the evidence again."""
        other = copy(self)
        other._reviewer, other._validator = reviewer, self._validator.fresh()
        other._start()
        return other

    def _start(self) -> None:
        self._last_line = 0
        self._every_line: list[Answer] = []
        self._reliability: dict[str, Reliability] | None = None
        self._history: dict[int, Estimate] = {}
        self._lines: dict[int, list[Answer]] = {}
        self._verdicts: dict[int, bool | None] = {}
        self._question: Question | None = None

    @property
    def rule(self) -> Rule | None:
        return self._pool.rule

    @property
    def belief(self) -> Belief | None:
        """The model that it reads, with its verdicts. COLT's methods have none."""
        return self._validator.belief() if isinstance(self._validator, Believing) else None

    @property
    def size(self) -> int:
        """How many facts are under review."""
        return len(self._pool.facts)

    @property
    def sampled_from(self) -> int | None:
        """About how many instances the rule has, if the facts are only a uniform sample of them."""
        return self._pool.sampled_from

    @property
    def new(self) -> int:
        """How many of them the graph lacks."""
        return self.size - int(self._pool.known.sum())

    @property
    def answered(self) -> int:
        """How many of them will not be asked again."""
        self._catch_up()
        return len(self._verdicts)

    @property
    def denied(self) -> int:
        """How many of them are false by the verdicts."""
        self._catch_up()
        return sum(true is False for true in self._verdicts.values())

    @property
    def decided(self) -> int:
        """How many of them are true or false by the verdicts."""
        self._catch_up()
        return sum(true is not None for true in self._verdicts.values())

    @property
    def last_line(self) -> int:
        """Any answer that is given from now on has a higher id."""
        self._catch_up()
        return self._last_line

    def ask(self, avoid: Collection[Triple] = ()) -> Question | None:
        """The next question, which stays the same until it is answered. None after the last.

        The facts in `avoid`, such as those that others are looking at, are asked only if need be.
        """
        if repeated := self._repeated(avoid):
            return repeated
        if self.answered == self.size:
            return None
        if self._question is None or self._question.fact in avoid:
            unasked = self._unasked()
            if avoid:
                taken = self._pool.positions(fact_table(avoid))
                if unasked.sum() > unasked[taken := np.unique(taken[taken >= 0])].sum():
                    unasked[taken] = False
            self._question = self._choose(unasked)
        return self._question

    def answer_from(
        self, table: Mapping[Triple, bool | None]
    ) -> Iterator[tuple[Question, bool | None]]:
        """Answer the questions that a table has a verdict for, and yield each with its verdict.

        The reviewer's doubts come first. A fact that the table lacks gets no answer at all.
        """
        listed, allowed = self._pool.positions(fact_table(table)), np.zeros(self.size, np.bool_)
        allowed[listed[listed >= 0]] = True
        doubts = (question for question in self.doubts() if table.get(question.fact) is not None)
        for question in chain(doubts, iter(lambda: self._ask_among(allowed), None)):
            self.answer(question, table[question.fact])
            yield question, table[question.fact]

    def answer(
        self,
        question: Question,
        verdict: bool | None,
        *,
        value: str | None = None,
        note: str | None = None,
        source: str | None = None,
        since: int | None = None,
    ) -> None:
        """Record True, False, or None for unsure, in place of this reviewer's earlier verdict.

        With a no, `value` is the right object: a term, a name or a literal. A `note` and the URL of
        a `source` go into the patch. The answer is on disk when this returns. It takes back
        the reviewer's answers on the fact `since` a `last_line`, so that a retry counts once.
        """
        if not isinstance(question, Question):
            raise KgvetError(f"answer a question that ask() gave, not {question!r}.")
        if verdict not in (True, False, None):
            raise KgvetError(f"an answer is True, False or None, not {verdict!r}.")
        if (position := self._position(question.fact)) < 0:
            raise KgvetError(f"{question.fact} is not one of this review's facts.")
        verdict = None if verdict is None else bool(verdict)
        if value is not None and verdict is not False:
            raise KgvetError("a right value goes with a no.")
        self._catch_up()
        tried = [] if since is None else self._own_since(question.fact, since)
        earlier = [a for a in self._own(self._lines.get(position, ())) if a not in tried][-1:]
        before = next((a.context for a in earlier if a.verdict == verdict), Context(load=-1))
        remarks = checked_remarks(note or before.note, source or before.source)
        remarks["reviewer_error"] = self._settings.reviewer_error
        said = current(self._lines.get(position, ()))[:1]
        is_repeat = self._settings.repeats and any(
            a.reviewer != self._reviewer and a.verdict is not None for a in said
        )
        context = self._log.context(question.fact)._replace(
            **remarks, **({"repeated": True} if is_repeat else self._marks)
        )
        grounding = self._pool.grounding_of(position)
        rule = str(grounding.rule) if grounding else LISTED if self._pool.listed else None
        lines = [Answer(0, question.fact, verdict, self._reviewer, "", rule, None, context)]
        if value is not None:
            right = self._log.right_value(question.fact, str(value))
            context = self._log.context(right)._replace(**remarks, corrects=True)
            lines.append(Answer(0, right, True, self._reviewer, "", None, None, context))
        if before.load != context.load or value or note or source or tried:
            outdated = earlier if value is not None or verdict is not False else []
            self._log.append(undoing(tried + right_values(self._log, tried + outdated)) + lines)

    def undo(self, fact: Triple | None = None, since: int = 0) -> Question | None:
        """Take back this reviewer's last answer, and return its question. None if there is none.

        With a `fact`, it takes back the reviewer's answers on that `since` a `last_line`, so that a
        retry changes nothing.
        """
        self._catch_up()
        own = [a for a in self._own(sorted(chain(*self._lines.values()))) if not a.context.corrects]
        if not (taken := own[-1:] if fact is None else self._own_since(fact, since)):
            return None
        self._log.append(undoing(taken + right_values(self._log, taken)))
        self._catch_up()
        question = self.question(taken[-1].fact)
        if self._position(taken[-1].fact) not in self._verdicts:
            self._question = question
        return question

    def question(self, fact: Triple) -> Question | None:
        """The question about a fact, answered or not. None if the fact is not under review."""
        return self._question_about(at) if (at := self._position(fact)) >= 0 else None

    def own_answer(self, fact: Triple) -> Answer | None:
        """This reviewer's last answer on a fact, unless it was undone."""
        self._catch_up()
        return next(reversed(self._own(self._lines.get(self._position(fact), ()))), None)

    def verdicts(self) -> dict[Triple, bool | None]:
        """What the answers come to, for each fact that has some; the latest last."""
        self._catch_up()
        lines = self._lines
        return {lines[at][0].fact: true for at, true in self._verdicts.items() if at in lines}

    def doubted(self) -> list[Triple]:
        """The facts that this reviewer answered with unsure."""
        self._catch_up()
        last = (self._own(lines)[-1:] for lines in self._lines.values())
        return [own[0].fact for own in last if own and own[0].verdict is None]

    def doubts(self) -> list[Question]:
        """The questions about `doubted`, to be answered again."""
        return [self._question_about(self._position(fact)) for fact in self.doubted()]

    def estimate(self) -> Estimate:
        """The rule's true confidence; for a list of facts, the share that is true."""
        self._catch_up()
        return self._estimate_by(self._validator)

    def history(self) -> dict[int, Estimate]:
        """The estimate after each number of answers, up to now. Earlier runs are thinned."""
        answered = self.answered
        if answered - max(self._history, default=-_STEPS) >= _STEPS:
            replay, stride = self._validator.fresh(), 1 + answered // _POINTS
            self._history = {0: self._estimate_by(replay)}
            for count, verdict in enumerate(self._verdicts.items(), start=1):
                _teach(replay, *verdict)
                if count % stride == 0:
                    self._history[count] = self._estimate_by(replay)
        self._history[answered] = self.estimate()
        return dict(self._history)

    def probability(self, fact: Triple) -> float | None:
        """What `predictions()` gives one fact. None if it is not under review."""
        self._catch_up()
        if (position := self._position(fact)) < 0:
            return None
        verdict = self._verdicts.get(position)
        return self._validator.probability(position) if verdict is None else float(verdict)

    def estimates(self) -> pl.DataFrame:
        """A row for each rule under review, in the order given. `ESTIMATES` has the columns."""
        text = self.rule and str(self.rule)
        counts = {"answered": self.answered, "instances": self.size, "new": self.new}
        row = {"rule": text, "group": text} | asdict(self.estimate()) | counts
        return pl.DataFrame([row], ESTIMATES).with_columns(standing=standing_of(self._settings))

    def reason_to_stop(self) -> str | None:
        """Why more answers would add little, if that is so."""
        if self.answered == self.size:
            return "every fact has an answer."
        estimate, settings = self.estimate(), self._settings
        if estimate.low is None or estimate.high is None or self.decided < FEWEST_TO_STOP:
            return None
        if self.rule and estimate.low >= settings.good_above:
            return f"the rule is right at least {settings.good_above:.0%} of the time."
        if self.rule and estimate.high <= settings.bad_below:
            return f"the rule is right at most {settings.bad_below:.0%} of the time."
        if estimate.high - estimate.low <= NARROW:
            return f"the interval is under {100 * NARROW:.0f} points wide."
        return None

    def predictions(self) -> pl.DataFrame:
        """Columns subject, relation, object, known, probability (of being true) and verdict."""
        self._catch_up()
        verdicts = np.full(self.size, np.nan)
        verdicts[list(self._verdicts)] = np.array(list(self._verdicts.values()), float)
        return self._pool.graph.decode(self._pool.facts).with_columns(
            known=self._pool.known,
            probability=np.where(np.isnan(verdicts), self._validator.probabilities(), verdicts),
            verdict=pl.Series(verdicts, nan_to_null=True).cast(pl.Boolean),
        )

    def _repeated(self, avoid: Collection[Triple]) -> Question | None:
        """A fact that another reviewer has settled, if this one is behind with those.

        It is drawn by chance, and looks like any other question.
        """
        if not (share := self._settings.repeats):
            return None
        self._catch_up()
        own = repeated = 0
        others = []
        for position, lines in self._lines.items():
            said = current(lines)
            if self._reviewer in (reviewers := [answer.reviewer for answer in said]):
                own, repeated = own + 1, repeated + (reviewers[0] != self._reviewer)
            elif any(answer.verdict is not None and answer.fact not in avoid for answer in said):
                others.append(position)
        if not others or repeated + 1 > share * (own + 1) + 1e-9:
            return None
        drawn = tickets(self._pool.facts[others], self._settings.seed).argmin()
        return self._question_about(others[drawn])

    def _reviewers(self) -> dict[str, Reliability]:
        """From the answers on all facts, and not only on this review's."""
        self._catch_up()
        if self._reliability is None:
            self._reliability = reliability(current(self._every_line))
        return self._reliability

    def _unasked(self) -> BoolArray:
        self._catch_up()
        unasked = np.ones(self.size, np.bool_)
        unasked[list(self._verdicts)] = False
        return unasked

    def _choose(self, among: BoolArray) -> Question:
        rng = np.random.default_rng([self._settings.seed, len(self._verdicts)])
        return self._question_about(self._validator.choose(among, rng))

    def _ask_among(self, allowed: BoolArray) -> Question | None:
        among = allowed & self._unasked()
        return self._choose(among) if among.any() else None

    def _position(self, fact: Triple) -> int:
        return int(self._pool.positions(fact_table([fact]))[0])

    def _own(self, lines: Iterable[Answer]) -> list[Answer]:
        return [answer for answer in not_undone(lines) if answer.reviewer == self._reviewer]

    def _own_since(self, fact: Triple, line: int) -> list[Answer]:
        own = self._own(self._log.since(line))
        return [answer for answer in own if answer.fact == fact and not answer.context.corrects]

    def _catch_up(self) -> None:
        if not (lines := self._log.since(self._last_line)):
            return
        self._last_line, self._reliability = lines[-1].id, None
        self._every_line += lines
        positions = self._pool.positions(fact_table(line.fact for line in lines))
        seen, relearn = len(self._verdicts), False
        for line, position in zip(lines, positions.tolist(), strict=True):
            if position < 0:
                continue
            self._question = None
            self._lines.setdefault(position, []).append(line)
            if position in self._verdicts:
                relearn, before = True, list(self._verdicts).index(position)
                self._history = {count: e for count, e in self._history.items() if count <= before}
            if verdicts := self._settle(current(self._lines[position])):
                self._verdicts[position] = verdicts[line.fact]
            else:
                self._verdicts.pop(position, None)
        if relearn:
            self._validator.reset()
        for position, true in islice(self._verdicts.items(), 0 if relearn else seen, None):
            _teach(self._validator, position, true)

    def _estimate_by(self, validator: Validator) -> Estimate:
        share = validator.estimate()
        if self.sampled_from and (mean := share.confidence) is not None:
            share = share.widened(2 * math.sqrt(mean * (1 - mean) / self.size) + 3 / self.size)
        return share.complement() if self.rule and self.rule.negative else share

    def _settle(self, answers: list[Answer]) -> dict[Triple, bool | None]:
        """Another reviewer's doubt leaves the question open for this one."""
        return settled(a for a in answers if a.verdict is not None or a.reviewer == self._reviewer)

    def _question_about(self, position: int) -> Question:
        graph, fact = self._pool.graph, self._pool.facts[position]
        grounding = self._pool.grounding_of(position)
        ((start, end),) = graph.spans(fact[:1], 2 * fact[1:2])
        triple, known = graph.triple(fact), bool(self._pool.known[position])
        return Question(
            *triple,
            known=known,
            paths=tuple(grounding.witnesses(fact, _PATHS_SHOWN) if grounding else ()),
            objects=tuple(graph.entities.terms(graph.index.target[start:end][:_OBJECTS_SHOWN])),
            object_count=int(end - start),
            rule=grounding.rule if grounding else None,
            details=graph.provenance.of(triple) if graph.provenance and known else (),
        )


def _teach(validator: Validator, position: int, true: bool | None) -> None:
    if true is None:
        validator.pass_over(position)
    else:
        validator.observe(position, true)


def standing_of(settings: ReviewSettings) -> pl.Expr:
    """A rule is settled as "good" or "bad" once its interval shows it, and "open" until then."""
    good = pl.when(pl.col("low") >= settings.good_above).then(pl.lit("good"))
    return (
        good.when(pl.col("high") <= settings.bad_below)
        .then(pl.lit("bad"))
        .otherwise(pl.lit("open"))
    )
