"""A patch as commands for Wikidata's QuickStatements, in its first syntax.

Wikidata's RDF leaves out part of some values: a date's precision and calendar, and a quantity's
unit. QuickStatements needs them, so a value is written only where its term settles them.
"""

import re
from urllib.parse import unquote

import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.fact import FACT
from kgvet.graph.spellings import literal_parts, wikidata_id
from kgvet.graph.terms import DAY, NUMBER, XSD

NO_REVERSE = (
    "QuickStatements cannot undo a patch: a removal takes its statement's references and "
    "qualifiers with it, and an addition may have been there already, at another rank.\n"
    "Undo the batch on Wikidata, with EditGroups."
)
_GREGORIAN_SINCE = 1583
_DATE = r"([+-]?[0-9]{4,})(?:-([0-9]{2}))?(?:-([0-9]{2}))?(?:T00:00:00)?Z?"
_KGTK_DATE = rf"\^{_DATE}/(9|10|11)"
_KGTK_QUANTITY = r"([+-]?[0-9]+(?:\.[0-9]+)?)Q([1-9][0-9]*)"
_COMMONS = r"https?://commons\.wikimedia\.org/(?:wiki/Special:FilePath|data/main)/(.+)"
_UNKNOWN_VALUE = r"_:|https?://www\.wikidata\.org/\.well-known/genid/"
_WIKIDATA_OWN = r"https?://(?:www\.wikidata\.org/(?:entity|prop|value|reference)|wikiba\.se)/"
_SYNTAX = r"[\x00-\x1f|]|/\*|^\s|\s$"
"""These would end a value or a command, or be trimmed, and QuickStatements has no escapes."""


def spelt_commands(patch: pl.DataFrame) -> pl.DataFrame:
    """With each row's command as `text`, or the `reason` why it has none.

    An addition's sources become its reference URLs.
    """
    rows: list[tuple[str | None, str | None]] = []
    for subject, relation, object_, action, sources in patch.select(
        *FACT, "action", "source"
    ).rows():
        try:
            command = _command(subject, relation, object_, action == "remove")
            urls = (sources or "").split() if action == "add" else []
            cited = (f'\tS854\t"{url}"' for url in urls if not re.search(_SYNTAX, url))
            rows.append((command + "".join(cited), None))
        except KgvetError as error:
            rows.append((None, str(error)))
    return patch.with_columns(pl.DataFrame(rows, {"text": str, "reason": str}, orient="row"))


def _command(subject: str, relation: str, object_: str, removal: bool) -> str:
    entity, property_ = wikidata_id(subject), wikidata_id(relation)
    if not entity:
        raise KgvetError(f"{subject} is no Wikidata id.")
    if not property_ or property_[0] != "P":
        raise KgvetError(f"{relation} is no Wikidata property.")
    return f"{'-' * removal}{entity}\t{property_}\t{_value(object_, removal)}"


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

    text, tag = literal_parts(term) or (term, None)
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
        raise KgvetError("Sources number the years before the common era in two ways.")
    if int(year) < _GREGORIAN_SINCE and (precision > 9 or removal):
        raise KgvetError("The graph does not say whether the date is Julian or Gregorian.")
    return f"+{int(year):04}-{month or '00'}-{day or '00'}T00:00:00Z/{precision}"


def _string(text: str) -> str:
    if not text or re.search(_SYNTAX, text):
        raise KgvetError("The text is empty, or has a tab, a line break, |, /* or outer spaces.")
    return f'"{text}"'
