"""Tells the statements of a graph's schema (RDFS, OWL and SHACL) from its facts about the world."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, IntArray
from kgvet.graph.building import with_facts
from kgvet.graph.graph import Graph
from kgvet.graph.spellings import PREFIXES, equivalents
from kgvet.graph.taxonomy import TOP_CLASSES

TYPE_RELATIONS = (*equivalents("rdf:type"), "type", "a")


def _names(prefix: str, local: str) -> str:
    return f"(?:{prefix}:|{re.escape(PREFIXES[prefix])})(?:{local})"


_OF_OWL_OR_SHACL = f"{_names('owl', '.+')}|{_names('sh', '.+')}"
_OF_RDFS = _names("rdfs", "subClassOf|subPropertyOf|domain|range|isDefinedBy")
_RELATION = f"^(?:{_OF_OWL_OR_SHACL}|{_OF_RDFS})$"
_ABOUT_INDIVIDUALS = f"^{_names('owl', 'sameAs|differentFrom')}$"
_OF_LISTS = f"^{_names('rdf', 'first|rest')}$"
_CLASS = f"^(?:{_OF_OWL_OR_SHACL}|{_names('rdfs', '.+')}|{_names('rdf', 'Property')})$"


def _nothing() -> IntArray:
    return np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Selection:
    """Some of a graph's statements: those of whole relations, and those that give some types."""

    graph: Graph
    relations: IntArray
    type_relations: IntArray = field(default_factory=_nothing)
    classes: IntArray = field(default_factory=_nothing)

    @classmethod
    def of_relations(cls, graph: Graph, terms: Sequence[str]) -> Selection:
        return cls(graph, _present(graph, terms))

    @classmethod
    def of_schema(cls, graph: Graph) -> Selection:
        """Such as `ex:Cat rdfs:subClassOf ex:Pet` and `ex:owns rdf:type owl:ObjectProperty`."""
        terms = graph.relations.table["term"]
        chosen = terms.str.contains(_RELATION) & ~terms.str.contains(_ABOUT_INDIVIDUALS)
        chosen |= terms.str.contains(_OF_LISTS) & chosen.any()
        types = _present(graph, TYPE_RELATIONS)
        classes = np.concatenate([types[:0], *(graph.sources(2 * each + 1) for each in types)])
        names = graph.entities.terms(classes)
        is_schema = names.str.contains(_CLASS) & ~names.is_in(TOP_CLASSES)
        return cls(graph, np.flatnonzero(chosen), types, classes[is_schema.to_numpy()])

    def __bool__(self) -> bool:
        return bool(len(self.relations) or len(self.classes))

    def covers(self, facts: IntArray) -> BoolArray:
        """Whether each of any facts, known or new, is of the selected kinds."""
        if not self:
            return np.zeros(len(facts), np.bool_)
        typing = np.isin(facts[:, 1], self.type_relations) & np.isin(facts[:, 2], self.classes)
        return np.isin(facts[:, 1], self.relations) | typing

    def statements(self) -> pl.DataFrame:
        graph = self.graph
        return graph.decode(graph.facts[self.covers(graph.facts)] if self else graph.facts[:0])

    @cached_property
    def rest(self) -> Graph:
        """The graph without the selected statements."""
        graph = self.graph
        return with_facts(graph, graph.facts[~self.covers(graph.facts)]) if self else graph


def _present(graph: Graph, terms: Sequence[str]) -> IntArray:
    numbers = graph.relations.numbers(list(terms))
    return np.unique(numbers[numbers >= 0])
