"""The table of rules that users see."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from kgvet.compute import IntArray, Workers
from kgvet.graph.graph import Graph
from kgvet.rules.atoms import STRING
from kgvet.rules.denials import Examples
from kgvet.rules.measures import COUNTS, NO_LIMIT, Counter, with_measures
from kgvet.rules.rule import rule_id
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import by_shape

SCHEMA = pl.Schema(
    dict.fromkeys(("id", "rule"), pl.String)
    | dict.fromkeys(("support", "body_size", "pca_body_size"), pl.Int64)
    | dict.fromkeys(("head_coverage", "confidence", "pca_confidence"), pl.Float64)
    | dict.fromkeys(("embedding_quality", "score"), pl.Float64)
)


IS_NEGATIVE = pl.col("rule").str.contains(rf"=> not (?:{STRING}|[^\s\"]+)\((?:{STRING}|[^\"])*$")


def ranked(rules: pl.DataFrame, measure: str, top: int | None = None) -> pl.DataFrame:
    """Measured rules with their ids and scores, best first.

    Nearly every fact is false, so only PCA confidence tells negative rules apart.
    """
    score = pl.when(IS_NEGATIVE).then("pca_confidence").otherwise(measure)
    rules = rules.with_columns(score=score, embedding_quality=pl.lit(None, pl.Float64))
    rules = rules.sort("score", "support", "rule", descending=[True, True, False])[:top]
    ids = pl.Series("id", [rule_id(text) for text in rules["rule"]], pl.String)
    return rules.with_columns(ids).select(SCHEMA.names())


def rescored(graph: Graph, texts: pl.Series, measure: str) -> pl.DataFrame:
    """Stored rules, counted on another graph. One whose terms are gone stays, with no support."""
    with Workers() as workers:

        def count(task: tuple[Graph, Shape, IntArray, IntArray]) -> pl.DataFrame:
            graph, shape, rows, places = task
            if shape.negative:
                examples = Examples(graph, rows[0, 0] >> 1, workers.halt)
                counts = np.array([examples.counts(shape, row) for row in rows])
            else:
                counter = Counter(graph, shape, workers.halt)
                sizes = (
                    counter.body_sizes(rows),
                    counter.pca_body_sizes(rows, np.full(len(rows), NO_LIMIT)),
                )
                counts = np.column_stack(
                    [counter.supports(rows), *sizes, graph.relation_sizes[rows[:, 0] >> 1]]
                )
            table = pl.DataFrame(counts, COUNTS, orient="row").with_columns(
                rule=texts.gather(places)
            )
            return with_measures(table, shape.negative)

        tables = list(workers.map(count, _tasks(graph, texts)))
    return ranked(pl.concat(tables), measure) if tables else SCHEMA.to_frame()


def _tasks(graph: Graph, texts: pl.Series) -> Iterator[tuple[Graph, Shape, IntArray, IntArray]]:
    """Rules of one shape as rows, with their places: negative ones by head, and others turned."""
    for shape, numbers, terms in by_shape(texts):
        columns, places = terms.get_columns(), np.array(numbers)
        relations, constants = columns[: shape.links], columns[shape.links :]
        graph = graph.including(pl.concat(constants) if constants else (), pl.concat(relations))
        links = [2 * graph.relations.numbers(column) for column in relations]
        rows = np.column_stack(links + [graph.entities.numbers(column) for column in constants])
        if shape.negative:
            groups = [(shape, links[0] == head) for head in np.unique(links[0])]
        else:
            x, y = shape.atoms[0]
            turn = (x < 0) | (y >= 0) & (graph.functional_links[links[0] >> 1] != links[0])
            rows[turn, 0] ^= 1
            groups = [(shape, ~turn), (replace(shape, atoms=((y, x), *shape.atoms[1:])), turn)]
        yield from (
            (graph, own, rows[chosen], places[chosen]) for own, chosen in groups if chosen.any()
        )
