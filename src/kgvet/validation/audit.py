"""An audit: every question looks for an error, and the drawn ones also tell how many there are."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import chain
from typing import cast

import numpy as np

from kgvet.arrays import find_rows
from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.fact import Triple
from kgvet.graph.graph import Graph
from kgvet.graph.schema import Selection
from kgvet.model.design import Design
from kgvet.rules.checking import ground
from kgvet.rules.grounding import Grounding
from kgvet.rules.rule import Rule
from kgvet.validation.accuracy import Accuracy
from kgvet.validation.belief import Belief
from kgvet.validation.review import Question, Review
from kgvet.validation.task import Task
from kgvet.validation.validator import Estimate, Validator
from kgvet.validation.verdicts import Answer, current, settled, standing

_SUSPECTS, _OTHERS = 10_000, 20_000
"""Of a larger graph, the draws keep to the facts that the prior trusts least and a uniform sample
of the others."""

_FOR_THE_BEST, _EVEN = 0.52, 0.4
"""The share of the questions that go to the most promising fact; and that of a draw's chances which
is spread evenly. The rest goes by each fact's chance of error."""

_CURIOSITY = 1.3
"""A fact's promise is its log odds of error plus so many standard deviations, since an error among
facts of which little is known leads to more."""

_WORTH_ASKING, _DRAW_EVERY = 0.4, 4
"""A constraint's violations go first while this share of them proves wrong, but for some draws."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditedFacts(Task):
    name: str
    """Equal for two audits of the same facts."""
    violations: Sequence[tuple[Grounding, IntArray]] = ()
    """Each accepted constraint that is broken, and the positions of the facts that break it."""

    @classmethod
    def of(
        cls, graph: Graph, relation: int | None, schema: Selection, constraints: Sequence[Rule] = ()
    ) -> "AuditedFacts":
        """One relation's facts, or all that are not of the `schema`."""
        if relation is not None:
            facts = graph.facts_of(relation)
        else:
            facts = graph.facts[~schema.covers(graph.facts)] if schema else graph.facts
        facts, violations = facts[np.argsort(facts[:, 0], kind="stable")], []
        for rule in constraints:
            head = graph.relations.numbers([rule.head.relation])[0]
            if rule.negative and head >= 0 and relation in (None, head):
                at = find_rows(facts, (grounding := ground(rule, graph)).known_instances())
                violations += [(grounding, at[at >= 0])] * bool((at >= 0).any())
        return cls(graph, facts, name=audit_name(graph, relation), violations=violations)

    def grounding_of(self, position: int) -> Grounding | None:
        return next((grounding for grounding, at in self.violations if position in at), None)


def audit_name(graph: Graph, relation: int | None) -> str:
    return graph.fingerprint + ("" if relation is None else f" {relation}")


class Audit(Review):
    """A review of the graph's own facts. Its estimate is the same for every reviewer.

    Each draw's weight is kept with its answer, since its chance depended on the model of the time.
    """

    _is_drawing = True

    def ask(self, avoid: Collection[Triple] = ()) -> Question | None:
        """First come the facts that only other reviewers were unsure of."""
        self._catch_up()
        doubted = (at for at, verdict in self._verdicts.items() if verdict is None)
        for position in doubted:
            said = current(self._lines[position])
            if all(answer.verdict is None and answer.reviewer != self._reviewer for answer in said):
                question = self._question_about(position)
                if question.fact not in avoid:
                    return question
        return super().ask(avoid)

    def answer(self, question: Question, verdict: bool | None, **remarks: str | None) -> None:
        drawn = cast(Search, self._validator).drawn
        position = self._position(question.fact) if isinstance(question, Question) else -1
        if position not in drawn and self._is_drawing:
            self.ask()  # Another process may have drawn it.
        weight, name = drawn.get(position), cast(AuditedFacts, self._task).name
        self._marks = {"weight": weight, "drawn_from": name} if weight else {}
        super().answer(question, verdict, **remarks)

    def answer_from(
        self, table: Mapping[Triple, bool | None]
    ) -> Iterator[tuple[Question, bool | None]]:
        """The draws end at the first fact that the table lacks, since they may not skip it."""
        try:
            yield from super().answer_from(table)
        finally:
            self._is_drawing = True

    def _ask_among(self, allowed: BoolArray) -> Question | None:
        unasked, search = self._unasked(), cast(Search, self._validator)
        if not (among := allowed & unasked).any():
            return None
        if self._is_drawing:
            if allowed[position := self._position((question := self._choose(unasked)).fact)]:
                return question
            self._is_drawing = not search.drawn.pop(position, None)
        return self._question_about(search.likeliest_error(among))

    def _settle(self, answers: list[Answer]) -> dict[Triple, bool | None]:
        """Anyone's doubt lets the draws go on past the fact."""
        return settled(answers)

    def _estimate_by(self, validator: Validator) -> Estimate:
        """If a share e of the answers is wrong, an accuracy a shows as e + a (1 - 2e).

        This undoes that (Rogan and Gladen, 1978), with the e that the answers were given under.
        """
        name = cast(AuditedFacts, self._task).name
        cast(Accuracy, validator).weights = {
            position: line.context.weight
            for position, lines in self._lines.items()
            for line in lines
            if line.context.weight and line.context.drawn_from == name
        }
        shown, said = validator.estimate(), standing(chain(*self._lines.values()))
        stated = [answer.context.reviewer_error for answer in said if answer.verdict is not None]
        if not (error := self._settings.reviewer_error or sum(stated) / max(len(stated), 1)):
            return shown
        shown = shown.widened(2 * math.sqrt(error * (1 - error) / self.size))
        return Estimate(
            *(
                None if share is None else min(max((share - error) / (1 - 2 * error), 0.0), 1.0)
                for share in astuple(shown)
            )
        )


