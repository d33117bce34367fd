"""One way in which each of many facts follows from its rule, or breaks it."""

import numpy as np
import polars as pl

from kgvet.graph.fact import FACT
from kgvet.graph.graph import Graph, fact_table
from kgvet.rules.checking import Checking
from kgvet.rules.constraint import Constraint
from kgvet.rules.parser import are_constraints, parse_rule
from kgvet.rules.spelling import as_rows, by_shape
from kgvet.rules.witnesses import first_witnesses

WITNESS = pl.Struct(dict.fromkeys(FACT, pl.String))
_MOST_OF_A_CONSTRAINT = 5


def witnesses_of(graph: Graph, table: pl.DataFrame) -> pl.DataFrame:
    """For each row of a fact and its `rule`: the `witnesses` as text, and as facts, the `grounds`.

    Both are null where the rule does not yield the fact.
    """
    frames = [fact_table([]).with_columns(row=pl.lit(0, pl.UInt32))]
    ruled = table.with_row_index("row").drop_nulls(["rule", *FACT])
    rules = ruled["rule"].unique()
    for text in rules.filter(are_constraints(rules)):
        if isinstance(rule := parse_rule(text), Constraint):
            frames.append(_of_constraint(Checking(rule, graph), ruled.filter(rule=text)))
            rules = rules.filter(rules != text)
    for shape, places, terms in by_shape(rules):
        graph, rows = as_rows(graph, shape, terms)
        own = ruled.join(rules.gather(places).to_frame().with_row_index("place"), "rule")
        numbered = graph.encode(own)
        own, numbered = own.filter(known := numbered.min(axis=1) >= 0), numbered[known]
        if own.is_empty():
            continue
        found = first_witnesses(graph, shape, rows[own["place"]], numbered)
        at, found = own["row"].filter(yielded := found[:, 0, 0] >= 0), found[yielded]
        frames += [graph.decode(found[:, atom]).with_columns(at) for atom in range(found.shape[1])]
    spelt = pl.format("{}({}, {})", "relation", "subject", "object")
    by_row = (
        pl.concat(frames)
        .select("row", witnesses=spelt, grounds=pl.struct(FACT))
        .group_by("row")
        .all()
        .with_columns(pl.col("witnesses").list.join(" & "))
    )
    every = pl.int_range(len(table), dtype=pl.UInt32, eager=True).to_frame("row")
    return every.join(by_row, "row", "left", maintain_order="left").drop("row")


def _of_constraint(checking: Checking, rows: pl.DataFrame) -> pl.DataFrame:
    facts = checking.graph.encode(rows)
    breaking = np.flatnonzero(checking.yields(facts))
    owners, grounds = checking.grounds(facts[breaking], _MOST_OF_A_CONSTRAINT)
    return checking.graph.decode(grounds).with_columns(rows["row"].gather(breaking[owners]))
