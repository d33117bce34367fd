"""A patch as commands for Wikidata's QuickStatements, in its first syntax.

Wikidata's RDF leaves out part of some values: a date's precision and calendar, and a quantity's
unit. QuickStatements needs them, so a value is written only where the graph's source gave them,
or its term settles them.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.wikidata import GREGORIAN, NO_UNIT, QUALITIES
from kgvet.graph.fact import FACT
from kgvet.graph.spellings import split_literal, wikidata_id
from kgvet.graph.terms import DAY, NUMBER, XSD

NO_REVERSE = (
    "QuickStatements cannot undo a patch: a removal takes its statement's references and "
    "qualifiers with it, and an addition may have been there already, at another rank.\n"
    "Undo the batch on Wikidata, with EditGroups."
)
_BY_HEURISTIC = "\tS887\tQ408386"
"""The reference "based on heuristic: inference"."""

_BEFORE_OUR_ERA = "Sources number the years before the common era in two ways."
_GREGORIAN_SINCE = 1583
_DATE = r"([+-]?[0-9]{4,})(?:-([0-9]{2}))?(?:-([0-9]{2}))?(?:T00:00:00)?Z?"
_KGTK_DATE = rf"\^{_DATE}/(9|10|11)"
_KGTK_QUANTITY = r"([+-]?[0-9]+(?:\.[0-9]+)?)Q([1-9][0-9]*)"
_COMMONS = r"https?://commons\.wikimedia\.org/(?:wiki/Special:FilePath|data/main)/(.+)"
_UNKNOWN_VALUE = r"_:|https?://www\.wikidata\.org/\.well-known/genid/"
_WIKIDATA_OWN = r"https?://(?:www\.wikidata\.org/(?:entity|prop|value|reference)|wikiba\.se)/"
_SYNTAX = r"[\x00-\x1f|]|/\*|^\s|\s$"
"""These would end a value or a command, or be trimmed, and QuickStatements has no escapes."""


class _Qualities(NamedTuple):
    precision: str | None
    calendar: str | None
    unit: str | None


def spelt_commands(patch: pl.DataFrame, rows: pl.LazyFrame | None) -> pl.DataFrame:
    """With each row's command as `text`, or the `reason` why it has none.

    An addition's sources become its reference URLs. With none, it is based on a heuristic.
    `rows` are those of the graph's sources.
    """
    spelt: list[tuple[str | None, str | None]] = []
    for subject, relation, object_, action, sources, *qualities in (
        _with_qualities(patch, rows).select(*FACT, "action", "source", *QUALITIES).rows()
    ):
        try:
            command = _command(
                subject, relation, object_, action == "remove", _Qualities(*qualities)
            )
            urls = (url for url in (sources or "").split() if not re.search(_SYNTAX, url))
            cited = "".join(f'\tS854\t"{url}"' for url in urls) or _BY_HEURISTIC
            spelt.append((command + cited * (action == "add"), None))
        except KgvetError as error:
            spelt.append((None, str(error)))
    return patch.with_columns(pl.DataFrame(spelt, {"text": str, "reason": str}, orient="row"))


def _with_qualities(patch: pl.DataFrame, rows: pl.LazyFrame | None) -> pl.DataFrame:
    """Adds each claim's qualities, or those on which all claims of its property and value agree."""
    if rows is None or not set(QUALITIES) <= set(rows.collect_schema()):
        return patch.with_columns(pl.lit(None, pl.String).alias(name) for name in QUALITIES)
    slot = ["relation", "object"]
    known = rows.select(*FACT, *QUALITIES).join(patch.lazy(), slot, "semi").unique().collect()
    agreed = known.drop("subject").unique().unique(slot, keep="none")
    found = patch.join(agreed, slot, "left", maintain_order="left")
    return found.update(known.unique(FACT, keep="none"), on=FACT)


