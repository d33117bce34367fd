"""The questions that let held-back changes into the patch, or keep them out for good."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from kgvet.compute import BoolArray
from kgvet.graph.fact import Triple
from kgvet.graph.graph import Graph, fact_table
from kgvet.settings import ReviewSettings
from kgvet.validation.belief import Belief
from kgvet.validation.pool import Pool
from kgvet.validation.review import Question, Review
from kgvet.validation.validator import Believing
from kgvet.validation.verdicts import VerdictLog

Concerns = Mapping[Triple, tuple[str, Triple | None]]
"""For each fact to ask about next: what is the matter, and any fact that it clashes with."""


class Resolution(Review):
    """Asks again, whatever was answered before. It sees only the answers given since it opened."""

    def __init__(
        self,
        concerns: Callable[[], Concerns],
        graph: Graph,
        log: VerdictLog,
        belief: Callable[[], Belief],
        settings: ReviewSettings,
    ) -> None:
        self._concerns, self._marks = concerns, {"rechecked": True}
        facts = (each for fact, (_, other) in concerns().items() for each in (fact, other) if each)
        table = fact_table(facts)
        pool = Pool.of_facts(graph, table) if len(table) else Pool(graph, graph.facts[:0])
        super().__init__(pool, Believing(pool, belief), log, settings)

    def ask(self, avoid: Collection[Triple] = ()) -> Question | None:
        self._catch_up()
        waiting = [
            (fact in avoid, at, position)
            for at, fact in enumerate(self._concerns() if self.size else ())
            if (position := self._position(fact)) >= 0 and position not in self._verdicts
        ]
        return self._question_about(min(waiting)[2]) if waiting else None

    def answer(self, question: Question, verdict: bool | None, **remarks: Any) -> None:
        """Unsure only passes on: the earlier verdict stands, and the matter stays open."""
        if verdict is None and (position := self._position(question.fact)) >= 0:
            self._verdicts[position] = None
        else:
            super().answer(question, verdict, **remarks)

    def probability(self, fact: Triple) -> float | None:
        return None

    def reason_to_stop(self) -> str | None:
        return None if self.ask() else "nothing is left to resolve."

    def _start(self) -> None:
        super()._start()
        self._last_line = max((line.id for line in self._log.since(0)), default=0)

    def _ask_among(self, allowed: BoolArray) -> Question | None:
        others = set(self._pool.graph.decode(self._pool.facts[~allowed]).rows())
        question = self.ask(avoid=others)
        return None if question is None or question.fact in others else question

    def _question_about(self, position: int) -> Question:
        fact = self._pool.graph.triple(self._pool.facts[position])
        concern, other = self._concerns().get(fact, (None, None))
        return replace(super()._question_about(position), concern=concern, clashes_with=other)
