"""The model as others use it: a graph's appraisals, what verdicts make of them, and their rules."""

from functools import cached_property

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.mining.triangles import PARALLEL, TRIANGLE
from kgvet.model.appraisals import Appraisals, Appraiser
from kgvet.model.evidence import LINK, PATH, TRAIT_OF_FIRST, TRAIT_OF_SECOND
from kgvet.model.posterior import Design, usual_profiles
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import spell

_BY_EDGE, _BY_LINK = Shape(((0, ~0), (0, ~1))), Shape(((0, ~0), (0, 1)))


class FactModel:
    def __init__(self, graph: Graph, appraisals: Appraisals) -> None:
        self.graph, self.appraisals = graph, appraisals

    def appraise(self, facts: IntArray) -> Appraisals:
        """Any facts in the graph's terms, in their order."""
        at = self.appraisals.positions(facts)
        if (at >= 0).all():
            return self.appraisals[at]
        both = Appraisals.joined([self.appraisals[at[at >= 0]], self._appraiser.of(facts[at < 0])])
        return both[np.argsort(np.argsort(at < 0, kind="stable"))]

    def design(self, rows: Appraisals) -> Design:
        return Design.of(rows, self._usual)

    def rules(self, rows: Appraisals) -> pl.Series:
        """The text of the most confident rule that yields each new fact, if any does."""
        (subject, relation, object_), (kind, link, other) = rows.facts.T, rows.reasons.T
        head = self.graph.functional_links[relation]
        own_head = np.where(kind == TRAIT_OF_SECOND, head ^ 1, head)
        constant = np.where(own_head & 1, subject, object_)
        by_trait = (kind == TRAIT_OF_FIRST) | (kind == TRAIT_OF_SECOND)
        cases: list[tuple[Shape, BoolArray, list[IntArray]]] = [
            (Shape(PARALLEL), kind == LINK, [head, link]),
            (Shape(TRIANGLE), kind == PATH, [head, link, other]),
            (_BY_EDGE, by_trait & (other >= 0), [own_head, link, constant, other]),
            (_BY_LINK, by_trait & (other < 0), [own_head, link, constant]),
        ]
        texts = pl.Series("rule", [None] * len(rows), pl.String)
        for shape, which, columns in cases:
            if len(at := np.flatnonzero(which & ~rows.known)):
                texts.scatter(at, spell(self.graph, shape, np.column_stack(columns)[at]))
        return texts

    @cached_property
    def _usual(self) -> FloatArray:
        return usual_profiles(self.appraisals)

    @cached_property
    def _appraiser(self) -> Appraiser:
        return Appraiser(self.graph)