def _command(subject: str, relation: str, object_: str, removal: bool, known: _Qualities) -> str:
    entity, property_ = wikidata_id(subject), wikidata_id(relation)
    if not entity:
        raise KgvetError(f"{subject} is no Wikidata id.")
    if not property_ or property_[0] != "P":
        raise KgvetError(f"{relation} is no Wikidata property.")
    value = _known_value(object_, known) or _value(object_, removal)
    return f"{'-' * removal}{entity}\t{property_}\t{value}"


def _known_value(term: str, known: _Qualities) -> str | None:
    text = (split_literal(term) or [term])[0]
    if known.unit and re.fullmatch(NUMBER, text):
        return text.removeprefix("+") + f"U{known.unit[1:]}" * (known.unit != NO_UNIT)
    if not (known.precision and (date := re.fullmatch(_DATE, text))):
        return None
    precision, is_julian = int(known.precision), known.calendar != GREGORIAN
    if int(date[1]) < 1:
        raise KgvetError(_BEFORE_OUR_ERA)
    if is_julian and precision > 9:
        raise KgvetError("Wikidata's RDF and JSON give a Julian date as two different days.")
    month, day = (date[at] if precision >= 8 + at else "00" for at in (2, 3))
    return f"+{int(date[1]):04}-{month}-{day}T00:00:00Z/{precision}{'/J' * is_julian}"


def _value(term: str, removal: bool) -> str:
    if entity := wikidata_id(term):
        return entity
    if re.match(_UNKNOWN_VALUE, term):
        raise KgvetError("An unknown value cannot be told from another one.")
    if file := re.fullmatch(_COMMONS, term):
        name = unquote(file[1])
        return _string(name.replace("+", " ") if "/data/main/" in term else name)
    if re.match("https?://", term) and not re.match(_WIKIDATA_OWN, term):
        return _string(term)
    if quantity := re.fullmatch(_KGTK_QUANTITY, term):
        return f"{quantity[1]}U{quantity[2]}"
    if date := re.fullmatch(_KGTK_DATE, term):
        return _time(date[1], date[2], date[3], int(date[4]), removal)

    text, tag = split_literal(term) or (term, None)
    datatype = re.sub(rf"^\^\^<{XSD}(\w+)>$", r"\1", tag or "")
    if datatype in ("date", "dateTime", "gYear", "gYearMonth") or (
        tag is None and re.match(DAY, text)
    ):
        return _xsd_time(text, removal)
    if tag in ("", f"^^<{XSD}string>", f"^^<{XSD}anyURI>"):
        return _string(text)
    if tag and re.fullmatch("@[a-z-]+", tag.lower()) and "-x-" not in tag:
        return f"{tag[1:].lower()}:{_string(text)}"
    if re.fullmatch(NUMBER, text):
        raise KgvetError("The graph does not say the quantity's unit.")
    raise KgvetError(f"{term} is no Wikidata id, text, URL, file or date.")


def _xsd_time(text: str, removal: bool) -> str:
    if not (date := re.fullmatch(_DATE, text)):
        raise KgvetError("Wikidata keeps no time of day.")
    year, month, day = date.groups()
    if day == "01":
        raise KgvetError("The first of a month may stand for a whole month, year or century.")
    return _time(year, month, day, 9 + bool(month) + bool(day), removal)


def _time(year: str, month: str | None, day: str | None, precision: int, removal: bool) -> str:
    """A removal has to match the stored calendar too, even for a whole year."""
    if int(year) < 1:
        raise KgvetError(_BEFORE_OUR_ERA)
    if int(year) < _GREGORIAN_SINCE and (precision > 9 or removal):
        raise KgvetError("The graph does not say whether the date is Julian or Gregorian.")
    return f"+{int(year):04}-{month or '00'}-{day or '00'}T00:00:00Z/{precision}"


def _string(text: str) -> str:
    if not text or re.search(_SYNTAX, text):
        raise KgvetError("The text is empty, or has a tab, a line break, |, /* or outer spaces.")
    return f'"{text}"'
