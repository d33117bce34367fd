"""A vector for each entity, trained here or brought from elsewhere."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kgvet.arrays import distinct_rows, spanned
from kgvet.compute import FloatArray, IntArray
from kgvet.embedding.ranking import both_ways
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph

_MOST_PEERS = 16


class Vectors:
    usual_scale: tuple[tuple[float, ...], ...] = (0, 0, 0, 0), (0, 0, 1.5, 1.5)
    """Centres and weights that make one standard score of `rank_features`."""

    def __init__(self, matrix: FloatArray) -> None:
        self._matrix = matrix

    @property
    def matrix(self) -> FloatArray:
        """Shape (entities, dimensions), in the order of the graph's entities."""
        return self._matrix

    def arrays(self) -> Mapping[str, NDArray[np.generic]]:
        """What there is to store."""
        return {"entities": self.matrix}

    def of(self, entities: IntArray) -> FloatArray:
        """One more axis than `entities`. An entity that the graph lacks gets zeros."""
        present = entities < len(self.matrix)
        vectors = self.matrix[np.where(present, entities, 0)]
        vectors[~present] = 0
        return vectors

    def rank_features(self, facts: IntArray, graph: Graph) -> FloatArray:
        """Each fact's log rank from its subject and from its object, then its two scores.

        Vectors alone give no ranks, so those are 0. A score is the cosine between the fact's
        target and the mean of some of the targets that the graph has for the same question.
        """
        asked = both_ways(facts)
        queries, query_of = distinct_rows(asked[:, :2])
        spans = graph.spans(*queries.T)
        spans[:, 1] = np.minimum(spans[:, 1], spans[:, 0] + _MOST_PEERS)
        query, edge = spanned(spans)
        means = np.zeros((len(queries), self.matrix.shape[1]), np.float32)
        np.add.at(means, query, _unit(self.of(graph.index.target[edge])))
        cosines = (_unit(means)[query_of] * _unit(self.of(asked[:, 2]))).sum(axis=1)
        return np.column_stack([np.zeros((len(facts), 2)), cosines.reshape(2, -1).T])


def rows_of_entities(terms: pl.Series, graph: Graph, owner: str) -> IntArray:
    """Where each entity of the graph stands among the terms of someone's vectors or scores."""
    if len(repeated := terms.filter(terms.is_duplicated())):
        raise KgvetError(f"{owner} name the term {repeated[0]} more than once.")
    numbers, rows = graph.entities.numbers(terms), np.full(len(graph.entities), -1)
    rows[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
    if len(missing := np.flatnonzero(rows < 0)):
        raise KgvetError(
            f"{owner} miss {len(missing):,} of the graph's {len(rows):,} entities, such as "
            f"{', '.join(graph.entities.terms(missing[:3]))}.\n"
            "Give every entity, spelt as in the graph."
        )
    return rows


def aligned(terms: pl.Series, matrix: FloatArray, graph: Graph) -> Vectors:
    """Someone's vectors, with a row for each term. Terms that the graph lacks are left out."""
    if matrix.ndim != 2 or len(matrix) != len(terms) or not matrix.shape[1]:
        raise KgvetError(
            f"expected a matrix with a row for each of the {len(terms):,} terms, and found one of "
            f"shape {matrix.shape}."
        )
    # Other tools keep the angle brackets of a file's terms.
    terms = terms.zip_with(
        pl.Series(graph.entities.numbers(terms) >= 0), terms.str.replace("^<(.+)>$", "$1")
    )
    with np.errstate(over="ignore"):
        matrix = matrix[rows_of_entities(terms, graph, "the vectors")].astype(np.float32)
    if len(bad := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        raise KgvetError(
            f"{len(bad):,} of the vectors hold NaN or infinity, such as that of "
            f"{graph.entities[bad[0]]}."
        )
    return Vectors(matrix)


def _unit(vectors: FloatArray) -> FloatArray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30))
