"""The wanted columns of a frame, a Parquet file or Python rows, as text."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.headers import Roles, beside_ends, ends_only, find_columns
from kgvet.formats.notes import OTHER, SourceNotes
from kgvet.formats.opening import opened

Values = pl.DataFrame | Iterable[Sequence[object]]
"""A pandas frame will do too."""


_ROWS_AT_ONCE = 1 << 19


def read_parquet(path: Path) -> pl.DataFrame:
    return pl.concat(parquet_blocks(path))


def parquet_blocks(path: Path) -> Iterator[pl.DataFrame]:
    with opened(path) as file:
        try:
            table = pl.scan_parquet(io.BytesIO(file.read()))
            for start in range(0, table.select(pl.len()).collect().item() or 1, _ROWS_AT_ONCE):
                yield table.slice(start, _ROWS_AT_ONCE).collect()
        except pl.exceptions.PolarsError as error:
            raise KgvetError(f"{path.name} is not a whole Parquet file: {error}") from None


def frame_facts(
    frame: pl.DataFrame, roles: Roles, chosen: Sequence[str], first_row: int, notes: SourceNotes
) -> pl.DataFrame:
    """The facts, and the frame's other columns with their types. `chosen` names the columns."""
    columns = _role_columns(frame, roles, chosen)
    places = dict(zip(columns, roles, strict=True))
    notes.layout = {places.get(at, OTHER + name): name for at, name in enumerate(frame.columns)}
    others = [_flat(column) for at, column in enumerate(frame) if at not in places]
    notes.may_hold_more = bool(others)
    facts = _as_text(frame, columns, roles, len(roles), first_row)
    return facts.with_columns(column.alias(OTHER + column.name) for column in others)


def from_values(source: Values, roles: Roles, required: int) -> pl.DataFrame:
    """The first `required` roles must be filled in each row."""
    frame = as_frame(source, list(roles))
    return _as_text(frame, _role_columns(frame, roles, ()), roles, required, 1)


def _flat(column: pl.Series) -> pl.Series:
    """As text, if its type has no place in a CSV file: lists and records as JSON."""
    if not (column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration)):
        return column
    values = column.to_list()
    texts = [None if v is None else json.dumps(v, ensure_ascii=False, default=str) for v in values]
    return pl.Series(column.name, texts, pl.String)


def _role_columns(frame: pl.DataFrame, roles: Roles, chosen: Sequence[str]) -> list[int]:
    names = ", ".join(roles)
    columns = (
        _chosen_columns(frame.columns, chosen, len(roles))
        if chosen
        else find_columns(frame.columns, roles)
    )
    if columns is None and (ends := ends_only(frame.columns, roles)):
        columns = beside_ends(frame.columns, ends, roles)
    if columns is None and frame.width != len(roles):
        raise KgvetError(
            f"cannot tell which of the columns {frame.columns} are {names}. Rename them, or "
            "choose them with --columns."
        )
    return columns or list(range(len(roles)))


def _as_text(
    frame: pl.DataFrame, columns: list[int], roles: Roles, required: int, first_row: int
) -> pl.DataFrame:
    names = ", ".join(roles)
    if any(
        frame.dtypes[column].is_nested() or frame.dtypes[column] == pl.Object for column in columns
    ):
        raise KgvetError(f"each of {names} must be one value, and a column holds lists.")
    picked = (pl.nth(column).cast(pl.String).fill_null("") for column in columns)
    try:
        table = frame.fill_nan(None).select(**dict(zip(roles, picked, strict=True)))
    except pl.exceptions.PolarsError as error:
        raise KgvetError(f"each of {names} must be text or a number: {error}") from None
    empty = table.select(pl.any_horizontal(pl.nth(range(required)) == "")).to_series()
    if empty.any():
        raise KgvetError(f"row {first_row + empty.arg_true()[0]} lacks one of {names}.")
    return table


def as_frame(source: Any, columns: list[str]) -> pl.DataFrame:
    """Rows that are not dicts get the `columns`."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if hasattr(source, "iloc") and source.ndim == 2:  # Polars would need PyArrow for this.
        texts = source.astype("string").to_numpy(object, na_value=None).T.tolist()
        return pl.DataFrame(
            texts, [(str(name), pl.String) for name in source.columns], orient="col"
        )
    if not isinstance(source, Iterable):
        raise KgvetError(f"a source is a file, a frame or a list of rows, not {source!r}.")
    cells, rows = [], list(source)
    if rows and all(isinstance(row, Mapping) for row in rows):
        return pl.DataFrame(rows, strict=False, infer_schema_length=None)
    for number, row in enumerate(rows, start=1):
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != len(columns):
            raise KgvetError(f"row {number}: expected ({', '.join(columns)}), found {row!r}.")
        cells.append([None if cell is None else str(cell) for cell in row])
    return pl.DataFrame(cells, schema=dict.fromkeys(columns, pl.String), orient="row")


def _chosen_columns(headings: list[str], chosen: Sequence[str], count: int) -> list[int]:
    places = {str(at + 1): at for at in range(len(headings))}
    places |= {heading.casefold(): at for at, heading in enumerate(headings)}
    if len(chosen) != count or not {name.casefold() for name in chosen} <= places.keys():
        raise KgvetError(f"--columns takes {count} of the columns {headings}.")
    return [places[name.casefold()] for name in chosen]
