"""Wikidata's JSON, of a dump or of some entities, as the direct claims that its RDF has."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.annotations import DESCRIPTION, NAME
from kgvet.formats.notes import SourceNotes
from kgvet.formats.opening import opened
from kgvet.formats.wikidata import DIRECT, ENTITY, NO_UNIT, QUALITIES
from kgvet.graph.fact import FACT
from kgvet.graph.spellings import quoted
from kgvet.graph.terms import XSD
from kgvet.settings import ReadSettings

SIGN = (
    rb'(?:\[\s*)?(?:\{\s*"entities"\s*:\s*\{\s*"[QP]\d+"\s*:\s*\{'
    rb'|\{(?=[^{}]{0,400}"type"\s*:\s*"(?:item|property)")(?=[^{}]{0,400}"id"\s*:\s*"[QP]\d+"))'
)
_COMMONS = "http://commons.wikimedia.org/wiki/Special:FilePath/"
_WKT = "http://www.opengis.net/ont/geosparql#wktLiteral"
_CLAIMS_AT_ONCE = 1 << 17

_Row = tuple[str | None, ...]


class _Text(msgspec.Struct):
    value: str


class _Value(msgspec.Struct):
    type: str
    value: Any


class _Snak(msgspec.Struct):
    datavalue: _Value | None = None
    datatype: str = ""


class _Statement(msgspec.Struct):
    mainsnak: _Snak
    rank: str = "normal"


class _Entity(msgspec.Struct):
    """An empty object is sometimes written as an empty list."""

    id: str
    labels: dict[str, _Text] | list[None] = []
    descriptions: dict[str, _Text] | list[None] = []
    claims: dict[str, list[_Statement]] | list[None] = []


class _Entities(msgspec.Struct):
    entities: dict[str, _Entity]


def facts(path: Path, settings: ReadSettings, notes: SourceNotes) -> Iterator[pl.DataFrame]:
    notes.is_rdf = notes.may_hold_more = True
    schema = dict.fromkeys((*FACT, *QUALITIES), pl.String)
    rows = (row for entity in _entities(path) for row in _rows(entity, settings.language, notes))
    try:
        while batch := list(islice(rows, _CLAIMS_AT_ONCE)):
            yield pl.DataFrame(batch, schema, orient="row")
    except (msgspec.DecodeError, KeyError, TypeError) as error:
        raise KgvetError(
            f"{path.name} is cut short, or is not Wikidata's JSON: {error}.\n"
            "It must be as a dump or Special:EntityData has it."
        ) from None


def _entities(path: Path) -> Iterator[_Entity]:
    """A dump has an entity on each line, between two lines with a bracket."""
    with opened(path) as file:
        start = file.read(1 << 12)
    with opened(path) as file:
        if re.match(rb'\s*\{\s*"entities"', start):
            yield from msgspec.json.decode(file.read(), type=_Entities).entities.values()
        elif not re.match(rb'(?:\[\r?\n)?\{"', start):
            found = msgspec.json.decode(file.read(), type=list[_Entity] | _Entity)
            yield from found if isinstance(found, list) else [found]
        else:
            decoder, last = msgspec.json.Decoder(_Entity), b""
            for last in filter(None, map(bytes.strip, file)):
                if last not in (b"[", b"]"):
                    yield decoder.decode(last.rstrip(b","))
            if start.startswith(b"[") and last != b"]":
                raise msgspec.DecodeError("the closing bracket is missing")


def _rows(entity: _Entity, language: str, notes: SourceNotes) -> Iterator[_Row]:
    """A text in one language, and the statements of the best rank that each property has."""
    subject = ENTITY + entity.id
    for relation, texts in ((NAME, entity.labels), (DESCRIPTION, entity.descriptions)):
        if isinstance(texts, dict) and texts:
            tag = next(each for each in (language, "mul", "en", *texts) if each in texts)
            yield subject, relation, f"{quoted(texts[tag].value)}@{tag}", None, None, None
    for property_, statements in entity.claims.items() if isinstance(entity.claims, dict) else ():
        best = "preferred" if any(each.rank == "preferred" for each in statements) else "normal"
        for statement in statements:
            snak = statement.mainsnak
            if statement.rank == best and snak.datavalue:
                yield subject, DIRECT + property_, *_object(snak.datavalue, snak.datatype)
            else:
                notes.left_out["claim of a lower rank or with no value"] += 1


def _object(given: _Value, datatype: str) -> _Row:
    """The term, and then its `QUALITIES`."""
    value = given.value
    match given.type:
        case "wikibase-entityid":
            term = ENTITY + (value.get("id") or f"Q{value['numeric-id']}")
        case "time":
            time = re.sub("-00(?=[-T])", "-01", value["time"].removeprefix("+"))
            calendar = value["calendarmodel"].rpartition("/")[2]
            return f'"{time}"^^<{XSD}dateTime>', str(value["precision"]), calendar, None
        case "quantity":
            unit = NO_UNIT if value["unit"] == "1" else value["unit"].rpartition("/")[2]
            return f'"{value["amount"]}"^^<{XSD}decimal>', None, None, unit
        case "monolingualtext":
            term = f"{quoted(value['text'])}@{value['language']}"
        case "globecoordinate":
            term = f'"Point({value["longitude"]} {value["latitude"]})"^^<{_WKT}>'
        case _ if datatype == "commonsMedia":
            term = _COMMONS + quote(value, safe="")
        case _:
            term = value if datatype == "url" else quoted(value)
    return term, None, None, None
