"""Writes a patch."""

import io
from pathlib import Path

import polars as pl

from kgvet.errors import require_choice
from kgvet.formats.output import write_whole
from kgvet.formats.spreadsheets import guarded

FORMATS = ("tsv", "csv", "parquet")


def patch_text(patch: pl.DataFrame, format: str) -> str:
    require_choice("text format", format, FORMATS[:2])
    safe = patch.with_columns(guarded(pl.col(pl.String)))
    return safe.write_csv(separator="\t" if format == "tsv" else ",")


def write_patch(patch: pl.DataFrame, path: Path, format: str | None) -> None:
    """The file is replaced whole or not at all. Without `format`, its extension decides."""
    format = (format or path.suffix.removeprefix(".") or "tsv").lower()
    require_choice("format", format, FORMATS)
    data = io.BytesIO()
    if format == "parquet":
        patch.write_parquet(data)
    else:
        data.write(patch_text(patch, format).encode())
    write_whole(path, data.getvalue())
