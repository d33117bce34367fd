"""The known facts that negative rules and constraints speak against."""

import polars as pl

from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT
from kgvet.mining.table import AT_STAKE
from kgvet.repair.check import all_violations
from kgvet.rules.checking import graph_for
from kgvet.rules.parser import parse_rule


def suspects(dump: Dump, stored: pl.DataFrame) -> pl.DataFrame:
    """Each such fact once, with the surest of the `stored` rules against it, and that `score`."""
    stored = stored.filter("negative", AT_STAKE > 0).select("rule", score="pca_confidence")
    stored = stored.sort("score", descending=True, maintain_order=True)
    rules = [parse_rule(text) for text in stored["rule"]]
    found = all_violations(graph_for(dump, rules), rules).drop("id")
    found = found.unique(FACT, keep="first", maintain_order=True)
    return found.join(stored, "rule", maintain_order="left")
