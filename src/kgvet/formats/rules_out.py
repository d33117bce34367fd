"""Rules as AMIE's and AnyBURL's text, JSON, SPARQL, and our own text."""

import re
from collections.abc import Callable
from typing import Any

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.rdf_out import spelling
from kgvet.formats.rules_in import Skipped
from kgvet.graph.terms import DAY, NUMBER, XSD
from kgvet.rules.atoms import Argument, Atom, Constant, Variable, variables
from kgvet.rules.parser import parse_rule
from kgvet.rules.plan import DISTINCT
from kgvet.rules.rule import Rule
from kgvet.rules.shape import Shape

FORMATS = ("txt", "json", "amie", "anyburl", "sparql")
_AMIE_COLUMNS = {
    "Head Coverage": "head_coverage",
    "Std Confidence": "confidence",
    "PCA Confidence": "pca_confidence",
    "Positive Examples": "support",
    "Body size": "body_size",
    "PCA Body size": "pca_body_size",
}
_Row = dict[str, Any]


def rules_text(rules: pl.DataFrame, format: str, base: str | None) -> tuple[str, list[Skipped]]:
    """The file, and the rules that the format cannot hold."""
    if format == "json":
        return rules.write_json() + "\n", []
    if format == "txt":
        return "".join(rules["rule"] + "\n"), []
    writers: dict[str, Callable[[Rule, _Row], str]] = {"amie": _amie, "anyburl": _anyburl}
    spell, lines, skipped = spelling(base), [], []
    write = writers.get(format, lambda rule, _: _pattern(rule, spell))
    for place, row in enumerate(rules.iter_rows(named=True), start=1):
        try:
            lines.append(write(parse_rule(row["rule"]), row) + "\n")
        except KgvetError as error:
            skipped.append(Skipped(place, row["rule"], str(error)))
    if format == "amie":
        lines.insert(0, "\t".join(["Rule", *_AMIE_COLUMNS, "Bindings"]) + "\n")
    if format == "sparql":
        patterns = "  UNION\n".join(lines) or "  FILTER(false)\n"
        lines = [
            f"SELECT DISTINCT ?rule ?holds ?subject ?relation ?object WHERE {{\n{patterns}}}\n"
        ]
    return "".join(lines), skipped


def _require_plain(rule: Rule, clash: str) -> None:
    if rule.negative or rule.exceptions or rule.comparisons:
        raise KgvetError("the format has no negation and no comparisons.")
    for atom in (rule.head, *rule.body):
        constants = (end.term for end in atom.arguments if isinstance(end, Constant))
        if odd := [term for term in (atom.relation, *constants) if re.search(clash, term)]:
            raise KgvetError(f"the format cannot spell {odd[0]}.")


def _amie(rule: Rule, row: _Row) -> str:
    def triple(atom: Atom) -> str:
        left, right = (
            f"?{a}" if isinstance(a, Variable) else f"<{a.term}>" for a in atom.arguments
        )
        return f"{left}  <{atom.relation}>  {right}"

    _require_plain(rule, r"[^\S ]|  |[<>?]|, |^(?:differentFrom|equals)$")
    text = f"{'  '.join(map(triple, rule.body))}   => {triple(rule.head)}"
    return "\t".join(
        [text, *(str(row[column]) for column in _AMIE_COLUMNS.values()), rule.bindings]
    )


def _anyburl(rule: Rule, row: _Row) -> str:
    """AnyBURL takes a body that is one path from a variable of the head."""
    _require_plain(rule, r"[\s(),]|<=|=>|^(?:[A-Z]|me_myself_i|<.*>)$")
    if rule.bindings == "any":
        raise KgvetError("AnyBURL's variables are distinct. Mine with bindings=distinct.")
    names: dict[Argument, str] = {
        e: n for e, n in zip(rule.head.arguments, "XY", strict=True) if isinstance(e, Variable)
    }
    at: Argument | None = next(iter(names), None)
    path, left = [], list(rule.body)
    while (
        left
        and isinstance(at, Variable)
        and len(onward := [a for a in left if at in a.arguments]) == 1
    ):
        left.remove(atom := onward[0])
        path.append(atom)
        at = atom.object if atom.subject == at else atom.subject
        if isinstance(at, Variable):
            names.setdefault(at, chr(ord("A") + len(path) - 1))
    loops = any(atom.subject == atom.object for atom in (rule.head, *rule.body))
    if (
        left
        or loops
        or len(path) > 20
        or (len(variables(rule.head)) == 2 and at != rule.head.object)
    ):
        raise KgvetError("its body is not one path from the head.")

    def text(atom: Atom) -> str:
        ends = (end.term if isinstance(end, Constant) else names[end] for end in atom.arguments)
        return f"{atom.relation}({','.join(ends)})"

    counts = (row[column] for column in ("body_size", "support", "confidence"))
    return "\t".join([*map(str, counts), f"{text(rule.head)} <= {', '.join(map(text, path))}"])


def _pattern(rule: Rule, spell: Callable[[str, str], str]) -> str:
    """The rule's instances, as one branch of a query."""

    def term(end: Argument) -> str:
        if isinstance(end, Constant) and end.term.startswith("_:"):
            raise KgvetError("SPARQL cannot refer to a blank node.")
        return f"?{end}" if isinstance(end, Variable) else spell("object", end.term)

    def value(end: Argument) -> str:
        if isinstance(end, Constant) and re.fullmatch(DAY, end.term):
            return f'"{end.term}"^^<{XSD}date>'
        return (
            end.term if isinstance(end, Constant) and re.fullmatch(NUMBER, end.term) else term(end)
        )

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
        *(f"FILTER({value(c.left)} {c.operator} {value(c.right)})" for c in rule.comparisons),
        *(f"FILTER(!sameTerm(?{names[test.x]}, ?{names[test.y]}))" for test in apart),
        *(f"BIND({text} AS ?{name})" for name, text in bound.items()),
    ]
    return "  {\n" + "".join(f"    {line}\n" for line in lines) + "  }"
