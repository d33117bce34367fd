"""Counts rules that are given as text: stored ones on a new graph, and those that users bring."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from kgvet.compute import IntArray, Workers
from kgvet.graph.dump import Dump
from kgvet.graph.graph import Graph
from kgvet.mining.table import (
    EXCEPTION_CONFIDENCE,
    NEW,
    SCHEMA,
    by_counts,
    in_schema,
    ranked,
    rule_rows,
)
from kgvet.rules.checking import graph_for, ground
from kgvet.rules.counting.strategies import counter_for
from kgvet.rules.denials import counter_examples, denial_counts
from kgvet.rules.rule import Rule
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import as_rows, by_shape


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


def tallied(dump: Dump, constraints: Sequence[Rule]) -> pl.DataFrame:
    """Rows of `SCHEMA`. A constraint's confidence is the share of what it checks that obeys it."""
    graph, rows = graph_for(dump, constraints), []
    sizes = dict(zip(graph.relations.table["term"], graph.relation_sizes.tolist(), strict=True))

    def tally(rule: Rule) -> tuple[int, int]:
        applies = sizes.get(rule.head.relation) or not rule.negative
        return ground(rule, graph).tally() if applies else (0, 0)

    with Workers() as workers:
        tallies = list(workers.map(tally, constraints))
    for rule, (checked, failing) in zip(constraints, tallies, strict=True):
        size = sizes.get(rule.head.relation, 0)
        share = 1 - failing / max(checked, 1)
        rows.append(
            {
                "id": rule.id,
                "rule": str(rule),
                "head": rule.head.relation,
                "negative": rule.negative,
            }
            | {"support": checked - failing, "pca_body_size": checked, "constraint": True}
            | {"body_size": failing if rule.negative else checked, "score": 0.0}
            | {"confidence": share, "pca_confidence": share}
            | {"head_coverage": min((checked - failing) / max(size, 1), 1)}
        )
    return pl.DataFrame(rows, SCHEMA)


def counted(graph: Graph, texts: pl.Series) -> pl.DataFrame:
    """The counts and measures of one rule or more, in any order."""
    head_size = cache(lambda graph, relation: len(counter_examples(graph, relation)))
    with Workers() as workers:

        def count(task: tuple[Graph, Shape, IntArray, IntArray]) -> pl.DataFrame:
            graph, shape, rows, places = task
            if shape.negative:
                heads = np.array([head_size(graph, role >> 1) for role in rows[:, 0].tolist()])
                counts = denial_counts(graph, shape, rows, workers.halt)
            else:
                heads = graph.relation_sizes[rows[:, 0] >> 1]
                counts = counter_for(graph, shape, workers.halt).counts(rows)
            counts = np.column_stack([counts, heads])
            return rule_rows(graph, shape, rows, counts, texts.gather(places))

        return pl.concat(workers.map(count, _tasks(graph, texts)))


def _tasks(graph: Graph, texts: pl.Series) -> Iterator[tuple[Graph, Shape, IntArray, IntArray]]:
    """Rules of one shape as rows, with their places. Positive ones are turned."""
    for shape, numbers, terms in by_shape(texts):
        (graph, rows), places = as_rows(graph, shape, terms), np.array(numbers)
        if shape.negative:
            groups = [(shape, np.ones(len(rows), np.bool_))]
        else:
            x, y = shape.atoms[0]
            turn = (x < 0) | (y >= 0) & (graph.functional_roles[rows[:, 0] >> 1] != rows[:, 0])
            rows[turn, 0] ^= 1
            groups = [(shape, ~turn), (replace(shape, atoms=((y, x), *shape.atoms[1:])), turn)]
        yield from (
            (graph, own, rows[chosen], places[chosen]) for own, chosen in groups if chosen.any()
        )
