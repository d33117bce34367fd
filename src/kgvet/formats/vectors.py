"""Entity vectors in and out: a matrix, and the term of each of its rows."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from kgvet.compute import FloatArray
from kgvet.errors import KgvetError
from kgvet.formats.opening import read_lines
from kgvet.formats.patches import table_bytes
from kgvet.formats.sources import TERM_HEADINGS
from kgvet.formats.tables import as_terms, read_table

Terms = str | os.PathLike[str] | Mapping[str, int] | Iterable[str]
Matrix = str | os.PathLike[str] | ArrayLike

_FIELDS = {"row": ("row", "index", "id", "number"), "term": (*TERM_HEADINGS, "label", "name")}


def read_terms(source: Terms) -> pl.Series:
    """In the order of the rows. A file has a term a line, or is a table with row numbers."""
    if isinstance(source, str | os.PathLike):
        table = read_lines(Path(source)).str.strip_chars().to_frame("term")
        table = table.filter(pl.col("term") != "")
        separated = table["term"].str.contains(r"[\t,;|]")
        if 2 * separated.sum() > len(table) or table["term"].first() == "row\tterm":
            table = read_table(Path(source), _FIELDS, 2)
        return as_terms(_by_row(table), ["term"])["term"]
    if isinstance(source, Mapping):
        cells = [(str(row), str(term)) for term, row in source.items()]
        table = pl.DataFrame(cells, dict.fromkeys(_FIELDS, pl.String), orient="row")
    elif isinstance(source, Iterable):
        table = pl.Series("term", [str(term) for term in source], pl.String).to_frame()
    else:
        raise KgvetError(
            f"the terms are a list, a dict from term to row, or a file; not {source!r}."
        )
    return _by_row(table)["term"]


def _by_row(table: pl.DataFrame) -> pl.DataFrame:
    """The numbers may be in either column, as tools differ in that."""
    if "row" not in table:
        return table
    for row, term in (("row", "term"), ("term", "row")):
        ordered = table.select(pl.col(row).cast(pl.Float64, strict=False).alias("at"), term=term)
        ordered = ordered.sort("at")
        if ordered["at"].equals(pl.int_range(len(table), eager=True).cast(pl.Float64)):
            return ordered
    raise KgvetError(f"the terms' row numbers must be 0 to {len(table) - 1:,}, each once.")


def read_matrix(source: Matrix) -> FloatArray:
    """A complex row becomes its real parts, then its imaginary parts."""
    try:
        if isinstance(source, str | os.PathLike):
            matrix = np.asarray(np.lib.format.open_memmap(source, mode="r"))
        else:
            matrix = np.asarray(source.detach().cpu() if hasattr(source, "detach") else source)
    except OSError as error:
        raise KgvetError(f"cannot read {source!s}: {error.strerror}.") from None
    except ValueError, TypeError:
        raise KgvetError(
            "the vectors must be an array or a .npy file of numbers, in rows of one length."
        ) from None
    if matrix.dtype.kind not in "iufc":
        raise KgvetError(f"the vectors must be numbers, not {matrix.dtype}.")
    return np.hstack([matrix.real, matrix.imag]) if matrix.dtype.kind == "c" else matrix


def vector_files(terms: list[str], matrix: FloatArray) -> tuple[bytes, bytes]:
    """A table of row numbers and terms, and a .npy file."""
    np.save(data := io.BytesIO(), matrix)
    return table_bytes(pl.DataFrame({"term": terms}).with_row_index("row"), "tsv"), data.getvalue()
