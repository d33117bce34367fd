"""Spells the rule that speaks best for a change."""

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.model.appraisals import Appraisals
from kgvet.model.evidence import FURTHER, PATH, ROLE, TRAIT_OF_FIRST, TRAIT_OF_SECOND
from kgvet.rules.counting.triangles import PARALLEL, TRIANGLE
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import spell

_BY_EDGE, _BY_ROLE = Shape(((0, ~0), (0, ~1))), Shape(((0, ~0), (0, 1)))


def spelt_reasons(graph: Graph, further: pl.DataFrame, rows: Appraisals) -> pl.Series:
    """For a new fact, its most confident rule; for a known one, a further rule that denies it."""
    (subject, relation, object_), (kind, role, other) = rows.facts.T, rows.reasons.T
    head = graph.functional_roles[relation.clip(0)]
    own_head = np.where(kind == TRAIT_OF_SECOND, head ^ 1, head)
    constant = np.where(own_head & 1, subject, object_)
    by_trait = (kind == TRAIT_OF_FIRST) | (kind == TRAIT_OF_SECOND)
    cases: list[tuple[Shape, BoolArray, list[IntArray]]] = [
        (Shape(PARALLEL), kind == ROLE, [head, role]),
        (Shape(TRIANGLE), kind == PATH, [head, role, other]),
        (_BY_EDGE, by_trait & (other >= 0), [own_head, role, constant, other]),
        (_BY_ROLE, by_trait & (other < 0), [own_head, role, constant]),
    ]
    texts = pl.Series("rule", [None] * len(rows), pl.String)
    for shape, which, columns in cases:
        if len(at := np.flatnonzero(which & ~rows.known)):
            texts.scatter(at, spell(graph, shape, np.column_stack(columns)[at]))

    numbers = np.where(rows.known, rows.further, np.where(kind == FURTHER, role, -1))
    if len(at := np.flatnonzero(numbers >= 0)):
        heads = graph.relations.terms(relation[at])
        wanted = pl.DataFrame({"head": heads, "number": numbers[at], "negative": rows.known[at]})
        numbered = further.with_columns(number=pl.int_range(pl.len(), dtype=pl.Int32).over("head"))
        texts.scatter(
            at, wanted.join(numbered, wanted.columns, "left", maintain_order="left")["rule"]
        )
    return texts
