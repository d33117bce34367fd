"""SHACL Core's shapes, as constraints. See docs/reference/constraints.md."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from kgvet.errors import KgvetError
from kgvet.formats.rules_in import Skipped
from kgvet.formats.statements import NotUnderstoodError, Statements, is_blank, short_name
from kgvet.graph.spellings import expanded, split_literal
from kgvet.graph.taxonomy import TOP_CLASSES
from kgvet.graph.terms import NUMBER
from kgvet.rules.atoms import Atom, Comparison, Constant, Variable
from kgvet.rules.constraint import ANYTHING, Constraint, Scope
from kgvet.rules.demands import UNTYPED, Among, AtLeast, AtMost, Demand, Matches, OfKind, Within
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule

FOCUS, VALUE = Variable("focus"), Variable("value")
OWN_SHAPES = "urn:kgvet:"
"""The IRI of a shape that kgvet writes is this and the id of its constraint."""

BOUNDS = {
    "sh:minInclusive": ">=",
    "sh:minExclusive": ">",
    "sh:maxInclusive": "<=",
    "sh:maxExclusive": "<",
}
_NODE_KINDS = {
    "sh:IRI": ("iri",),
    "sh:BlankNode": ("blank",),
    "sh:Literal": ("literal",),
    "sh:BlankNodeOrIRI": ("blank", "iri"),
    "sh:BlankNodeOrLiteral": ("blank", "literal"),
    "sh:IRIOrLiteral": ("iri", "literal"),
}
_TARGETS = ("sh:targetClass", "sh:targetSubjectsOf", "sh:targetObjectsOf", "sh:targetNode")
_NO_TESTS = (
    *(*_TARGETS, "sh:target", "sh:path", "sh:deactivated", "sh:severity", "sh:message", "sh:name"),
    *("sh:description", "sh:order", "sh:group", "sh:defaultValue", "sh:ignoredProperties"),
    *("sh:flags", "sh:qualifiedMinCount", "sh:qualifiedMaxCount"),
)
_DEEPEST = 8


class Shapes:
    def __init__(self, statements: Statements, type_relation: str) -> None:
        self._statements, self._type = statements, type_relation

    def rules(self) -> Iterator[Rule | Skipped]:
        """Each test of each shape becomes one constraint for each of the shape's targets."""
        for shape, _ in self._statements.pairs("sh:target"):
            yield Skipped(0, _shown(shape), "sh:target is not read.")
        for shape, scope in self._targets():
            found = list(self._shape(shape, scope, _shown(shape)))
            is_unread = all(isinstance(each, Skipped) for each in found)
            yield from (
                [own] if found and is_unread and (own := self._written_from(shape)) else found
            )

    def _written_from(self, shape: str) -> Rule | None:
        """The constraint that kgvet wrote this shape for. It is in the shape's comment."""
        comment = self._statements.one(shape, "rdfs:comment")
        if comment and shape.startswith(OWN_SHAPES):
            with suppress(KgvetError):
                rule = parse_rule(_text(comment))
                return rule if shape == OWN_SHAPES + rule.id else None
        return None

    def _targets(self) -> Iterator[tuple[str, Scope]]:
        pairs = self._statements.pairs
        shapes = {
            s for s, kind in pairs("rdf:type") if kind in ("sh:NodeShape", "sh:PropertyShape")
        }
        classes = [s for s, kind in pairs("rdf:type") if kind in ("rdfs:Class", "owl:Class")]
        for shape, term in (*pairs("sh:targetClass"), *((c, c) for c in classes if c in shapes)):
            yield shape, Atom(self._type, FOCUS, Constant(term))
        for shape, term in pairs("sh:targetSubjectsOf"):
            yield shape, Atom(self._relation(term), FOCUS, ANYTHING)
        for shape, term in pairs("sh:targetObjectsOf"):
            yield shape, Atom(self._relation(term), ANYTHING, FOCUS)
        for shape, term in pairs("sh:targetNode"):
            yield shape, Comparison("=", FOCUS, Constant(term))

    def _shape(
        self, shape: str, scope: Scope, name: str, within: tuple[str, ...] = ()
    ) -> Iterator[Rule | Skipped]:
        if shape in within or _is_true(self._statements.one(shape, "sh:deactivated")):
            return
        path = self._statements.one(shape, "sh:path")
        name += f", {_shown(path)}" if path else ""
        for test, value in self._tests(shape):
            try:
                if (
                    test in ("sh:property", "sh:node", "sh:and")
                    and not path
                    and len(within) < _DEEPEST
                ):
                    operands = self._statements.items(value) if test == "sh:and" else [value]
                    for operand in operands:
                        yield from self._shape(operand, scope, name, (*within, shape))
                elif path:
                    yield from self._on_values(shape, self._atom(path), test, value, scope)
                elif isinstance(scope, Atom):
                    yield Constraint.on(scope, FOCUS, self._demand(shape, test, value))
                else:
                    raise NotUnderstoodError("of a sh:targetNode, only properties are checked")
            except KgvetError as error:
                yield Skipped(0, f"{name}, {test}", f"{error}".rstrip(".") + ".")

    def _on_values(
        self, shape: str, atom: Atom, test: str, value: str, scope: Scope
    ) -> Iterator[Rule]:
        whole = Atom(atom.relation, *(ANYTHING if end == VALUE else end for end in atom.arguments))
        if test == "sh:minCount":
            if count := _count(value):
                yield Constraint.on(atom, VALUE, AtLeast(count), scope)
        elif test == "sh:disjoint" and scope == Atom(value, FOCUS, ANYTHING):
            head = Atom(value, FOCUS, VALUE)
            yield Rule(head, (head, atom), negative=True, bindings="any")
        else:
            demand = (
                AtMost(_count(value)) if test == "sh:maxCount" else self._demand(shape, test, value)
            )
            yield Constraint.on(atom, VALUE, demand, None if scope == whole else scope)

    def _tests(self, shape: str) -> list[tuple[str, str]]:
        return [
            (name, value)
            for name, values in self._statements.about(shape).items()
            if name.startswith("sh:") and name not in _NO_TESTS
            for value in values
            if name not in ("sh:closed", "sh:uniqueLang") or _is_true(value)
        ]

    def _demand(self, shape: str, test: str, value: str) -> Demand:
        if test == "sh:pattern":
            flags = _text(self._statements.one(shape, "sh:flags") or "")
            return Matches(f"(?{flags})" * bool(flags) + _text(value))
        if test == "sh:minLength":
            return Matches(f"(?s)^.{{{_count(value)}}}")
        if test == "sh:maxLength":
            return Matches(f"(?s)^.{{0,{_count(value)}}}$")
        if test in BOUNDS:
            text = _text(value)
            is_number = re.match(NUMBER, text) and "#gYear" not in value and "^^" in value
            return Within(((BOUNDS[test], text if is_number else value),))
        if test == "sh:in" and (terms := self._statements.items(value)):
            return Among(tuple(terms))
        if test == "sh:not":
            return replace(self._option(value, 0), negated=True)
        return self._kind(test, value, 0)

    def _kind(self, test: str, value: str, depth: int) -> OfKind:
        if test == "sh:class" and not is_blank(value):
            return OfKind(classes=(value,))
        if test == "sh:datatype" and not is_blank(value):
            return OfKind(datatypes=(expanded(value),))
        if test == "sh:nodeKind" and short_name(value) in _NODE_KINDS:
            return OfKind(kinds=_NODE_KINDS[short_name(value)])
        if test == "sh:or" and depth < _DEEPEST and (operands := self._statements.items(value)):
            options = [self._option(operand, depth + 1) for operand in operands]
            fields = ("classes", "datatypes", "kinds")
            classes, datatypes, kinds = (sum((getattr(o, f) for o in options), ()) for f in fields)
            return OfKind(classes, datatypes, kinds)
        is_misplaced = bool(depth) or test in ("sh:node", "sh:and", "sh:property")
        raise NotUnderstoodError(f"{test} is not read{' here' * is_misplaced}")

    def _option(self, shape: str, depth: int) -> OfKind:
        """A shape within sh:or or sh:not, which may have one test of a class or a kind."""
        one, tests = self._statements.one, self._tests(shape)
        if (path := one(shape, "sh:path")) and [name for name, _ in tests] == ["sh:in"]:
            allowed = set(self._statements.items(tests[0][1]))
            if self._relation(path) == self._type and allowed <= set(TOP_CLASSES):
                return OfKind(kinds=(UNTYPED,))
        if path or len(tests) != 1:
            raise NotUnderstoodError("only a choice of classes, datatypes and node kinds is read")
        return self._kind(*tests[0], depth + 1)

    def _atom(self, path: str) -> Atom:
        if not is_blank(path):
            return Atom(self._relation(path), FOCUS, VALUE)
        inverse = self._statements.one(path, "sh:inversePath")
        if inverse is None or is_blank(inverse):
            raise NotUnderstoodError("only a path of one property, or its inverse, is read")
        return Atom(self._relation(inverse), VALUE, FOCUS)

    def _relation(self, term: str) -> str:
        return self._type if short_name(term) == "rdf:type" else term


def _text(literal: str) -> str:
    return (split_literal(literal) or [literal])[0]


def _count(literal: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text := _text(literal)):
        raise NotUnderstoodError(f"{text} is no count")
    return int(text)


def _is_true(literal: str | None) -> bool:
    return bool(literal and re.match('"?(?:true|1)(?:"|$)', literal))


def _shown(node: str) -> str:
    return "[]" if is_blank(node) else node
