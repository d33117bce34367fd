"""What a term's spelling says about it: its kind, and the number or date that it stands for."""

import re
from functools import partial

import numpy as np
import polars as pl

XSD = "http://www.w3.org/2001/XMLSchema#"
LITERAL = r'^"((?:[^"\\]|\\.)*)"(?:@[A-Za-z]+(?:-[A-Za-z0-9]+)*|\^\^<?([^<>\s]+)>?)?$'
IRI_START = r"^(?:[A-Za-z][A-Za-z0-9+.-]*://|urn:|mailto:)"
SCHEME = r"^([A-Za-z][A-Za-z0-9+.-]*):"
IRI = rf'{IRI_START}[^\s<>"]+$'
NUMBER = r"^[+-]?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?$"
DAY = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
DATE_TYPES = ("date", "dateTime", "dateTimeStamp", "gYear", "gYearMonth")

KINDS = pl.Enum(["id", "iri", "blank", "literal"])
NO_SCALE, NUMBERS, DATES = 0, 1, 2
"""Values compare only within a scale."""

_ESCAPE = r"\\(?:u([0-9A-Fa-f]{4})|U([0-9A-Fa-f]{8})|(.))"
_KGTK_DATE = r"^\^([+-]?[0-9]{4,}-[0-9]{2}-[0-9]{2}[^/]*)(?:/[0-9]+)?$"
_NUMBER_TYPES = r"(?:decimal|double|float|integer|int|long|short|byte|\w+Integer|unsigned\w+)"
_DATE = (
    r"^(?<year>[+-]?[0-9]{1,11})(?:-(?<month>[0-9]{2}))?(?:-(?<day>[0-9]{2}))?"
    r"(?:[T ](?<hour>[0-9]{2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2}(?:\.[0-9]+)?))?)?"
    r"(?:Z|(?<sign>[+-])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2}))?$"
)


def typed(terms: pl.Series) -> pl.DataFrame:
    """Columns term, kind, scale and value (a number, or seconds since 1970; else NaN).

    A plain id that is spelt as a number or an ISO date has that value too, so that a rule can
    compare it. It is still identified by its spelling: `7` and `7.0` are two terms.
    """
    term, text = pl.col("term"), pl.col("text")
    is_literal = term.str.contains(LITERAL)

    def has_type(names: str) -> pl.Expr:
        return is_literal & term.str.contains(rf"\^\^<?(?:{XSD}|xsd:){names}>?$")

    table = terms.rename("term").to_frame()
    table = table.with_columns(
        kind=pl.when(is_literal)
        .then(pl.lit("literal"))
        .when(term.str.contains(IRI))
        .then(pl.lit("iri"))
        .when(term.str.starts_with("_:"))
        .then(pl.lit("blank"))
        .otherwise(pl.lit("id"))
        .cast(KINDS),
        scale=pl.when(has_type(_NUMBER_TYPES) | term.str.contains(NUMBER))
        .then(NUMBERS)
        .when(has_type(f"(?:{'|'.join(DATE_TYPES)})") | term.str.contains(f"{DAY}|{_KGTK_DATE}"))
        .then(DATES)
        .otherwise(NO_SCALE),
        text=pl.when(is_literal)
        .then(term.str.extract(LITERAL))
        .otherwise(term.str.replace(_KGTK_DATE, "$1")),
    )
    scale = table["scale"].to_numpy()
    value = np.full(len(table), np.nan)
    numbers = table.filter(scale == NUMBERS).select(text.cast(pl.Float64, strict=False))
    value[scale == NUMBERS] = numbers.to_series().to_numpy()
    value[scale == DATES] = _seconds(table["text"].filter(scale == DATES)).to_numpy()
    scale = np.where(np.isnan(value), NO_SCALE, scale).astype(np.int8)
    return table.select("term", "kind", scale=scale, value=value)


def literal_text(terms: pl.Series, exact: bool = False) -> pl.Series:
    """Each literal's text with its escapes undone; any other term as it is.

    Unless it is to be `exact`, it is for display, and has a space for each tab or line break.
    """
    texts = terms.str.extract(LITERAL)
    escaped = texts.filter(texts.str.contains("\\", literal=True)).unique()
    undo = partial(_unescaped, "\t\n\r\b\f" if exact else " " * 5)
    plain = pl.Series([re.sub(_ESCAPE, undo, text) for text in escaped], dtype=pl.String)
    return texts.replace(escaped, plain).fill_null(terms)


def _unescaped(controls: str, escape: re.Match[str]) -> str:
    if code := escape[1] or escape[2]:
        return chr(min(int(code, 16), 0x10FFFF)).encode(errors="replace").decode()
    return escape[3].translate(str.maketrans("tnrbf", controls))


def _seconds(dates: pl.Series) -> pl.Series:
    """By arithmetic, since graphs hold years (-13800000000) that no date type does."""
    captures = dates.str.extract_groups(_DATE).struct.unnest()

    def field(name: str, least: int = 0) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(least).clip(least)

    # Years that start in March end with their leap day.
    year = pl.col("year").cast(pl.Float64) - (field("month", 1) < 3).cast(pl.Float64)
    month = (field("month", 1) + 9) % 12
    leap_days = year // 4 - year // 100 + year // 400
    days = 365 * year + leap_days + (153 * month + 2) // 5 + field("day", 1) - 719_469
    zone = (field("zone_hour") * 60 + field("zone_minute")) * (
        1 - 2 * pl.col("sign").eq_missing("-")
    )
    minutes = (days * 24 + field("hour")) * 60 + field("minute") - zone
    return captures.select(minutes * 60 + field("second")).to_series()
