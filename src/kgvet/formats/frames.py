"""The wanted columns of a frame or of Python rows."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from kgvet.errors import KgvetError, located
from kgvet.formats.bad_lines import BadLines
from kgvet.formats.headers import FACT_FIELDS, Fields, beside_ends, ends_only, find_columns
from kgvet.formats.layouts import triples
from kgvet.formats.layouts.column_order import in_order
from kgvet.formats.layouts.known import known_layout
from kgvet.formats.layouts.layout import Layout, Table
from kgvet.formats.notes import SourceNotes
from kgvet.settings import ReadSettings

Values = pl.DataFrame | Iterable[Sequence[object]]
"""A pandas frame will do too."""


class NoLayoutError(KgvetError):
    """A table's headings do not say which columns hold what."""


class FrameReader:
    """Makes tables of the frames of one source."""

    def __init__(self, settings: ReadSettings, notes: SourceNotes, unit: str = "row") -> None:
        self._settings, self._notes = settings, notes
        self._bad = BadLines(settings, notes, "Choose the columns with --columns.", unit)
        self._layouts: dict[tuple[str, ...], Layout] = {}

    def table(self, frame: pl.DataFrame, places: pl.Series, section: str = "") -> Table:
        if (layout := self._layouts.get(key := (section, *frame.columns))) is None:
            with located(self._notes.name):
                layout = self._layouts[key] = self._layout(frame)
        for each in layout.statements:
            for place, column in each.columns.items():
                may_be_list = place == "object" and each is not layout.edge
                values = frame[column.heading]
                frame = frame.with_columns(_cells(values, may_be_list))
        bad = layout.are_incomplete(frame)
        self._bad.passed(len(bad) - int(bad.sum()))
        if bad.any():
            self._bad.found(places.filter(bad).to_list(), f"it lacks one of {layout.needs}.")
            frame, places = frame.filter(~bad), places.filter(~bad)
        return Table(frame, places, layout, section)

    def finish(self) -> None:
        self._bad.require_most_good()

    def _layout(self, frame: pl.DataFrame) -> Layout:
        if layout := known_layout(frame, self._settings):
            return layout
        unnamed = frame.select(pl.selectors.matches(r"^column \d+$"))
        are_lists = unnamed.width > 2 and all(kind.is_numeric() for kind in unnamed.dtypes[3:])
        if are_lists and not self._settings.columns:
            columns = [frame.columns.index(heading) for heading in unnamed.columns[:3]]
        else:
            columns = _field_columns(frame, FACT_FIELDS, self._settings.columns)
        if not self._settings.columns:
            frame = frame.with_columns(_cells(frame.to_series(at), False) for at in columns)
            if ends_only(frame.columns, FACT_FIELDS):
                return triples.under_header(frame, columns, self._notes)
            columns = in_order(frame, columns, self._notes)
        return triples.triples(frame.columns, columns)


def from_values(source: Values, fields: Fields, required: int) -> pl.DataFrame:
    """A column of text for each field. The first `required` must be filled in each row."""
    frame = as_frame(source, list(fields))
    picked = (_cells(frame.to_series(at), False) for at in _field_columns(frame, fields, ()))
    table = pl.DataFrame(dict(zip(fields, picked, strict=True))).cast(pl.String).fill_null("")
    empty = table.select(pl.any_horizontal(pl.nth(range(required)) == "")).to_series()
    if empty.any():
        raise KgvetError(f"row {1 + empty.arg_true()[0]} lacks one of {', '.join(fields)}.")
    return table


def flat(column: pl.Series) -> pl.Series:
    """As text, if its type has no place in a CSV file: lists and records as JSON."""
    if not (column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration)):
        return column
    values = column.to_list()
    texts = [None if v is None else json.dumps(v, ensure_ascii=False, default=str) for v in values]
    return pl.Series(column.name, texts, pl.String)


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


def _cells(values: pl.Series, may_be_list: bool) -> pl.Series:
    """With null for an empty text, and for what is not a number."""
    kind = values.dtype
    if may_be_list and isinstance(kind, pl.List) and not kind.inner.is_nested():
        return values
    if kind.is_nested() or kind == pl.Object:
        if not may_be_list:
            raise KgvetError(f"each cell of {values.name} must be one value, and it holds lists.")
        return flat(values)
    if kind.is_float():
        return values.fill_nan(None)
    if kind.is_numeric() or kind in (pl.Boolean, pl.Date, pl.Datetime):
        return values
    try:
        return values.cast(pl.String).replace("", None)
    except pl.exceptions.PolarsError as error:
        raise KgvetError(f"each cell of {values.name} must be text or a number: {error}") from None


def _field_columns(frame: pl.DataFrame, fields: Fields, chosen: Sequence[str]) -> list[int]:
    names = ", ".join(fields)
    columns = (
        _chosen_columns(frame.columns, chosen, len(fields))
        if chosen
        else find_columns(frame.columns, fields)
    )
    if columns is None and (ends := ends_only(frame.columns, fields)):
        columns = beside_ends(frame.columns, ends, fields)
    if columns is None and frame.width != len(fields):
        raise NoLayoutError(
            f"cannot tell which of the columns {frame.columns} are {names}. Rename them, or "
            "choose them with --columns."
        )
    return columns or list(range(len(fields)))


def _chosen_columns(headings: list[str], chosen: Sequence[str], count: int) -> list[int]:
    places = {str(at + 1): at for at in range(len(headings))}
    places |= {heading.casefold(): at for at, heading in enumerate(headings)}
    if len(chosen) != count or not {name.casefold() for name in chosen} <= places.keys():
        raise NoLayoutError(f"--columns takes {count} of the columns {headings}.")
    return [places[name.casefold()] for name in chosen]
