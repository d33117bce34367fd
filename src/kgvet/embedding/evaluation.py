"""Link prediction, as the literature scores it."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kgvet.embedding.ranking import Ranker, ranks
from kgvet.errors import KgvetError
from kgvet.graph.building import build_index
from kgvet.graph.fact import FACT
from kgvet.graph.graph import Graph


@dataclass(frozen=True)
class LinkPrediction:
    """Filtered ranks over both directions, with ties averaged."""

    mrr: float
    hits_at_1: float
    hits_at_10: float
    facts: int
    unseen: int
    """The test facts with a term that the graph lacks. They count as misses."""


def link_prediction(
    ranker: Ranker, graph: Graph, test: pl.DataFrame, known: pl.DataFrame
) -> LinkPrediction:
    """`known` holds the facts to filter by besides the graph's, the test facts among them."""
    tested, filters = (graph.encode(table) for table in (test, known))
    seen, filters = (facts[(facts >= 0).all(axis=1)] for facts in (tested, filters))
    if not len(seen):
        raise KgvetError("no test fact has all three of its terms in the graph.")
    table = pl.DataFrame(np.concatenate([graph.facts, filters]), FACT, orient="row")
    facts = table.unique().sort("relation", "subject", "object").to_numpy(order="c")
    facts.flags.writeable = False
    index = build_index(facts, len(graph.entities), len(graph.relations))
    found = ranks(ranker, seen, replace(graph, index=index))
    return LinkPrediction(
        mrr=float((1 / found).sum() / (2 * len(tested))),
        hits_at_1=float((found <= 1).sum() / (2 * len(tested))),
        hits_at_10=float((found <= 10).sum() / (2 * len(tested))),
        facts=len(tested),
        unseen=len(tested) - len(seen),
    )
