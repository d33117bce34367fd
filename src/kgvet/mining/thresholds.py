"""What the settings ask of a rule's head and counts."""

from dataclasses import replace

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.graph.schema import Selection
from kgvet.settings import MiningSettings


def left_out(graph: Graph, settings: MiningSettings) -> Selection:
    """The excluded relations; and the schema, but for any of its relations that `heads` names."""
    excluded = Selection.of_relations(graph, settings.exclude_relations)
    if settings.schema:
        return excluded
    schema = Selection.of_schema(graph)
    relations = np.setdiff1d(schema.relations, graph.relations.numbers(settings.heads))
    return replace(schema, relations=np.union1d(relations, excluded.relations))


def head_relations(graph: Graph, settings: MiningSettings) -> IntArray:
    everything = np.arange(len(graph.relations))
    wanted = graph.relations.numbers(settings.heads) if settings.heads else everything
    return np.setdiff1d(wanted[wanted >= 0], graph.relations.numbers(settings.exclude_heads))


def min_support(graph: Graph, settings: MiningSettings) -> int:
    return settings.min_support or int(np.clip(len(graph.facts) // 1000, 2, 10))


def least_supports(graph: Graph, settings: MiningSettings) -> IntArray:
    """The support that a rule needs, for each head relation."""
    # Rounded, since 0.07 * 100 is a little more than 7 in floating point.
    covering = np.ceil(np.round(settings.min_head_coverage * graph.relation_sizes, 9))
    return np.maximum(covering.astype(np.int64), min_support(graph, settings))


def least_values(graph: Graph, settings: MiningSettings) -> dict[str, float]:
    """For each column of a rule that has a threshold."""
    shares = ("head_coverage", "confidence", "pca_confidence")
    least = {name: getattr(settings, f"min_{name}") for name in shares}
    return {"support": min_support(graph, settings), **least}


def meets_thresholds(rules: pl.DataFrame, graph: Graph, settings: MiningSettings) -> BoolArray:
    tests = (pl.col(name) >= least for name, least in least_values(graph, settings).items())
    return rules.select(pl.all_horizontal(tests)).to_series().to_numpy()
