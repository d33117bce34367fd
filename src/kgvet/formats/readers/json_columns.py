"""JSON's records as the columns of a frame."""

from collections.abc import Iterator
from itertools import chain
from types import NoneType
from typing import Any

import msgspec
import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.headers import FACT_FIELDS
from kgvet.formats.layouts.layout import bound_terms

_MOST_FIELDS = 2000
_TYPES = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}


def frame_of(records: list[dict[str, Any]]) -> pl.DataFrame:
    """A field of an inner object gets a heading such as `start.id`."""
    return pl.DataFrame({column.name: column for column in _columns(records, "")})


def _columns(records: list[dict[str, Any]], start: str) -> Iterator[pl.Series]:
    if len(keys := dict.fromkeys(chain.from_iterable(records))) > _MOST_FIELDS:
        raise KgvetError(f"a list of records has at most {_MOST_FIELDS:,} different fields.")
    for key in keys:
        values = [record.get(key) for record in records]
        kinds = set(map(type, values)) - {NoneType}
        if kinds == {dict} and not start:
            inner = list(_columns([value or {} for value in values], f"{key}."))
            yield from _bound_terms(key, inner) or inner
        else:
            yield _column(start + key, values, kinds)


def _column(name: str, values: list[Any], kinds: set[type]) -> pl.Series:
    """The column has the values' own type, if they have one. Else they become texts."""
    if list in kinds:
        lists = [each if each is None or isinstance(each, list) else [each] for each in values]
        items = list(chain.from_iterable(filter(None, lists)))
        if not (inner := set(map(type, items)) - {NoneType}) & {list, dict}:
            return _lists(_column(name, items, inner), lists)
    elif len(kinds) == 1 and (kind := _TYPES.get(next(iter(kinds)))):
        try:
            return pl.Series(name, values, kind)
        except OverflowError, TypeError:  # A whole number of more than 64 bits.
            pass
    elif kinds == {dict, str}:  # Some ends are objects, and others only names.
        values = [v.get("id", v.get("name", v)) if isinstance(v, dict) else v for v in values]
    elif kinds == {int, float} and not _is_term(name):
        return pl.Series(name, values, pl.Float64, strict=False)
    texts = [v if v is None or type(v) is str else msgspec.json.encode(v).decode() for v in values]
    return pl.Series(name, texts, pl.String)


def _is_term(name: str) -> bool:
    """A term must keep its spelling, which a whole number among fractions would lose."""
    return name.startswith("column ") or name in (
        "id",
        *FACT_FIELDS["subject"],
        *FACT_FIELDS["object"],
    )


def _lists(items: pl.Series, lists: list[list[Any] | None]) -> pl.Series:
    """Cutting one series into lists is many times quicker than making a series of each."""
    size = pl.col("size")
    sizes = pl.DataFrame(
        {"size": [(each and len(each)) or None for each in lists]}, {"size": pl.Int64}
    )
    rows = sizes.with_row_index("row").drop_nulls().select(pl.col("row").repeat_by(size))
    by_row = (
        rows.explode("row", empty_as_null=False)
        .with_columns(item=items)
        .group_by("row")
        .agg("item")
    )
    joined = sizes.with_row_index("row").join(by_row, "row", "left", maintain_order="left")
    return joined["item"].alias(items.name)


def _bound_terms(variable: str, columns: list[pl.Series]) -> list[pl.Series]:
    """The terms of a variable, if these are the fields that SPARQL's JSON results give it."""
    fields = pl.DataFrame({each.name.removeprefix(f"{variable}."): each for each in columns})
    if not {"type", "value"} <= set(fields.columns) or set(fields.dtypes) != {pl.String}:
        return []
    if not fields["type"].is_in(["uri", "literal", "typed-literal", "bnode"]).all():
        return []
    return [bound_terms(fields).alias(variable)]
