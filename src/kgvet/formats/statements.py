"""The statements of an ontology or of shapes, indexed for the modules that read them as rules."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.fact import FACT
from kgvet.graph.schema import TYPE_RELATIONS
from kgvet.graph.spellings import PREFIXES, expanded

_VOCABULARIES = ("rdf", "rdfs", "owl", "sh")


class NotUnderstoodError(KgvetError):
    """An axiom or a shape says something that no rule of kgvet does. The message says what."""


class Statements:
    """Predicates and types of RDF, RDFS, OWL and SHACL go by prefixed names, as in `sh:path`."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._about: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._pairs: dict[str, list[tuple[str, str]]] = defaultdict(list)
        names = {
            term: "rdf:type" if term in TYPE_RELATIONS else short_name(term)
            for term in table["relation"].unique()
        }
        for subject, relation, object_ in table.select(FACT).unique(maintain_order=True).rows():
            predicate = names[relation]
            value = short_name(object_) if predicate == "rdf:type" else object_
            self._about[subject][predicate].append(value)
            self._pairs[predicate].append((subject, value))

    def __iter__(self) -> Iterator[tuple[str, str, str]]:
        return ((s, name, o) for name, pairs in self._pairs.items() for s, o in pairs)

    def about(self, subject: str) -> dict[str, list[str]]:
        """The subject's objects, by predicate."""
        return dict(self._about.get(subject, {}))

    def pairs(self, predicate: str) -> list[tuple[str, str]]:
        return self._pairs.get(predicate, [])

    def one(self, subject: str, predicate: str) -> str | None:
        return next(iter(self.about(subject).get(predicate, ())), None)

    def items(self, node: str) -> list[str]:
        """The items of the RDF list that starts at a node."""
        found: dict[str, str] = {}
        while short_name(node) != "rdf:nil":
            first, rest = self.one(node, "rdf:first"), self.one(node, "rdf:rest")
            if first is None or rest is None or node in found:
                raise NotUnderstoodError("its list is not a well-formed RDF list")
            found[node], node = first, rest
        return list(found.values())


def short_name(term: str) -> str:
    """The prefixed name of a term of RDF, RDFS, OWL or SHACL. Any other stays as it is."""
    iri = expanded(term)
    for prefix in _VOCABULARIES:
        if iri.startswith(PREFIXES[prefix]):
            return f"{prefix}:{iri.removeprefix(PREFIXES[prefix])}"
    return term


def is_blank(term: str) -> bool:
    return term.startswith("_:")
