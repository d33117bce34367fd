"""The sheets of an Excel or OpenDocument workbook, each of which is read like a text table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.layouts.layout import Table
from kgvet.formats.notes import SourceNotes
from kgvet.formats.opening import opened
from kgvet.formats.readers.text import has_header, tables_of_rows
from kgvet.settings import ReadSettings

_ROWS_AT_ONCE = 1 << 17


def tables(path: Path, settings: ReadSettings, notes: SourceNotes) -> Iterator[Table]:
    """Every sheet whose header says what it holds; or if none has one, the first."""
    sheets = {name: partial(_rows, sheet) for name, sheet in _sheets(path) if not sheet.is_empty()}
    if not sheets:
        raise KgvetError(f"{path.name} is empty.")
    wanted = [name for name, rows in sheets.items() if has_header(rows, settings)]
    for name in (wanted := wanted or list(sheets)[:1]):
        notes.name = f"{path.name}, sheet {name}" if len(sheets) > 1 else path.name
        yield from (
            replace(each, section=name) for each in tables_of_rows(sheets[name], settings, notes)
        )
    if others := [name for name in sheets if name not in wanted]:
        notes.remark(
            f"Sheets of {path.name} with no known header are left out: {', '.join(others)}."
        )


def _sheets(path: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    import fastexcel

    try:
        with opened(path) as file:
            book = fastexcel.read_excel(file.read())
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            yield name, sheet.to_polars()
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise KgvetError(f"{path.name} is not a whole workbook: {cause}.") from None


def _rows(sheet: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A date comes with a time of day, which goes if it is midnight."""
    texts = pl.all().fill_null("").str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    for start in range(0, len(sheet), _ROWS_AT_ONCE):
        rows = sheet.slice(start, _ROWS_AT_ONCE).select(cells=pl.concat_list(texts))
        filled = pl.col("cells").list.join("").str.contains(r"\S")
        yield rows.with_row_index("line", start + 1).filter(filled)
