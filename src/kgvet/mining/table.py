"""The table of rules that users see."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from kgvet.compute import IntArray, Workers
from kgvet.graph.graph import Graph
from kgvet.rules.measures import NO_LIMIT, Counter, with_measures
from kgvet.rules.rule import rule_id
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import by_shape

SCHEMA = pl.Schema(
    dict.fromkeys(("id", "rule"), pl.String)
    | dict.fromkeys(("support", "body_size", "pca_body_size"), pl.Int64)
    | dict.fromkeys(("head_coverage", "confidence", "pca_confidence"), pl.Float64)
    | dict.fromkeys(("embedding_quality", "score"), pl.Float64)
)


def ranked(rules: pl.DataFrame, measure: str) -> pl.DataFrame:
    """Measured rules with their ids and scores, best first."""
    return (
        rules.with_columns(
            id=pl.Series([rule_id(text) for text in rules["rule"]], dtype=pl.String),
            embedding_quality=pl.lit(None, pl.Float64),
            score=pl.col(measure),
        )
        .sort("score", "support", "rule", descending=[True, True, False])
        .select(SCHEMA.names())
    )


def rescored(graph: Graph, texts: pl.Series, measure: str) -> pl.DataFrame:
    """Stored rules, counted on another graph. One whose terms are gone stays, with no support."""
    counts = np.zeros((len(texts), 4), np.int64)
    with Workers() as workers:

        def count(task: tuple[Graph, Shape, IntArray, IntArray]) -> None:
            graph, shape, rows, places = task
            counter = Counter(graph, shape, workers.halt)
            counts[places, 0] = counter.supports(rows)
            counts[places, 1] = counter.body_sizes(rows)
            counts[places, 2] = counter.pca_body_sizes(rows, np.full(len(rows), NO_LIMIT))
            counts[places, 3] = graph.relation_sizes[rows[:, 0] >> 1]

        list(workers.map(count, _turned_rows(graph, texts)))
    table = pl.DataFrame(
        counts, ["support", "body_size", "pca_body_size", "head_size"], orient="row"
    )
    return ranked(with_measures(table.with_columns(rule=texts)), measure)


def _turned_rows(
    graph: Graph, texts: pl.Series
) -> Iterator[tuple[Graph, Shape, IntArray, IntArray]]:
    for shape, places, terms in by_shape(texts):
        relations, constants = (
            terms.get_columns()[: shape.links],
            terms.get_columns()[shape.links :],
        )
        graph = graph.including(pl.concat(constants) if constants else (), pl.concat(relations))
        links = [2 * graph.relations.numbers(column) for column in relations]
        rows = np.column_stack(links + [graph.entities.numbers(column) for column in constants])
        x, y = shape.atoms[0]
        turn = (x < 0) | (y >= 0) & (graph.functional_links[links[0] >> 1] != links[0])
        rows[turn, 0] ^= 1
        turned = replace(shape, atoms=((y, x), *shape.atoms[1:]))
        for side, chosen in ((shape, ~turn), (turned, turn)):
            yield graph, side, rows[chosen], np.array(places)[chosen]
