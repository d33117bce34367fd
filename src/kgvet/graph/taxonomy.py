"""Which relation gives entities their types, and which classes fall under which."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from kgvet.graph.spellings import equivalents

if TYPE_CHECKING:
    from kgvet.graph.graph import Graph

TOP_CLASSES = tuple(
    dict.fromkeys(
        spelling
        for name in ("owl:Thing", "owl:NamedIndividual", "rdfs:Resource")
        for spelling in equivalents(name)
    )
)
"""Everything has these types, so an entity that has no others is *untyped*."""

_SUBCLASS = (*equivalents("rdfs:subClassOf"), *equivalents("wdt:P279"), "P279", "subClassOf")

Subclasses = Sequence[tuple[str, str]]
"""Pairs of a class and one of its superclasses."""


@dataclass(frozen=True, eq=False)
class Taxonomy:
    type_relation: str | None = None
    graph: Graph | None = None
    """The graph whose subclass statements count."""
    imported: Subclasses = ()
    _under: dict[str, list[str]] = field(default_factory=dict, init=False)

    @cached_property
    def subclass_relation(self) -> str | None:
        return self._relation(_SUBCLASS)

    @cached_property
    def stated(self) -> Subclasses:
        """The pairs of classes that the graph's subclass relation gives."""
        return self._pairs(self.subclass_relation)

    def under(self, classes: Iterable[str]) -> list[str]:
        """The classes, and all of their direct and indirect subclasses."""
        found = []
        for each in classes:
            if each not in self._under:
                self._under[each] = _reached(each, self._children)
            found += self._under[each]
        return found

    def above(self, term: str) -> list[str]:
        """The class, and all of its direct and indirect superclasses."""
        return _reached(term, self._parents)

    def roots(self, term: str) -> list[str]:
        """The class, and those under it that the `stated` subclasses alone do not lead to."""
        stated = set(_reached(term, self._stated_children)) - {term}
        return [each for each in self.under([term]) if each not in stated]

    @cached_property
    def _all(self) -> Subclasses:
        equal = self._pairs(self._relation(equivalents("owl:equivalentClass")))
        return [*self.stated, *self.imported, *equal, *((b, a) for a, b in equal)]

    @cached_property
    def _children(self) -> Mapping[str, list[str]]:
        return _by_key((parent, child) for child, parent in self._all)

    @cached_property
    def _stated_children(self) -> Mapping[str, list[str]]:
        return _by_key((parent, child) for child, parent in self.stated)

    @cached_property
    def _parents(self) -> Mapping[str, list[str]]:
        return _by_key(self._all)

    def _relation(self, spellings: Sequence[str]) -> str | None:
        numbers = self.graph.relations.numbers(list(spellings)) if self.graph else ()
        return next((term for term, at in zip(spellings, numbers, strict=False) if at >= 0), None)

    def _pairs(self, relation: str | None) -> Subclasses:
        if self.graph is None or relation is None:
            return []
        facts = self.graph.facts_of(self.graph.relations.numbers([relation])[0])
        return self.graph.decode(facts).select("subject", "object").rows()


def _by_key(pairs: Iterable[tuple[str, str]]) -> Mapping[str, list[str]]:
    members = defaultdict(list)
    for key, member in pairs:
        members[key].append(member)
    return members


def _reached(start: str, neighbours: Mapping[str, list[str]]) -> list[str]:
    """The nearest come first. A cycle does no harm."""
    found, seen = [start], {start}
    for term in found:
        news = [each for each in dict.fromkeys(neighbours.get(term, ())) if each not in seen]
        seen.update(news)
        found += news
    return found
