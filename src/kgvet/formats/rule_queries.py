"""A rule as a SPARQL pattern that finds the same instances in a store."""

import re

from kgvet.errors import KgvetError
from kgvet.formats.rdf_out import Spelling
from kgvet.graph.spellings import quoted
from kgvet.graph.terms import DAY, XSD
from kgvet.rules.atoms import Argument, Atom, Comparison, Constant, Variable, variables
from kgvet.rules.parser import NUMBER
from kgvet.rules.plan import DISTINCT
from kgvet.rules.rule import Rule
from kgvet.rules.shape import Shape

_DATE_TYPES = ", ".join(
    f"<{XSD}{name}>" for name in ("date", "dateTime", "dateTimeStamp", "gYear", "gYearMonth")
)
_ZONE = "(Z|[+-][0-9]{2}:[0-9]{2}|)$"
_COMPLETIONS = (
    ("^(-?[0-9]+)" + _ZONE, "$1-01$2"),
    ("^(-?[0-9]+-[0-9]{2})" + _ZONE, "$1-01$2"),
    ("^(-?[0-9]+-[0-9]{2}-[0-9]{2})" + _ZONE, "$1 00:00:00$2"),
    (" ", "T"),  # Some engines would read $1T as the name of a group.
    ("(T[0-9:.]+)$", "$1+00:00"),
)
"""In turn, these complete a year, a month or a day to its first instant, by default in UTC."""


def rule_pattern(rule: Rule, spell: Spelling) -> str:
    """The rule's instances, as one branch of a query."""

    def term(end: Argument) -> str:
        if isinstance(end, Constant) and end.term.startswith("_:"):
            raise KgvetError("SPARQL cannot refer to a blank node.")
        return f"?{end}" if isinstance(end, Variable) else spell("object", end.term)

    def compared(end: Argument) -> str:
        if isinstance(end, Constant) and re.match(DAY, end.term):
            return f"{quoted(end.term)}^^<{XSD}dateTimeStamp>"
        is_number = isinstance(end, Constant) and re.fullmatch(NUMBER, end.term)
        return str(end).strip('"') if is_number else term(end)

    def triple(atom: Atom) -> str:
        return f"{term(atom.subject)} {spell('relation', atom.relation)} {term(atom.object)} ."

    names, head = variables(rule.head, *rule.body), rule.head
    apart = (test for test in Shape.of(rule)[0].body() if test.kind == DISTINCT)
    bound = {
        "rule": f'"{rule.id}"',
        "holds": str(not rule.negative).lower(),
        "subject": term(head.subject),
        "relation": spell("relation", head.relation),
        "object": term(head.object),
    }
    lines = [
        *map(triple, rule.body),
        *(f"FILTER NOT EXISTS {{ {triple(atom)} }}" for atom in rule.exceptions),
        *(f"FILTER({_test(c, *map(compared, c.arguments))})" for c in rule.comparisons),
        *(f"FILTER(!sameTerm(?{names[test.x]}, ?{names[test.y]}))" for test in apart),
        *(f"BIND({text} AS ?{name})" for name, text in bound.items()),
    ]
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
