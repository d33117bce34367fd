"""A patch as commands for Wikidata's QuickStatements, in its first syntax."""

import re

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.rdf_out import literal_value
from kgvet.graph.fact import FACT
from kgvet.graph.terms import LITERAL, NUMBERS, typed

_ID = r"(?:wdt?:|https?://www\.wikidata\.org/(?:entity|prop/direct)/)?([QPLM][1-9][0-9]*)"
_DATE = r"\+?(-?[0-9]{4,})(?:-([0-9]{2}))?(?:-([0-9]{2}))?(?:T00:00:00)?Z?"
_DECIMAL = r"[+-]?[0-9]+(?:\.[0-9]+)?"
_SYNTAX = r"[\x00-\x1f|]|/\*"
"""These would end a value or a command, and QuickStatements has no escapes."""


def quickstatements(patch: pl.DataFrame) -> str:
    lines, scales = [], typed(patch["object"])["scale"]
    for (*fact, action), scale in zip(
        patch.select(*FACT, "action").iter_rows(), scales, strict=True
    ):
        subject, relation = (re.fullmatch(_ID, term) for term in fact[:2])
        if not subject or not relation or relation[1][0] != "P":
            raise _cannot(fact[1] if subject else fact[0], "it is not a Wikidata id for that place")
        sign = "-" if action == "remove" else ""
        lines.append(f"{sign}{subject[1]}\t{relation[1]}\t{_value(fact[2], scale)}\n")
    return "".join(lines)


def _value(term: str, scale: int) -> str:
    if item := re.fullmatch(_ID, term):
        return item[1]
    literal = re.fullmatch(LITERAL, term, re.DOTALL)
    text = literal_value(literal[1]) if literal else term
    if scale == NUMBERS and re.fullmatch(_DECIMAL, text):
        return text
    if scale and scale != NUMBERS and (date := re.fullmatch(_DATE, text)):
        year, month, day = date.groups("00")
        precision = 9 + (month != "00") + (day != "00")
        return f"{'' if year[0] == '-' else '+'}{year}-{month}-{day}T00:00:00Z/{precision}"
    is_text = literal and (literal[2] or "string").endswith(("string", "anyURI"))
    if scale or not (is_text or re.match("https?://", term)):
        raise _cannot(term, "it is not a Wikidata id, a text, a URL, a decimal or a day")
    if re.search(_SYNTAX, text):
        raise _cannot(term, "it has a tab, a line break, | or /*")
    tag = term[len(literal[1]) + 2 :] if literal else ""
    return f'{tag[1:]}:"{text}"' if tag.startswith("@") else f'"{text}"'


def _cannot(term: str, why: str) -> KgvetError:
    return KgvetError(f"QuickStatements cannot take {term}: {why}. Choose another format.")