class Search(Accuracy):
    """Follows up on the errors found, and draws facts with chances that grow with their doubt."""

    def __init__(self, task: AuditedFacts, belief: Belief, seed: int) -> None:
        super().__init__(task, lambda: belief)
        self._violations = [at for _, at in task.violations]
        self.drawn: dict[int, float | None] = {}
        """The weight of each fact that was chosen, or None if it was not by chance."""
        self._pool, self._counts = _pool(task, belief, seed)
        self._design = Design.of(belief.model.appraise(task.graph, task.facts[self._pool]))

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        """Draws take turns with the most promising facts in a fixed pattern, and come first."""
        turn, free = len(self._truths), unasked[self._pool]
        wrong, promise = self._doubts()
        position = self._violation(unasked, promise) if turn % _DRAW_EVERY else None
        if position is None and (
            not free.any() or ((turn + 1) * _FOR_THE_BEST % 1 < _FOR_THE_BEST and turn)
        ):
            position = self._best(unasked, promise)
        if position is not None:
            self.drawn[position] = None
            return position
        counts = self._counts * free
        aimed = counts * wrong
        chances = _EVEN * counts / counts.sum() + (1 - _EVEN) * aimed / aimed.sum()
        at = rng.choice(len(chances), p=chances)
        self.drawn[int(self._pool[at])] = float(counts[at] / counts.sum() / chances[at])
        return int(self._pool[at])

    def likeliest_error(self, among: BoolArray) -> int:
        """A question that is no draw."""
        position = self._violation(among, promise := self._doubts()[1])
        position = self._best(among, promise) if position is None else position
        self.drawn[position] = None
        return position

    def _best(self, among: BoolArray, promise: FloatArray) -> int:
        free = among[self._pool]
        return int(
            self._pool[np.where(free, promise, -np.inf).argmax()] if free.any() else among.argmax()
        )

    def _doubts(self) -> tuple[FloatArray, FloatArray]:
        """For each fact of the pool, its chance of being wrong, and its promise."""
        scores = self.belief().heard().posterior.scores(self._design)
        wrong = (1 - scores.probabilities().astype(np.float64)).clip(1e-6)
        return wrong, _CURIOSITY * np.sqrt(scores.shared + scores.own) - scores.mean

    def _violation(self, unasked: BoolArray, promise: FloatArray) -> int | None:
        """The most promising one, of the constraint whose violations prove wrong most often."""
        answered, erred = np.array([*self._truths], int), ~np.array([*self._truths.values()], bool)
        best, most = None, _WORTH_ASKING
        for positions in self._violations:
            own = np.isin(answered, positions)
            share = (erred[own].sum() + 1.5) / (own.sum() + 2) + (not own.any())
            if share > most and unasked[positions].any():
                best, most = positions[unasked[positions]], share
        if best is None:
            return None
        at = np.searchsorted(self._pool[:-1], best)
        return int(best[np.where(self._pool[at] == best, promise[at], -np.inf).argmax()])


def _pool(task: Task, belief: Belief, seed: int) -> tuple[IntArray, FloatArray]:
    """The positions of the facts to draw from, ascending, and how many facts each stands for."""
    counts: FloatArray = np.ones(len(task.facts), np.float32)
    if len(counts) > _SUSPECTS + _OTHERS:
        rows = belief.model.appraisals(task.facts[:, 1])
        studied = np.flatnonzero((at := rows.positions(task.facts)) >= 0)
        suspects = studied[np.argsort(rows.log_odds[at[studied]], kind="stable")[:_SUSPECTS]]
        share = _OTHERS / (len(counts) - len(suspects))
        counts = (np.random.default_rng(seed).random(len(counts), np.float32) < share) / np.float32(
            share
        )
        counts[suspects] = 1
    return (pool := np.flatnonzero(counts)), counts[pool].astype(np.float64)
