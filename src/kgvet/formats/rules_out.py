"""Rules as AMIE's and AnyBURL's text, JSON, SPARQL, and our own text."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from kgvet.errors import BaseNeededError, KgvetError
from kgvet.formats.rdf_out import Spelling
from kgvet.formats.rule_queries import rule_pattern
from kgvet.formats.rules_in import Skipped
from kgvet.rules.atoms import Argument, Atom, Constant, Variable, variables
from kgvet.rules.constraint import Constraint
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule

FORMATS = ("txt", "json", "amie", "anyburl", "sparql", "shacl")
_AMIE_COLUMNS = {
    "Head Coverage": "head_coverage",
    "Std Confidence": "confidence",
    "PCA Confidence": "pca_confidence",
    "Positive Examples": "support",
    "Body size": "body_size",
    "PCA Body size": "pca_body_size",
}
_Row = dict[str, Any]


def rules_text(
    rules: pl.DataFrame, format: str, spelling: Spelling, *, bracketed: bool
) -> tuple[str, list[Skipped]]:
    """The file, and the rules that the format cannot hold.

    AMIE takes angle brackets for part of a term, so it gets them only if the graph was `bracketed`.
    """
    if format == "json":
        return rules.write_json() + "\n", []
    if format == "txt":
        broken = pl.col("rule").str.contains(r"[\n\r\x00]")
        places = rules.with_row_index(offset=1).filter(broken)["index", "rule"].iter_rows()
        unwritten = [Skipped(at, text, "a literal has a line break.") for at, text in places]
        return "".join(rules.filter(~broken)["rule"] + "\n"), unwritten
    writers: dict[str, Callable[[Rule, _Row], str]] = {
        "amie": partial(_amie, bracketed=bracketed),
        "anyburl": _anyburl,
        "sparql": lambda rule, _: rule_pattern(rule, spelling),
    }
    write, lines, skipped = writers[format], [], []
    for place, row in enumerate(rules.iter_rows(named=True), start=1):
        try:
            if isinstance(rule := parse_rule(row["rule"]), Constraint):
                raise KgvetError("the format has no such constraints. SHACL has.")
            lines.append(write(rule, row) + "\n")
        except BaseNeededError:
            raise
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
        if odd := [term for term in (atom.relation, *atom.constants) if re.search(clash, term)]:
            raise KgvetError(f"the format cannot spell {odd[0]}.")


def _amie(rule: Rule, row: _Row, *, bracketed: bool) -> str:
    def term(text: str) -> str:
        return f"<{text}>" if bracketed and not text.startswith(('"', "_:")) else text

    def triple(atom: Atom) -> str:
        left, right = (f"?{a}" if isinstance(a, Variable) else term(a.term) for a in atom.arguments)
        return f"{left}  {term(atom.relation)}  {right}"

    _require_plain(rule, r"[^\S ]|  |^ | $|[<>?]|, |^(?:differentFrom|equals)$")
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
