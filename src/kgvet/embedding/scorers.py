"""How plausible new facts are, from 0 to 1: by our embeddings, by a user's model, or by several."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from kgvet.compute import FloatArray, IntArray
from kgvet.embedding.ranking import Ranker, ranks
from kgvet.embedding.vectors import rows_of_entities
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph

Judge = Callable[[IntArray], FloatArray]
"""Gives the plausibility of each fact: RuLES's f."""

FactScorer = Callable[[pl.DataFrame], ArrayLike]
"""A user's function from a table of facts to the probability of each."""


@runtime_checkable
class Scorer(Protocol):
    """A user's link prediction model. A higher score is likelier; only the order matters."""

    @property
    def entities(self) -> Sequence[str]:
        """The term of each column of the scores."""

    def score_objects(self, subjects: list[str], relations: list[str]) -> ArrayLike:
        """Every entity as the object of each subject and relation: shape (queries, entities)."""

    def score_subjects(self, relations: list[str], objects: list[str]) -> ArrayLike:
        """Every entity as the subject of each relation and object: shape (queries, entities)."""


def by_rank(ranker: Ranker, graph: Graph) -> Judge:
    """The mean of a fact's two reciprocal ranks. Only `graph` filters them."""
    return lambda facts: np.asarray((1 / ranks(ranker, facts, graph)).mean(axis=1))


def by_user(scorer: Scorer | FactScorer, graph: Graph) -> Judge:
    if isinstance(scorer, Scorer):
        return by_rank(_Numbered(scorer, graph), graph)
    if not callable(scorer):
        raise KgvetError(
            "a scorer is the name of a trained model, a function of a table of facts, or an object "
            f"with entities, score_objects and score_subjects; not {scorer!r}."
        )
    return partial(_probabilities, scorer, graph)


def portfolio(judges: Sequence[Judge]) -> Judge:
    return lambda facts: np.asarray(np.mean([judge(facts) for judge in judges], axis=0))


class _Numbered:
    """A `Scorer` as a `Ranker`."""

    def __init__(self, scorer: Scorer, graph: Graph) -> None:
        self._scorer, self._graph = scorer, graph
        terms = pl.Series([str(term) for term in scorer.entities], dtype=pl.String)
        self._width = len(terms)
        self._columns = rows_of_entities(terms, graph, "the scorer's entities")

    def scores(self, entities: IntArray, roles: IntArray) -> FloatArray:
        scores = np.empty((len(entities), len(self._columns)), np.float32)
        for reverse in np.unique(roles & 1):
            chosen = roles & 1 == reverse
            terms = self._graph.entities.terms(entities[chosen]).to_list()
            relations = self._graph.relations.terms(roles[chosen] >> 1).to_list()
            if reverse:
                given = self._scorer.score_subjects(relations, terms)
            else:
                given = self._scorer.score_objects(terms, relations)
            scores[chosen] = _checked(given, (len(terms), self._width))[:, self._columns]
        return scores


def _probabilities(scorer: FactScorer, graph: Graph, facts: IntArray) -> FloatArray:
    given = _checked(scorer(graph.decode(facts)), (len(facts),))
    if len(outside := given[(given < 0) | (given > 1)]):
        raise KgvetError(f"the scorer gave {outside[0]:g}, and a probability is from 0 to 1.")
    return given.astype(np.float64)


def _checked(given: ArrayLike, shape: tuple[int, ...]) -> FloatArray:
    scores = np.asarray(given)
    if scores.shape != shape or scores.dtype.kind not in "biuf":
        raise KgvetError(
            f"the scorer gave {scores.dtype} of shape {scores.shape}, not numbers of shape {shape}."
        )
    if np.isnan(scores).any():
        raise KgvetError("the scorer gave NaN.")
    return scores
