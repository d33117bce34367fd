"""Splits a text table into numbered rows of cells."""

import _csv
import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.opening import MAX_LINE, extension, first_block, line_blocks, rereadable

_OTHER_FORMATS = r"nt|nq|ttl|n3|rdf|owl|xml|json|jsonld|xlsx|xls|zip"
_ROWS_AT_ONCE = 1 << 17
_SEPARATORS = ["\t", ",", ";", "|"]
_SNIFFED_LINES = 60
_WORD = r'"(?:[^"\\]|\\.)*"\S*|\S+'
_OWN_HEADER = r"subject([\t,])relation\1object(?:\1|$)|row(\t)term$"
# A first cell in angle brackets, or KGTK's header.
_RDF_SPELLING = r"^\s*<[^<>]*> *\t|(?:^|\t)node1\t(?:.*\t)?label\tnode2(?:\t|$)"
csv.field_size_limit(MAX_LINE)


def row_blocks(
    path: Path, *, spaces: bool = False, like: Path | None = None
) -> Iterator[pl.DataFrame]:
    """Columns line (from 1) and cells (unquoted, not yet trimmed), without the empty rows.

    With `spaces`, those may part the cells. It has the separator of the file that it is `like`.
    """
    if re.fullmatch(_OTHER_FORMATS, extension(path)):
        raise KgvetError(f"{path.name}: this must be a table. Save it as TSV or CSV.")
    with rereadable(path) as path:
        if (separator := separator_of(like or path, spaces=spaces)) == " ":
            words = pl.col("text").str.extract_all(_WORD)
            yield from (_filled(lines).select("line", cells=words) for lines in line_blocks(path))
            return
        # Until a cell starts with a quote, it makes no difference how quotes are read.
        quotes_are_text = False
        for lines in (blocks := line_blocks(path)):
            if not quotes_are_text and lines["text"].str.contains(rf'(?:^|[{separator}]) *"').any():
                quotes_are_text = separator == "\t" and _has_text_quotes(path)
                if not quotes_are_text:
                    yield from _unquoted(path, chain([lines], blocks), lines["line"][0], separator)
                    return
            yield _filled(lines).select("line", cells=pl.col("text").str.split(separator))


def separator_of(path: Path, *, spaces: bool) -> str:
    top = first_block(map(_filled, line_blocks(path)), _SNIFFED_LINES)
    if top.is_empty():
        raise KgvetError(f"{path.name} is empty.")
    lines = top["text"].head(_SNIFFED_LINES).str.head(2000)
    return " " if spaces and _are_words(lines) else _separator(lines, extension(path))


def cell(column: int) -> pl.Expr:
    """Trimmed, and empty where a row is too short."""
    return pl.col("cells").list.get(column, null_on_oob=True).fill_null("").str.strip_chars()


def _filled(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.filter(pl.col("text").str.contains(r'[^\s,;|"]'))


def _are_words(lines: pl.Series) -> bool:
    """Whether most lines have the same number of words, two to five, and no other separator."""
    lines = lines.filter(~lines.str.contains(r"^\s*#"))
    bare = lines.str.replace_all(r'<[^<>\s]*>|"[^"]*"', "x")
    if any(bare.str.contains(sign, literal=True).sum() > len(lines) / 2 for sign in _SEPARATORS):
        return False
    counts = lines.str.count_matches(_WORD)
    return any((counts == count).sum() > len(lines) / 2 for count in range(2, 6))


def _separator(lines: pl.Series, extension: str) -> str:
    """Commas are common inside terms, so they give way to a rarer sign that most lines have."""

    def in_most_lines(sign: str, times: int) -> bool:
        return 2 * sum(line.count(sign) >= times for line in lines) >= len(lines)

    if own := re.match(_OWN_HEADER, lines[0]):
        return own[1] or own[2]
    if in_most_lines("\t", 1) or (extension == "tsv" and lines[0].count("\t") > 1):
        return "\t"
    commas = lines.str.count_matches(",").to_list()
    if 2 <= commas[0] == min(commas) and not re.search("[;|]", lines[0]):
        return ","  # Whatever the cells below hold, such as lists, this first row has only commas.
    import clevercsv  # It takes a third of a second.

    sample, signs = "\n".join(lines), [s for s in ";|" if in_most_lines(s, 2)] or _SEPARATORS
    dialect = clevercsv.Detector().detect(sample, delimiters=signs, method="consistency")
    return (dialect and dialect.delimiter) or max(_SEPARATORS, key=sample.count)


def _has_text_quotes(path: Path) -> bool:
    """Whether a TSV file's quotes are part of its terms: it spells RDF, or is no sound CSV.

    A literal with a tag, such as "chat"@fr, is no sound cell unless it was quoted as a whole.
    """
    for lines in line_blocks(path):
        if lines["line"][0] == 1 and re.match(_OWN_HEADER, lines["text"][0]):
            break
        if lines["text"].str.contains(_RDF_SPELLING).any():
            return True
    try:  # A stray quote swallows whole rows, and so gives a cell both a tab and a line break.
        rows = _csv_reader(line_blocks(path), "\t")
        return any("\n" in text and "\t" in text for cells in rows for text in cells)
    except csv.Error:
        return True


def _unquoted(
    path: Path, blocks: Iterable[pl.DataFrame], first_line: int, separator: str
) -> Iterator[pl.DataFrame]:
    reader, starts = _csv_reader(blocks, separator), [first_line]
    while True:
        starts, rows = starts[-1:], []
        try:
            for cells in islice(reader, _ROWS_AT_ONCE):
                rows.append("\0".join(cells))  # Polars takes texts far more quickly than lists.
                starts.append(first_line + reader.line_num)
        except csv.Error as error:
            raise KgvetError(
                f"{path.name}, line {starts[-1]}: a quoted cell is malformed ({error}).\n"
                'Put the whole cell in quotes, and write a quote inside it as "".'
            ) from None
        if not rows:
            return
        table = pl.DataFrame([starts[:-1], rows], {"line": pl.UInt32, "cells": str}, orient="col")
        table = table.filter(pl.col("cells").str.contains(r"[^\s\x00]"))
        yield table.with_columns(pl.col("cells").str.split("\0"))


def _csv_reader(blocks: Iterable[pl.DataFrame], separator: str) -> _csv.Reader:
    texts = ((lines["text"].str.strip_chars_end(" ") + "\n").to_list() for lines in blocks)
    lines = chain.from_iterable(texts)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
