"""What a consultation asks of a judge, and the judges that need no server."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from numbers import Real

import numpy as np
import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.graph.names import Names
from kgvet.validation.review import Question

type Keep = Callable[[Sequence[tuple[Triple, float | None]]], None]
"""Stores some opinions. A judge calls it from the thread that asked."""

_KEPT_AT_ONCE = 50


class Judge(ABC):
    def facts(self) -> pl.DataFrame | None:
        """The only facts that it can be asked about, if it is limited."""
        return None

    @abstractmethod
    def ask(self, questions: Sequence[Question], names: Names, keep: Keep) -> None:
        """If it is interrupted or fails, it first keeps the opinions that it has."""


class FunctionJudge(Judge):
    def __init__(self, function: Callable[[Question], float | None]) -> None:
        self._function = function

    def ask(self, questions: Sequence[Question], names: Names, keep: Keep) -> None:
        waiting: list[tuple[Triple, float | None]] = []
        try:
            for question in questions:
                waiting.append((question.fact, _checked(self._function(question))))
                if len(waiting) == _KEPT_AT_ONCE:
                    keep(waiting)
                    waiting = []
        finally:
            keep(waiting)


class TableJudge(FunctionJudge):
    def __init__(self, table: pl.DataFrame) -> None:
        """It has the facts, and their `probability`."""
        facts = table.select(FACT).rows()
        self._said: Mapping[Triple, float] = dict(zip(facts, table["probability"], strict=True))
        super().__init__(lambda question: self._said[question.fact])

    def facts(self) -> pl.DataFrame:
        return fact_table(self._said)


def _checked(said: object) -> float | None:
    """True and False will do."""
    if said is None:
        return None
    if not isinstance(said, Real | np.bool_) or not 0 <= float(said) <= 1:
        raise KgvetError(f"a judge gives a probability from 0 to 1, or None; not {said!r}.")
    return float(said)
