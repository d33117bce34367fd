"""The facts that negative rules contradict."""

from collections.abc import Callable

import polars as pl

from kgvet.compute import IntArray
from kgvet.graph.fact import FACT
from kgvet.graph.graph import Graph
from kgvet.mining.table import AT_STAKE
from kgvet.rules.grounding import Grounding
from kgvet.rules.parser import parse_rule

_SCHEMA = dict.fromkeys((*FACT, "rule"), pl.String) | {"score": pl.Float64}


def suspects(graph: Graph, rules: pl.DataFrame) -> pl.DataFrame:
    """Each such known fact once, with the best of the stored `rules` that speaks against it."""
    return _denied(graph, rules.filter(AT_STAKE > 0), lambda g: g.graph.facts_of(g.row[0] // 2))


def contradicted(graph: Graph, rules: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Those of any facts that a negative rule contradicts, each with the best such rule."""
    numbered = graph.encode(facts)
    return _denied(graph, rules, lambda _: numbered)


def _denied(
    graph: Graph, rules: pl.DataFrame, facts_for: Callable[[Grounding], IntArray]
) -> pl.DataFrame:
    tables = [pl.DataFrame(schema=_SCHEMA)]
    for text, score in rules.filter("negative").select("rule", "score").iter_rows():
        facts = facts_for(grounding := Grounding(parse_rule(text), graph))
        denied = graph.decode(facts[grounding.yields(facts)])
        tables.append(denied.with_columns(rule=pl.lit(text), score=pl.lit(score)))
    return pl.concat(tables).unique(FACT, keep="first", maintain_order=True)
