"""Constraints as SHACL shapes in Turtle, which find the same violations in a store."""

import re
from collections.abc import Iterable, Sequence

from kgvet.errors import BaseNeededError, KgvetError
from kgvet.formats.rdf_out import Spelling, iri
from kgvet.formats.rule_queries import RulePattern
from kgvet.formats.rules_in import Skipped
from kgvet.formats.shacl_in import BOUNDS, OWN_SHAPES
from kgvet.formats.statements import short_name
from kgvet.graph.datatypes import INTEGERS, STRING, TAGGED_STRING
from kgvet.graph.names import Names
from kgvet.graph.spellings import PREFIXES, quoted
from kgvet.graph.taxonomy import Taxonomy
from kgvet.graph.terms import DATE_TYPES, DATES, NUMBER, XSD
from kgvet.rules.atoms import Argument, Atom, Comparison, Constant, Variable
from kgvet.rules.constraint import A, B, Constraint
from kgvet.rules.demands import UNTYPED, Among, AtLeast, AtMost, Matches, OfKind, Within
from kgvet.rules.rule import Rule

_NODE_KINDS = {"iri": "sh:IRI", "blank": "sh:BlankNode", "literal": "sh:Literal"}
_DATATYPES = {
    "text": [STRING, TAGGED_STRING],
    "integer": list(INTEGERS),
    "number": [*INTEGERS, *(f"{XSD}{name}" for name in ("decimal", "double", "float"))],
    "date": [f"{XSD}{name}" for name in DATE_TYPES],
}
_BOUND_NAMES = {operator: name for name, operator in BOUNDS.items()}


def shapes_text(
    rules: Sequence[Rule], spelling: Spelling, taxonomy: Taxonomy, names: Names
) -> tuple[str, list[Skipped]]:
    """The file, and the constraints that it cannot hold. A shape's IRI has its rule's id."""
    prefixes = (f"@prefix {name}: <{PREFIXES[name]}> .\n" for name in ("sh", "rdfs", "owl", "xsd"))
    writer, chunks, skipped = _Writer(spelling, taxonomy), [*prefixes], []
    for place, rule in enumerate(rules, start=1):
        try:
            lines = writer.constraint(rule) if isinstance(rule, Constraint) else writer.denial(rule)
        except BaseNeededError:
            raise
        except KgvetError as error:
            skipped.append(Skipped(place, str(rule), str(error)))
            continue
        about = [f"rdfs:label {quoted(rule.in_words(names.name))}"]
        about.append(f"rdfs:comment {quoted(str(rule))}")
        body = " ;\n    ".join([*about, *lines])
        chunks.append(f"\n<{OWN_SHAPES}{rule.id}> a sh:NodeShape ;\n    {body} .\n")
    return "".join(chunks), skipped


