"""The known facts that negative rules contradict."""

import polars as pl

from kgvet.graph.graph import FACT, Graph
from kgvet.mining.table import IS_NEGATIVE
from kgvet.rules.grounding import Grounding
from kgvet.rules.parser import parse_rule


def suspects(graph: Graph, rules: pl.DataFrame) -> pl.DataFrame:
    """Each such fact once, with the best of the mined `rules` that speaks against it."""
    tables = [
        pl.DataFrame(schema=dict.fromkeys((*FACT, "rule"), pl.String) | {"score": pl.Float64})
    ]
    contradicting = rules.filter(IS_NEGATIVE, pl.col("pca_body_size") > pl.col("support"))
    for text, score in contradicting.select("rule", "score").iter_rows():
        grounding = Grounding(parse_rule(text), graph)
        facts = grounding.graph.facts_of(grounding.row[0] // 2)
        denied = graph.decode(facts[grounding.witness_counts(facts, 1) > 0])
        tables.append(denied.with_columns(rule=pl.lit(text), score=pl.lit(score)))
    return pl.concat(tables).unique(FACT, keep="first", maintain_order=True)
