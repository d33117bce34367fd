"""Facts with their prior probabilities, and with all that the posterior needs to know of them."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray

SIGNS = np.r_[2:8, -6:-2]
"""The inputs of the prior with which a profile starts: the relation's own odds for the fact, its
rivals among the candidates, and how many values and other edges its ends have."""

HIDDEN = 16
"""The width of the layer with which it ends."""

_WITHOUT_EVIDENCE = -0.5


@dataclass(frozen=True, eq=False)
class Appraisals:
    """Each array has a row for each fact."""

    facts: IntArray
    known: BoolArray
    log_odds: FloatArray
    """Of being true, before any verdict."""
    profiles: FloatArray
    """Some inputs and a hidden layer of the prior. Facts with like profiles err for like causes."""
    empty: BoolArray
    """Whether the fact's slot has no other value."""
    reasons: IntArray
    bodies: IntArray
    """`reasons` and `bodies` mean the same as in `Evidence`."""
    further: IntArray
    """The number of the further rule that denies the fact; else of the first for it; else -1."""
    embedding_score: FloatArray
    """How an embedding rates a likely new fact beside its relation's others; or 0."""
    forms: IntArray
    """Of a known fact, as `forms_of` gives them."""
    scores: FloatArray
    origins: IntArray
    """These two are as in `Provenance.evidence`."""
    swayed: FloatArray
    """How much of `log_odds` comes from judges' opinions."""
    opinions: FloatArray
    """A column for each judge: above 0 for true, below for false, and 0 if it said nothing."""

    @classmethod
    def blank(cls, size: int) -> Self:
        """For new facts of which the graph says nothing."""
        return cls(
            facts=np.zeros((size, 3), np.int32),
            known=np.zeros(size, np.bool_),
            log_odds=np.full(size, _WITHOUT_EVIDENCE, np.float32),
            profiles=np.zeros((size, len(SIGNS) + HIDDEN), np.float16),
            empty=np.ones(size, np.bool_),
            reasons=np.full((size, 3), -1, np.int32),
            bodies=np.full((size, 2), -1, np.int32),
            further=np.full(size, -1, np.int8),
            embedding_score=np.zeros(size, np.float32),
            forms=np.zeros((size, 2), np.int32),
            scores=np.zeros(size, np.float16),
            origins=np.zeros(size, np.int32),
            swayed=np.zeros(size, np.float32),
            opinions=np.zeros((size, 0), np.float32),
        )

    def __len__(self) -> int:
        return len(self.facts)

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> Self:
        return type(self)(*(array[rows] for array in self.arrays().values()))

    def arrays(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def joined(cls, batches: list[Appraisals]) -> Self:
        columns = zip(*(batch.arrays().values() for batch in batches), strict=True)
        return cls(*map(np.concatenate, columns))

    @classmethod
    def merged(cls, batches: list[Appraisals], batch_of: IntArray | BoolArray) -> Self:
        """The rows of the parts, dealt out in the order that `batch_of` gives."""
        return cls.joined(batches)[np.argsort(np.argsort(batch_of, kind="stable"))]

    @property
    def for_change(self) -> FloatArray:
        """The log odds that adding a new fact, or removing a known one, is right."""
        return np.where(self.known, -self.log_odds, self.log_odds)

    def of_relation(self, relation: int) -> Self:
        """This and `positions` need rows in the order of the graph's facts."""
        return self[slice(*self._span(relation))]

    def positions(self, facts: IntArray) -> IntArray:
        """Where each fact stands, or -1."""
        found = np.full(len(facts), -1)
        order = np.argsort(facts[:, 1], kind="stable")
        relations, starts = np.unique(facts[order, 1].astype(np.int32), return_index=True)
        for relation, at in zip(relations, np.split(order, starts[1:]), strict=False):
            low, high = self._span(relation)
            if high > low:
                wanted = ends_as_words(facts[at])
                near = low + np.searchsorted(self._words[low : high - 1], wanted)
                found[at] = np.where(self._words[near] == wanted, near, -1)
        return found

    def _span(self, relation: int) -> IntArray:
        return np.searchsorted(self._relations, np.array([relation, relation + 1], np.int32))

    @cached_property
    def _relations(self) -> IntArray:
        return np.ascontiguousarray(self.facts[:, 1], np.int32)

    @cached_property
    def _words(self) -> IntArray:
        return ends_as_words(self.facts)


def ends_as_words(facts: IntArray) -> IntArray:
    """They sort as the facts of one relation do."""
    return np.asarray(facts[:, 0].astype(np.int64) << 32 | facts[:, -1])
