"""The table of rules that users see."""

import numpy as np
import polars as pl

from kgvet.compute import IntArray
from kgvet.graph.graph import Graph
from kgvet.rules.measures import COUNTS, with_measures
from kgvet.rules.rule import rule_id
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import spell

SCHEMA = pl.Schema(
    dict.fromkeys(("id", "rule"), pl.String)
    | dict.fromkeys(("support", "body_size", "pca_body_size"), pl.Int64)
    | dict.fromkeys(("head_coverage", "confidence", "pca_confidence"), pl.Float64)
    | dict.fromkeys(("embedding_quality", "score"), pl.Float64)
    | {"improves": pl.String, "exception_confidence": pl.Float64}
    | {"head": pl.String, "negative": pl.Boolean, "constraint": pl.Boolean}
)

NEW = pl.col("body_size") - pl.col("support")
"""How many of a positive rule's instances the graph lacks."""

AT_STAKE = pl.when("negative").then(pl.col("pca_body_size") - pl.col("support")).otherwise(NEW)
"""How many facts a rule would add to the graph; or if it is negative, remove. For a required
fact, how many slots lack it."""

KNOWN = pl.when("negative").then(AT_STAKE).otherwise("support").alias("known")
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
    return rule_rows(graph, shape, rows, counts, spell(graph, shape, rows))


def rule_rows(
    graph: Graph, shape: Shape, rows: IntArray, counts: IntArray, texts: pl.Series
) -> pl.DataFrame:
    """Rules of one shape with their measures, head relation and polarity, from their `COUNTS`."""
    table = with_measures(pl.DataFrame(counts, COUNTS, orient="row"), shape.negative)
    if shape.negative:
        # A rule that covers no counter-example is judged by the share of the facts that obey it.
        facts = pl.Series(graph.relation_sizes[rows[:, 0] >> 1].clip(1))
        obeying = pl.when(pl.col("support") == 0).then(1 - pl.col("pca_body_size") / facts)
        shares = ("confidence", "pca_confidence")
        table = table.with_columns(obeying.otherwise(share).alias(share) for share in shares)
    heads = graph.relations.terms(rows[:, 0] >> 1)
    return table.with_columns(rule=texts, head=heads, negative=shape.negative)


def by_counts(rules: pl.DataFrame, measure: str) -> pl.DataFrame:
    """Scored. Nearly every fact is false, so only PCA confidence tells negative rules apart."""
    return rules.with_columns(score=pl.when("negative").then("pca_confidence").otherwise(measure))


def ranked(rules: pl.DataFrame, top: int | None = None) -> pl.DataFrame:
    """Scored rules with their ids, best first."""
    rules = best_first(rules)[:top]
    ids = pl.Series("id", [rule_id(text) for text in rules["rule"]], pl.String)
    return in_schema(rules.with_columns(ids))


def best_first(rules: pl.DataFrame) -> pl.DataFrame:
    """Constraints come last, and among them those that catch most come first."""
    rules = rules.sort("score", "support", "rule", descending=[True, True, False])
    if "constraint" not in rules or not rules["constraint"].any():
        return rules
    return rules.sort("constraint", -AT_STAKE * pl.col("constraint"), maintain_order=True)


def in_schema(rules: pl.DataFrame) -> pl.DataFrame:
    rules = rules.match_to_schema(SCHEMA, missing_columns="insert", extra_columns="ignore")
    return rules.with_columns(pl.col("constraint").fill_null(False))
