"""Splits a text table into numbered rows of cells."""

import csv
import re
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.opening import extension, read_lines

_OTHER_FORMATS = {
    "nt",
    "nq",
    "ttl",
    "n3",
    "rdf",
    "owl",
    "xml",
    "json",
    "jsonld",
    "xlsx",
    "xls",
    "zip",
}
_SEPARATORS = ["\t", ",", ";", "|"]
_SNIFFED_LINES = 60
# A term in angle brackets that starts a line, a literal with its tag, or KGTK's header.
_RDF_SPELLING = r'^\s*<[^<>]*>|(?:^|[\t,;|]) *"[^"]*"(?:@[A-Za-z]|\^\^)|\bnode1\t'


def read_rows(path: Path) -> pl.DataFrame:
    """Columns line (from 1) and cells (unquoted, not yet trimmed), without the empty rows."""
    if extension(path) in _OTHER_FORMATS:
        raise KgvetError(f"{path.name}: this must be a table. Save it as TSV or CSV.")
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
    commas = lines.str.count_matches(",").to_list()
    if 2 <= commas[0] == min(commas) and not re.search("[;|]", lines[0]):
        return ","  # Whatever the cells below hold, such as lists, this first row has only commas.
    import clevercsv  # It takes a third of a second.

    sample, signs = "\n".join(lines), [s for s in ";|" if in_most_lines(s, 2)] or _SEPARATORS
    dialect = clevercsv.Detector().detect(sample, delimiters=signs, method="consistency")
    return (dialect and dialect.delimiter) or max(_SEPARATORS, key=sample.count)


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