class _Writer:
    """Gives the lines of a shape. A *test* is a predicate and its object, such as `sh:class C`."""

    def __init__(self, spelling: Spelling, taxonomy: Taxonomy) -> None:
        self._spelling, self._taxonomy = spelling, taxonomy

    def denial(self, rule: Rule) -> list[str]:
        """A negative rule is in SHACL Core if it keeps two relations apart, and else a query."""
        head, others = rule.head, [atom for atom in rule.body if atom != rule.head]
        is_plain = rule.bindings == "any" and not (rule.exceptions or rule.comparisons)
        ends = [set(atom.arguments) for atom in (head, *others)]
        target = self._subjects_of(head, head.subject)
        if is_plain and ends == [{A, B}] * 2:
            test = f"sh:disjoint {self._relation(head.relation)}"
            return [target, _property(self._path(others[0], A), test)]
        if isinstance(head.subject, Constant):
            target = f"sh:targetNode {self._term(head.subject.term)}"
        pattern = RulePattern(self._spelling, {B: "?value", A: "$this"})
        return [target, _query([pattern.triple(head), *pattern.body(rule)], B in head.arguments)]

    def constraint(self, rule: Constraint) -> list[str]:
        head, scope, demand = rule.head, rule.scope, rule.demand
        other = B if rule.end == A else A
        if isinstance(demand, AtLeast | AtMost):
            focus = other
        elif head.constants:
            focus = rule.end
        else:
            focus = B if scope and B in scope.arguments else A
        conditions = [*rule.body, *[head] * (focus == rule.end)]
        excuses: list[str]
        if rule.node:
            target, excuses = f"sh:targetNode {self._term(rule.node)}", []
        else:
            target, excuses = self._target(conditions.pop(0) if conditions else head, focus)
        excuses += [self._holds(each, focus) for each in conditions]

        if isinstance(demand, Within) and DATES in demand.values()["scale"] and not excuses:
            return [target, self._dated(head, rule.end, focus, demand)]
        tests = self._tests(rule)
        if focus != rule.end:
            tests = [_property(self._path(head, focus), *tests)]
        if excuses:
            tests = [_any([*(f"sh:not [ {each} ]" for each in excuses), " ; ".join(tests)])]
        return [target, *tests]

    def _tests(self, rule: Constraint) -> list[str]:
        match demand := rule.demand:
            case AtLeast(count):
                return [f"sh:minCount {count}"]
            case AtMost(count):
                return [f"sh:maxCount {count}"]
            case Among(terms):
                return [f"sh:in ( {' '.join(map(self._term, terms))} )"]
            case Matches(pattern):
                flags = re.match(r"\(\?([smix]+)\)", pattern)
                own = [f"sh:pattern {quoted(pattern[flags.end() if flags else 0 :])}"]
                return own + ([f"sh:flags {quoted(flags[1])}"] if flags else [])
            case Within(bounds):
                return [f"{_BOUND_NAMES[sign]} {self._bound(term)}" for sign, term in bounds]
        test = _any(self._options(demand))
        return [f"sh:not [ {test} ]" if demand.negated else test]

    def _options(self, demand: OfKind) -> Iterable[str]:
        yield from (test for term in demand.classes for test in self._of_class(term))
        datatypes = [*demand.datatypes, *(d for k in demand.kinds for d in _DATATYPES.get(k, ()))]
        for each in datatypes:
            is_xsd = re.fullmatch(r"\w+", local := each.removeprefix(XSD)) and local != each
            yield f"sh:datatype {f'xsd:{local}' if is_xsd else iri(each)}"
        yield from (f"sh:nodeKind {_NODE_KINDS[k]}" for k in demand.kinds if k in _NODE_KINDS)
        if UNTYPED in demand.kinds:
            path = self._relation(self._taxonomy.type_relation or "rdf:type")
            yield f"sh:path {path} ; sh:in ( owl:Thing owl:NamedIndividual rdfs:Resource )"

    def _of_class(self, term: str) -> list[str]:
        """A store follows only its own subclass statements, so imported ones are written out."""
        roots, taxonomy = map(self._term, self._taxonomy.roots(term)), self._taxonomy
        if self._has_rdf_types:
            return [f"sh:class {root}" for root in roots]
        path = self._relation(str(taxonomy.type_relation))
        if taxonomy.subclass_relation:
            path = f"( {path} [ sh:zeroOrMorePath {self._relation(taxonomy.subclass_relation)} ] )"
        return [_property(path, f"sh:hasValue {root}") for root in roots]

    def _target(self, scope: Atom, focus: Variable) -> tuple[str, list[str]]:
        """The target; and if that is wider than the scope, the test that tells the two apart."""
        if self._has_rdf_types and (term := self._class_of(scope)):
            roots = map(self._term, self._taxonomy.roots(term))
            return f"sh:targetClass {', '.join(roots)}", []
        return self._subjects_of(scope, focus), [self._holds(scope, focus)] * bool(scope.constants)

    def _holds(self, atom: Atom, focus: Variable) -> str:
        if term := self._class_of(atom):
            return _any(self._of_class(term))
        tests = [f"sh:hasValue {self._term(each)}" for each in atom.constants]
        return _property(self._path(atom, focus), *tests or ["sh:minCount 1"])

    def _dated(self, head: Atom, end: Variable, focus: Variable, demand: Within) -> str:
        """SHACL Core cannot compare dates of different datatypes, which a query can."""
        pattern = RulePattern(self._spelling, {A: "?value", B: "?value", focus: "$this"})
        tests = (pattern.test(Comparison(sign, end, Constant(t))) for sign, t in demand.bounds)
        lines = [f"FILTER(!COALESCE({' && '.join(tests)}, false))"]
        return _query([pattern.triple(head)] * (focus != end) + lines, focus != end)

    def _class_of(self, atom: Atom) -> str | None:
        is_type = atom.relation == self._taxonomy.type_relation
        return atom.object.term if is_type and isinstance(atom.object, Constant) else None

    @property
    def _has_rdf_types(self) -> bool:
        types, subclass = self._taxonomy.type_relation, self._taxonomy.subclass_relation
        standard = short_name(subclass or "rdfs:subClassOf") == "rdfs:subClassOf"
        return standard and short_name(types or "rdf:type") == "rdf:type"

    def _subjects_of(self, atom: Atom, focus: Argument) -> str:
        side = "Subjects" if atom.subject == focus else "Objects"
        return f"sh:target{side}Of {self._relation(atom.relation)}"

    def _path(self, atom: Atom, start: Variable) -> str:
        relation = self._relation(atom.relation)
        return relation if atom.subject == start else f"[ sh:inversePath {relation} ]"

    def _bound(self, term: str) -> str:
        if re.match(NUMBER, term):
            return term
        dated = f"{quoted(term)}^^xsd:{'dateTime' if 'T' in term else 'date'}"
        return self._term(term) if term.startswith('"') else dated

    def _relation(self, term: str) -> str:
        return self._spelling("relation", term)

    def _term(self, term: str) -> str:
        if term.startswith("_:"):
            raise KgvetError("a shape cannot refer to a blank node of the graph.")
        is_number = self._spelling.schemes is None and re.match(
            NUMBER, term
        )  # RDF has no plain ids.
        return term if is_number else self._spelling("object", term)


def _property(path: str, *tests: str) -> str:
    return f"sh:property [ sh:path {path} ; {' ; '.join(tests)} ]"


def _any(tests: Iterable[str]) -> str:
    first, *rest = tests
    if not rest and not first.startswith("sh:path"):
        return first
    return f"sh:or ( {' '.join(f'[ {test} ]' for test in (first, *rest))} )"


def _query(lines: Sequence[str], has_value: bool) -> str:
    select = (
        f"SELECT DISTINCT $this{' ?value' * has_value} WHERE {{ {' '.join(dict.fromkeys(lines))} }}"
    )
    return f"sh:sparql [ sh:select {quoted(select)} ]"
