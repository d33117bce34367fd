"""What the review loop asks of a method."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Protocol, Self

import numpy as np

from kgvet.compute import BoolArray, FloatArray
from kgvet.validation.belief import Belief
from kgvet.validation.pool import Pool


@dataclass(frozen=True)
class Estimate:
    """A true confidence, with its 95% interval where the method has one."""

    confidence: float | None
    """None only for an audit that has no uniform draw yet."""
    low: float | None
    high: float | None

    def widened(self, error: float) -> Estimate:
        if self.low is None or self.high is None:
            return self
        return Estimate(self.confidence, max(self.low - error, 0), min(self.high + error, 1))

    def complement(self) -> Estimate:
        ends = (self.confidence, self.high, self.low)
        return Estimate(*(None if share is None else 1 - share for share in ends))


class Validator(Protocol):
    """Learns which of a fixed list of facts are true, one answer at a time.

    Of the answers on these facts, only those observed since the last `reset` count.
    """

    def observe(self, fact: int, true: bool) -> None: ...

    def pass_over(self, fact: int) -> None:
        """Note that a fact was answered with unsure. Most methods have no use for that."""
        return

    def reset(self) -> None:
        """Forget every answer."""

    def fresh(self) -> Self:
        """A validator with no answers. It shares with this one what answers do not change."""
        other = copy(self)
        other.reset()
        return other

    def probabilities(self) -> FloatArray:
        """P(true) for each fact, shape (facts,)."""

    def probability(self, fact: int) -> float:
        return float(self.probabilities()[fact])

    def estimate(self) -> Estimate:
        """The share of the facts that are true."""

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        """The fact to ask about next. At least one is unasked."""


class Believing(Validator):
    """Reads each probability from the one model, which hears all verdicts by itself.

    As it is, it serves a review that chooses its own questions and has no estimate.
    """

    def __init__(self, pool: Pool, belief: Callable[[], Belief]) -> None:
        """`belief` is called only when it is needed, since its evidence may take a while."""
        self._pool, self.belief = pool, cache(belief)

    def observe(self, fact: int, true: bool) -> None: ...

    def reset(self) -> None: ...

    def probabilities(self) -> FloatArray:
        return self.belief().of_pool(self._pool)

    def probability(self, fact: int) -> float:
        return float(self.belief().of_pool(self._pool, slice(fact, fact + 1))[0])

    def estimate(self) -> Estimate:
        return Estimate(None, 0.0, 1.0)

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        return int(rng.choice(np.flatnonzero(unasked)))
