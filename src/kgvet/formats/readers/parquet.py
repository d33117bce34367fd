"""A table in a Parquet file."""

import io
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.frames import FrameReader
from kgvet.formats.layouts.layout import Edits, Table
from kgvet.formats.notes import SourceNotes
from kgvet.formats.opening import opened
from kgvet.settings import ReadSettings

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


def tables(path: Path, settings: ReadSettings, notes: SourceNotes) -> Iterator[Table]:
    reader, start = FrameReader(settings, notes), 1
    for block in parquet_blocks(path):
        yield reader.table(block, pl.int_range(start, start := start + len(block), eager=True))
    reader.finish()


def rewritten(path: Path, edits: Edits, notes: SourceNotes) -> Iterator[bytes]:
    table = read_parquet(path)
    changed = [table.row(at - 1, named=True) | cells for at, cells in edits.changed.items()]
    rows = pl.DataFrame([*changed, *edits.added.get("", [])], table.schema, strict=False)
    order = pl.int_range(len(table), eager=True)
    order.scatter([at - 1 for at in edits.changed], range(len(table), len(table) + len(changed)))
    order = order.filter(~order.is_in([at - 1 for at in edits.dropped]))
    pl.concat([pl.concat([table, rows])[order], rows[len(changed) :]]).write_parquet(
        data := io.BytesIO()
    )
    yield data.getvalue()
