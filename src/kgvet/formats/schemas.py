"""The rules that a schema declares, be it in a file of its own or among a graph's statements."""

import re
from pathlib import Path
from typing import NamedTuple

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.owl_in import C, Ontology
from kgvet.formats.rules_in import Skipped
from kgvet.formats.shacl_in import Shapes
from kgvet.formats.sources import read_facts
from kgvet.formats.statements import Statements
from kgvet.graph.building import facts_of_relations
from kgvet.graph.dump import HAS_BLANK
from kgvet.graph.graph import Graph
from kgvet.graph.lexicon import Kind, Lexicon
from kgvet.graph.schema import Selection
from kgvet.graph.spellings import equivalents, expanded
from kgvet.graph.terms import IRI
from kgvet.rules.atoms import Atom
from kgvet.rules.constraint import A, B
from kgvet.rules.parser import MAX_LENGTH
from kgvet.rules.rule import Rule

_WIKIDATA_INVERSE = (*equivalents("wdt:P1696"), "P1696")


class Schema(NamedTuple):
    rules: list[Rule]
    """Constraints, and rules that entail facts."""
    skipped: list[Skipped]
    """The axioms and the parts of shapes that were not understood."""


def schema_of_graph(graph: Graph) -> Schema:
    """One rule stands for all of its subclass statements, since the graph itself holds those."""
    statements, taxonomy = Selection.of_schema(graph).statements(), graph.taxonomy
    is_subclass = (pl.col("relation") == (taxonomy.subclass_relation or "")) & ~HAS_BLANK
    # Wikidata names a property by one IRI when it speaks of it, and by another when it uses it.
    inverses = graph.decode(facts_of_relations(graph, _WIKIDATA_INVERSE)).with_columns(
        pl.col("subject", "object").str.replace(r"/entity/(P[0-9]+)$", "/prop/direct/$1"),
        relation=pl.lit("owl:inverseOf"),
    )
    schema = _read(pl.concat([statements.filter(~is_subclass), inverses]), graph)
    if (types := taxonomy.type_relation) and len(statements.filter(is_subclass)):
        body = Atom(types, A, C), Atom(str(taxonomy.subclass_relation), C, B)
        schema.rules.append(Rule(Atom(types, A, B), body))
    return schema


def schema_of_file(path: Path, graph: Graph, lexicon: Lexicon) -> Schema:
    """In the graph's terms. One that the graph lacks stays, since its next release may have it."""
    rules, skipped = _read(read_facts([path]), graph)
    if not rules:
        first = f" {skipped[0].text}: {skipped[0].reason}" if skipped else ""
        raise KgvetError(f"found no RDFS or OWL axiom, and no SHACL shape, in {path.name}.{first}")
    terms: dict[str, set[str]] = {"relation": set(), "entity": set()}

    def noted(kind: str, term: str) -> str:
        terms[kind].add(term)
        return term

    for rule in rules:
        rule.with_terms(noted)
    kinds: tuple[Kind, ...] = ("relation", "entity")
    meant = {str(kind): _meant(kind, terms[kind], graph, lexicon) for kind in kinds}
    renamed = (rule.with_terms(lambda kind, term: meant[kind][term]) for rule in rules)
    return Schema(list(dict.fromkeys(renamed)), skipped)


def _read(table: pl.DataFrame, graph: Graph) -> Schema:
    statements, types = Statements(table), graph.taxonomy.type_relation or expanded("rdf:type")
    found = dict.fromkeys(
        each for reader in (Ontology, Shapes) for each in reader(statements, types).rules()
    )
    schema = Schema([], [each for each in found if isinstance(each, Skipped)])
    for rule in (each for each in found if isinstance(each, Rule)):
        if len(text := str(rule)) <= MAX_LENGTH:
            schema.rules.append(rule)
        else:
            schema.skipped.append(
                Skipped(0, text[:200], f"it takes over {MAX_LENGTH:,} characters.")
            )
    return schema


def _meant(kind: Kind, terms: set[str], graph: Graph, lexicon: Lexicon) -> dict[str, str]:
    """In a graph of plain ids, an IRI stands for its local name, and a literal for its text."""
    meant = {term: term for term in terms}
    if not graph.relations.table["term"].str.contains(":", literal=True).all():
        meant |= {term: re.split("[/#]", term)[-1] for term in terms if re.match(IRI, term)}
        meant |= {term: term[1 : term.rindex('"')] for term in terms if term.startswith('"')}
    return meant | lexicon.spelt(kind, terms)
