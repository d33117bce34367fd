"""An audit: a review of the graph's own facts, which finds errors and tells how many there are."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import chain
from statistics import fmean
from typing import Any, cast

import numpy as np

from kgvet.arrays import find_rows
from kgvet.compute import BoolArray, IntArray
from kgvet.graph.fact import Triple
from kgvet.graph.graph import Graph
from kgvet.graph.schema import Selection
from kgvet.rules.checking import ground
from kgvet.rules.grounding import Grounding
from kgvet.rules.rule import Rule
from kgvet.validation.accuracy import Accuracy
from kgvet.validation.error_search import Search
from kgvet.validation.pool import Pool
from kgvet.validation.reliability import mean_error_rates
from kgvet.validation.review import Question, Review
from kgvet.validation.validator import Estimate, Validator
from kgvet.validation.verdicts import Answer, current, not_undone, settled


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditedFacts(Pool):
    name: str
    """Equal for two audits of the same facts."""
    violations: Sequence[tuple[Grounding, IntArray]] = ()
    """Each accepted constraint that is broken, and the positions of the facts that break it."""

    @classmethod
    def of(
        cls, graph: Graph, relation: int | None, schema: Selection, constraints: Sequence[Rule] = ()
    ) -> AuditedFacts:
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
        name = graph.fingerprint + ("" if relation is None else f" {relation}")
        return cls(graph, facts, name=name, violations=violations)

    def grounding_of(self, position: int) -> Grounding | None:
        return next((grounding for grounding, at in self.violations if position in at), None)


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

    def answer(self, question: Question, verdict: bool | None, **remarks: Any) -> None:
        drawn = cast(Search, self._validator).drawn
        position = self._position(question.fact) if isinstance(question, Question) else -1
        if position not in drawn and self._is_drawing:
            self.ask()  # Another process may have drawn it.
        weight, name = drawn.get(position), cast(AuditedFacts, self._pool).name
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
        """If answers are wrong at the rates y for a false fact and n for a true one, an accuracy a
        shows as y + a (1 - y - n).

        This undoes that (Rogan and Gladen, 1978), with the rates of those who gave the answers.
        """
        name = cast(AuditedFacts, self._pool).name
        cast(Accuracy, validator).weights = {
            position: line.context.weight
            for position, lines in self._lines.items()
            for line in lines
            if line.context.weight and line.context.drawn_from == name
        }
        shown, said = validator.estimate(), not_undone(chain(*self._lines.values()))
        rates = mean_error_rates(current(said), learnt := self._reviewers())
        false_yes, false_no = (max(each, self._settings.reviewer_error) for each in rates)
        if not (error := max(false_yes, false_no)):
            return shown
        # A rate that is learnt is itself known only as well as its few shared facts allow.
        compared = [own.compared for a in said if (own := learnt.get(a.reviewer)) and own.false_yes]
        facts = min(self.size, round(fmean(compared))) if compared else self.size
        shown = shown.widened(2 * math.sqrt(error * (1 - error) / facts))
        return Estimate(
            *(
                None
                if share is None
                else min(max((share - false_yes) / (1 - false_yes - false_no), 0.0), 1.0)
                for share in astuple(shown)
            )
        )
