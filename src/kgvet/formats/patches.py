"""Writes a patch."""

import io
import os
from pathlib import Path
from uuid import uuid4

import polars as pl

from kgvet.errors import KgvetError, require_choice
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
    try:
        if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
            path.write_bytes(data.getvalue())
        else:
            _replace(path.resolve(), data.getvalue())
    except OSError as error:
        raise KgvetError(f"cannot write {path}: {error.strerror}.") from None


def _replace(path: Path, data: bytes) -> None:
    partial = path.with_name(f".kgvet-{uuid4().hex}")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
