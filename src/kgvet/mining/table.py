"""The table of rules that users see."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from kgvet.compute import IntArray, Workers
from kgvet.graph.graph import Graph
from kgvet.rules.atoms import STRING
from kgvet.rules.denials import counter_examples, denial_counts
from kgvet.rules.measures import COUNTS, Counter, with_measures
from kgvet.rules.rule import rule_id
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import by_shape, spell

SCHEMA = pl.Schema(
    dict.fromkeys(("id", "rule"), pl.String)
    | dict.fromkeys(("support", "body_size", "pca_body_size"), pl.Int64)
    | dict.fromkeys(("head_coverage", "confidence", "pca_confidence"), pl.Float64)
    | dict.fromkeys(("embedding_quality", "score"), pl.Float64)
    | {"improves": pl.String, "exception_confidence": pl.Float64}
)


IS_NEGATIVE = pl.col("rule").str.contains(rf"=> not (?:{STRING}|[^\s\"]+)\((?:{STRING}|[^\"])*$")


NEW = pl.col("body_size") - pl.col("support")
"""How many of a positive rule's instances the graph lacks."""

AT_STAKE = pl.when(IS_NEGATIVE).then(pl.col("pca_body_size") - pl.col("support")).otherwise(NEW)
"""How many facts a rule would add to the graph; or if it is negative, remove."""

KNOWN = pl.when(IS_NEGATIVE).then(AT_STAKE).otherwise("support").alias("known")
"""How many of any rule's instances the graph holds."""

EXCEPTION_CONFIDENCE = (
    ((pl.col("new_before") - NEW) / pl.col("new_before"))
    .fill_nan(0.0)
    .alias("exception_confidence")
)


def instance_counts(rules: pl.DataFrame) -> IntArray:
    """Each positive rule's new instances, and its known ones."""
    return rules.select(NEW, "support").to_numpy(order="c")


def measured(graph: Graph, shape: Shape, rows: IntArray, counts: IntArray) -> pl.DataFrame:
    """Positive rules, from their support, body size and PCA body size."""
    counts = np.column_stack([counts, graph.relation_sizes[rows[:, 0] >> 1]])
    table = pl.DataFrame(counts, COUNTS, orient="row")
    return with_measures(table.with_columns(spell(graph, shape, rows)))


def by_counts(rules: pl.DataFrame, measure: str) -> pl.DataFrame:
    """Scored. Nearly every fact is false, so only PCA confidence tells negative rules apart."""
    return rules.with_columns(score=pl.when(IS_NEGATIVE).then("pca_confidence").otherwise(measure))


def ranked(rules: pl.DataFrame, top: int | None = None) -> pl.DataFrame:
    """Scored rules with their ids, best first."""
    rules = best_first(rules)[:top]
    ids = pl.Series("id", [rule_id(text) for text in rules["rule"]], pl.String)
    return in_schema(rules.with_columns(ids))


def best_first(rules: pl.DataFrame) -> pl.DataFrame:
    return rules.sort("score", "support", "rule", descending=[True, True, False])


def in_schema(rules: pl.DataFrame) -> pl.DataFrame:
    return rules.match_to_schema(SCHEMA, missing_columns="insert", extra_columns="ignore")


def rescored(graph: Graph, stored: pl.DataFrame, measure: str) -> pl.DataFrame:
    """Rules, from their `rule` and `improves`, counted on a graph and scored by the counts alone.

    One whose terms are gone stays, with no support.
    """
    if stored.is_empty():
        return SCHEMA.to_frame()
    stored = in_schema(stored).select("rule", "improves")
    table = counted(graph, pl.concat(stored.get_columns()).drop_nulls().unique())
    before = table.select(improves="rule", new_before=NEW)
    rules = stored.join(table, "rule").join(before, "improves", "left")
    return ranked(by_counts(rules.with_columns(EXCEPTION_CONFIDENCE), measure))


def counted(graph: Graph, texts: pl.Series) -> pl.DataFrame:
    """The counts and measures of one rule or more, in any order."""
    head_size = cache(lambda graph, relation: len(counter_examples(graph, relation)))
    with Workers() as workers:

        def count(task: tuple[Graph, Shape, IntArray, IntArray]) -> pl.DataFrame:
            graph, shape, rows, places = task
            if shape.negative:
                heads = np.array([head_size(graph, link >> 1) for link in rows[:, 0].tolist()])
                counts = denial_counts(graph, shape, rows, workers.halt)
            else:
                heads = graph.relation_sizes[rows[:, 0] >> 1]
                counts = Counter(graph, shape, workers.halt).counts(rows)
            table = pl.DataFrame(np.column_stack([counts, heads]), COUNTS, orient="row")
            return with_measures(table.with_columns(rule=texts.gather(places)), shape.negative)

        return pl.concat(workers.map(count, _tasks(graph, texts)))


def _tasks(graph: Graph, texts: pl.Series) -> Iterator[tuple[Graph, Shape, IntArray, IntArray]]:
    """Rules of one shape as rows, with their places. Positive ones are turned."""
    for shape, numbers, terms in by_shape(texts):
        columns, places = terms.get_columns(), np.array(numbers)
        relations, constants = columns[: shape.links], columns[shape.links :]
        graph = graph.including(pl.concat(constants) if constants else (), pl.concat(relations))
        links = [2 * graph.relations.numbers(column) for column in relations]
        rows = np.column_stack(links + [graph.entities.numbers(column) for column in constants])
        if shape.negative:
            groups = [(shape, np.ones(len(rows), np.bool_))]
        else:
            x, y = shape.atoms[0]
            turn = (x < 0) | (y >= 0) & (graph.functional_links[links[0] >> 1] != links[0])
            rows[turn, 0] ^= 1
            groups = [(shape, ~turn), (replace(shape, atoms=((y, x), *shape.atoms[1:])), turn)]
        yield from (
            (graph, own, rows[chosen], places[chosen]) for own, chosen in groups if chosen.any()
        )
