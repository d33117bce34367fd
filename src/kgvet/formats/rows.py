"""Splits a text table into numbered rows of cells."""

import bz2
import csv
import gzip
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from kgvet.errors import KgvetError

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_OTHER_FORMATS = {".nt", ".nq", ".ttl", ".n3", ".rdf", ".owl", ".xml", ".json", ".xlsx", ".xls"}
_SEPARATORS = ["\t", ",", ";", "|"]
_SNIFFED_LINES = 60
# A term in angle brackets that starts a line, or a literal with its tag.
_RDF_SPELLING = r'^\s*<[^<>]*>|(?:^|[\t,;|]) *"[^"]*"(?:@[A-Za-z]|\^\^)'


def read_rows(path: Path) -> pl.DataFrame:
    """Columns line (from 1) and cells (unquoted, not yet trimmed), without the empty rows."""
    lines = read_lines(path)
    rows = pl.DataFrame({"text": lines}).with_row_index("line", 1)
    rows = rows.filter(pl.col("text").str.contains(r'[^\s,;|"]'))
    if rows.is_empty():
        raise KgvetError(f"{path.name} is empty.")
    separator = _separator(rows["text"].head(_SNIFFED_LINES).str.head(2000))
    has_quotes = lines.str.contains(rf'(?:^|[{separator}]) *"').any()
    rdf_spelling = has_quotes and separator == "\t" and lines.str.contains(_RDF_SPELLING).any()
    if has_quotes and not rdf_spelling and (quoted := _unquote(path, lines, separator)) is not None:
        return quoted
    return rows.select("line", cells=pl.col("text").str.split(separator))


def _separator(lines: pl.Series) -> str:
    """Commas are common inside terms, so they give way to a rarer sign that most lines have."""

    def in_most_lines(sign: str, times: int) -> bool:
        return 2 * sum(line.count(sign) >= times for line in lines) >= len(lines)

    if in_most_lines("\t", 1):
        return "\t"
    import clevercsv  # It takes a third of a second.

    sample, signs = "\n".join(lines), [s for s in ";|" if in_most_lines(s, 2)] or _SEPARATORS
    dialect = clevercsv.Detector().detect(sample, delimiters=signs, method="consistency")
    return (dialect and dialect.delimiter) or max(_SEPARATORS, key=sample.count)


def read_lines(path: Path) -> pl.Series:
    if other := _OTHER_FORMATS.intersection(suffix.lower() for suffix in path.suffixes[-2:]):
        raise KgvetError(f"{path.name}: {other.pop()} files are not read. Save it as TSV or CSV.")
    blocks = [pl.Series(dtype=pl.String)]
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
            while block := file.readlines(1 << 24):
                blocks.append(pl.Series(block).str.strip_suffix("\n"))
    except UnicodeDecodeError:
        raise KgvetError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except FileNotFoundError:
        raise KgvetError(f"there is no file {path}.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise KgvetError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None
    lines = pl.concat(blocks)
    if (nul := lines.str.contains("\0", literal=True)).any():
        line = nul.arg_true()[0] + 1
        raise KgvetError(f"{path.name}, line {line}: found a NUL byte. Save it as UTF-8 text.")
    return lines


def _unquote(path: Path, lines: pl.Series, separator: str) -> pl.DataFrame | None:
    """The rows under CSV's quoting, or None for a TSV file whose quotes turn out to be text."""
    text = (f"{line}\n" for line in lines.str.strip_chars_end(" "))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    starts, rows = [1], []
    try:
        for cells in reader:
            if separator == "\t" and any("\n" in cell and "\t" in cell for cell in cells):
                return None  # A stray quote has swallowed whole rows.
            rows.append(cells)
            starts.append(reader.line_num + 1)
    except csv.Error as error:
        if separator == "\t":
            return None
        raise KgvetError(
            f"{path.name}, line {starts[-1]}: a quoted cell is malformed ({error}).\n"
            'Put the whole cell in quotes, and write a quote inside it as "".'
        ) from None
    schema = {"line": pl.UInt32(), "cells": pl.List(pl.String)}
    table = pl.DataFrame({"line": starts[:-1], "cells": rows}, schema=schema)
    return table.filter(pl.col("cells").list.join("").str.contains(r"\S"))
