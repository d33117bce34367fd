"""Writes a patch."""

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
    partial = path.parent / f".kgvet-{uuid4().hex}"
    try:
        with partial.open("wb") as file:
            if format == "parquet":
                patch.write_parquet(file)
            else:
                file.write(patch_text(patch, format).encode())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise KgvetError(f"cannot write {path}: {error.strerror}.") from None
    finally:
        if partial.exists():
            partial.unlink()
