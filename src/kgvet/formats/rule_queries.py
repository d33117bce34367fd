"""A rule as a SPARQL pattern that finds the same instances in a store."""

import re
from collections.abc import Mapping

from kgvet.errors import KgvetError
from kgvet.formats.rdf_out import Spelling
from kgvet.graph.spellings import quoted
from kgvet.graph.terms import DATE_TYPES, DAY, XSD
from kgvet.rules.atoms import Argument, Atom, Comparison, Constant, Variable, variables
from kgvet.rules.parser import NUMBER
from kgvet.rules.plan import DISTINCT
from kgvet.rules.rule import Rule
from kgvet.rules.shape import Shape

_DATE_TYPES = ", ".join(f"<{XSD}{name}>" for name in DATE_TYPES)
_ZONE = "(Z|[+-][0-9]{2}:[0-9]{2}|)$"
_COMPLETIONS = (
    ("^(-?[0-9]+)" + _ZONE, "$1-01$2"),
    ("^(-?[0-9]+-[0-9]{2})" + _ZONE, "$1-01$2"),
    ("^(-?[0-9]+-[0-9]{2}-[0-9]{2})" + _ZONE, "$1 00:00:00$2"),
    (" ", "T"),  # Some engines would read $1T as the name of a group.
    ("(T[0-9:.]+)$", "$1+00:00"),
)
"""In turn, these complete a year, a month or a day to its first instant, by default in UTC."""


class RulePattern:
    """Spells the parts of rules in SPARQL. `names` are those of some of the variables."""

    def __init__(self, spell: Spelling, names: Mapping[Variable, str]) -> None:
        self._spell, self._names = spell, names

    def term(self, end: Argument) -> str:
        if isinstance(end, Variable):
            return self._names.get(end, f"?{end}")
        if end.term.startswith("_:"):
            raise KgvetError("SPARQL cannot refer to a blank node.")
        return self._spell("object", end.term)

    def triple(self, atom: Atom) -> str:
        relation = self._spell("relation", atom.relation)
        return f"{self.term(atom.subject)} {relation} {self.term(atom.object)} ."

    def test(self, comparison: Comparison) -> str:
        return _test(comparison, *map(self._compared, comparison.arguments))

    def body(self, rule: Rule) -> list[str]:
        names = [self.term(each) for each in variables(rule.head, *rule.body)]
        apart = (test for test in Shape.of(rule)[0].body() if test.kind == DISTINCT)
        return [
            *map(self.triple, rule.body),
            *(f"FILTER NOT EXISTS {{ {self.triple(atom)} }}" for atom in rule.exceptions),
            *(f"FILTER({self.test(comparison)})" for comparison in rule.comparisons),
            *(f"FILTER(!sameTerm({names[test.x]}, {names[test.y]}))" for test in apart),
        ]

    def _compared(self, end: Argument) -> str:
        if isinstance(end, Constant) and re.match(DAY, end.term):
            return f"{quoted(end.term)}^^<{XSD}dateTimeStamp>"
        is_number = isinstance(end, Constant) and re.fullmatch(NUMBER, end.term)
        return str(end).strip('"') if is_number else self.term(end)


def rule_pattern(rule: Rule, spell: Spelling) -> str:
    """The rule's instances, as one branch of a query."""
    pattern, head = RulePattern(spell, {}), rule.head
    bound = {
        "rule": f'"{rule.id}"',
        "holds": str(not rule.negative).lower(),
        "subject": pattern.term(head.subject),
        "relation": spell("relation", head.relation),
        "object": pattern.term(head.object),
    }
    lines = [*pattern.body(rule), *(f"BIND({text} AS ?{name})" for name, text in bound.items())]
    return "  {\n" + "".join(f"    {line}\n" for line in lines) + "  }"


def _test(comparison: Comparison, left: str, right: str) -> str:
    """Only numbers and dates have an order. Other terms are only equal or unequal."""
    if comparison.operator not in ("=", "!="):
        return f"{_value(left)} {comparison.operator} {_value(right)}"
    equal = f"COALESCE({_value(left)} = {_value(right)}, sameTerm({left}, {right}))"
    return equal if comparison.operator == "=" else f"!{equal}"


def _value(term: str) -> str:
    """A number as it is, and a date of any type as an instant. For other terms it is an error."""
    if re.fullmatch(NUMBER, term):
        return term
    text = f"STR({term})"
    for pattern, completed in _COMPLETIONS:
        text = f'REPLACE({text}, "{pattern}", "{completed}")'
    return f"IF(DATATYPE({term}) IN ({_DATE_TYPES}), <{XSD}dateTime>({text}), {term} * 1)"
