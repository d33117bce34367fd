"""RDFS and OWL axioms, as constraints and as rules that entail facts."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from kgvet.errors import KgvetError
from kgvet.formats.rules_in import Skipped
from kgvet.formats.statements import NotUnderstoodError, Statements, is_blank, short_name
from kgvet.graph.datatypes import INTEGERS, STRING, TAGGED_STRING
from kgvet.graph.spellings import expanded
from kgvet.graph.taxonomy import TOP_CLASSES
from kgvet.graph.terms import XSD
from kgvet.rules.atoms import Atom, Constant, Variable
from kgvet.rules.constraint import A, B, Constraint
from kgvet.rules.demands import UNTYPED, Among, AtMost, OfKind, Within
from kgvet.rules.rule import Rule

C = Variable("c")

_KIND_OF_RANGE = dict.fromkeys(INTEGERS, "integer") | {
    expanded("rdfs:Literal"): "literal",
    expanded("rdf:PlainLiteral"): "text",
    STRING: "text",
    f"{XSD}decimal": "number",
}
"""The datatypes whose values other datatypes have too."""

_OF_RDFS = ("rdfs:subClassOf", "rdfs:subPropertyOf", "rdfs:domain", "rdfs:range")
_SAYS_NOTHING = (
    *("owl:Class", "owl:Ontology", "owl:Axiom", "owl:Annotation", "owl:Restriction"),
    *("owl:ObjectProperty", "owl:DatatypeProperty", "owl:AnnotationProperty", "owl:DataRange"),
    *("owl:DeprecatedClass", "owl:DeprecatedProperty", "owl:OntologyProperty", "owl:deprecated"),
    *("owl:Thing", "owl:NamedIndividual", "owl:sameAs", "owl:differentFrom", "owl:versionInfo"),
    *("owl:versionIRI", "owl:priorVersion", "owl:backwardCompatibleWith", "owl:incompatibleWith"),
)
"""Declarations and annotations."""


class Ontology:
    def __init__(self, statements: Statements, type_relation: str) -> None:
        self._statements, self._type = statements, type_relation

    def rules(self) -> Iterator[Rule | Skipped]:
        """What is said of a blank node is read as part of the axiom that mentions that node."""
        for subject, predicate, object_ in self._statements:
            name = object_ if predicate == "rdf:type" else predicate
            stands_alone = not is_blank(subject) or name.startswith(("owl:All", "owl:Negative"))
            stands_alone |= name in ("rdfs:subClassOf", "owl:equivalentClass", "owl:disjointWith")
            is_axiom = name.startswith("owl:") or name in _OF_RDFS
            if is_axiom and name not in _SAYS_NOTHING and stands_alone:
                try:
                    yield from self._axiom(subject, name, object_)
                except KgvetError as error:
                    shown = ("[]" if is_blank(each) else each for each in (subject, object_))
                    yield Skipped(0, f" {predicate} ".join(shown), f"{error}".rstrip(".") + ".")

    def _axiom(self, subject: str, name: str, object_: str) -> Iterator[Rule]:
        forth, back = Atom(subject, A, B), Atom(subject, B, A)
        match name:
            case "rdfs:subClassOf":
                yield from self._subclass(subject, object_)
            case "owl:equivalentClass":
                yield from self._subclass(subject, object_)
                yield from self._subclass(object_, subject)
            case "owl:disjointWith":
                yield from self._disjoint_classes([subject, object_])
            case "owl:AllDisjointClasses":
                yield from self._disjoint_classes(self._members(subject))
            case "owl:disjointUnionOf":
                yield from self._disjoint_classes(operands := self._statements.items(object_))
                yield from (
                    rule for operand in operands for rule in self._subclass(operand, subject)
                )
            case "rdfs:subPropertyOf":
                yield from _entailment(self._atom(object_, A, B), forth)
            case "owl:equivalentProperty":
                yield from _both_ways(forth, self._atom(object_, A, B))
            case "owl:inverseOf":
                yield from _both_ways(forth, self._atom(object_, B, A))
            case "owl:SymmetricProperty":
                yield from _entailment(forth, back)
            case "owl:TransitiveProperty":
                yield from _entailment(forth, Atom(subject, A, C), Atom(subject, C, B))
            case "owl:propertyChainAxiom":
                steps = self._statements.items(object_)
                ends = [A, *(Variable(f"v{at}") for at in range(len(steps) - 1)), B]
                yield from _entailment(forth, *map(self._atom, steps, ends, ends[1:], strict=False))
            case "owl:FunctionalProperty":
                yield Constraint.on(forth, B, AtMost(1))
            case "owl:InverseFunctionalProperty":
                yield Constraint.on(forth, A, AtMost(1))
            case "owl:AsymmetricProperty":
                yield _denial(forth, back)
            case "owl:IrreflexiveProperty":
                yield _denial(Atom(subject, A, A))
            case "owl:propertyDisjointWith" | "owl:AllDisjointProperties":
                members = self._members(subject) if is_blank(subject) else [subject, object_]
                for pair in combinations(members, 2):
                    first, second = (self._atom(each, A, B) for each in pair)
                    yield from (_denial(first, second), _denial(second, first))
            case "rdfs:domain" | "rdfs:range":
                yield from self._domain_or_range(
                    subject, A if name == "rdfs:domain" else B, object_
                )
            case "owl:imports":
                raise NotUnderstoodError("an import is not followed. Import that file too")
            case _:
                raise NotUnderstoodError(f"{name} is not read")

    def _domain_or_range(self, relation: str, end: Variable, node: str) -> Iterator[Rule]:
        # A graph that carries a copy of RDFS itself means nothing by that.
        if short_name(relation).startswith(("rdf:", "rdfs:", "owl:")):
            return
        if demand := self._demand(node):
            yield Constraint.on(Atom(relation, A, B), end, demand)
        kinds = self._statements.about(relation).get("rdf:type", ())
        if end == B and "owl:ObjectProperty" in kinds:
            yield Constraint.on(Atom(relation, A, B), B, OfKind(kinds=("blank", "iri")))
        low, high = INTEGERS.get(expanded(node), (-math.inf, math.inf))
        if bounds := [(s, f"{v:.0f}") for s, v in ((">=", low), ("<=", high)) if abs(v) < 2**32]:
            yield Constraint.on(Atom(relation, A, B), B, Within(tuple(bounds)))

    def _subclass(self, child: str, parent: str) -> Iterator[Rule]:
        if is_blank(parent) and (both := self._statements.one(parent, "owl:intersectionOf")):
            for operand in sorted(self._statements.items(both), key=is_blank):
                yield from _entailment(self._typed(operand), self._typed(child))
        elif parent not in TOP_CLASSES:
            yield from _entailment(self._typed(parent), self._typed(child))

    def _disjoint_classes(self, classes: Sequence[str]) -> Iterator[Rule]:
        named = sorted(set(map(self._named, classes)))
        for at, first in enumerate(named[:-1], start=1):
            yield Constraint.on(self._typed(first), A, OfKind(tuple(named[at:]), negated=True))

    def _demand(self, node: str) -> OfKind | Among | None:
        """What a domain or a range asks for, if anything."""
        if is_blank(node) and (listed := self._statements.one(node, "owl:oneOf")):
            return Among(tuple(map(self._named, self._statements.items(listed))))
        union = self._statements.one(node, "owl:unionOf") if is_blank(node) else None
        options = [*map(self._named, self._statements.items(union) if union else [node])]
        if not options or set(options) & set(TOP_CLASSES):
            return None
        datatypes = {expanded(each) for each in options if self._is_datatype(each)}
        classes = tuple(each for each in options if expanded(each) not in datatypes)
        kinds = [_KIND_OF_RANGE[each] for each in datatypes & _KIND_OF_RANGE.keys()]
        exact = tuple(datatypes - _KIND_OF_RANGE.keys())
        return OfKind(classes, exact, (*kinds, *[UNTYPED] * bool(classes)))

    def _is_datatype(self, term: str) -> bool:
        built_in = expanded(term).startswith(XSD) or expanded(term) in (
            *_KIND_OF_RANGE,
            TAGGED_STRING,
        )
        built_in |= short_name(term) in ("rdf:XMLLiteral", "rdf:HTML", "rdf:JSON")
        return built_in or "rdfs:Datatype" in self._statements.about(term).get("rdf:type", ())

    def _typed(self, term: str) -> Atom:
        return Atom(self._type, A, Constant(self._named(term)))

    def _atom(self, node: str, subject: Variable, object_: Variable) -> Atom:
        """Of a property, or of the unnamed inverse of one."""
        if is_blank(node) and (inverse := self._statements.one(node, "owl:inverseOf")):
            return Atom(self._named(inverse), object_, subject)
        return Atom(self._named(node), subject, object_)

    def _members(self, node: str) -> list[str]:
        return self._statements.items(self._statements.one(node, "owl:members") or node)

    def _named(self, node: str) -> str:
        if is_blank(node):
            predicates = [name for name in self._statements.about(node) if name.startswith("owl:")]
            what = ", ".join(sorted(set(predicates) - {"owl:onProperty", "owl:onClass"}))
            raise NotUnderstoodError(f"an expression with {what or 'a blank node'} is not read")
        return node


def _entailment(head: Atom, *body: Atom) -> Iterator[Rule]:
    if head not in body:
        yield Rule(head, body, bindings="distinct" if head.constants else "any")


def _both_ways(first: Atom, second: Atom) -> Iterator[Rule]:
    yield from _entailment(first, second)
    yield from _entailment(second, first)


def _denial(head: Atom, *others: Atom) -> Rule:
    return Rule(head, (head, *others), negative=True, bindings="any")
