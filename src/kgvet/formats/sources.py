"""Facts and names, from files, frames or Python values."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.fact_tables import FACT_ROLES, as_terms, table_facts
from kgvet.formats.frames import (
    Values,
    as_frame,
    frame_facts,
    from_values,
    parquet_blocks,
    read_parquet,
)
from kgvet.formats.headers import TOP_ROWS, find_columns, top_rows
from kgvet.formats.notes import SourceNotes
from kgvet.formats.opening import extension, first_block, opened, rereadable
from kgvet.formats.rdf_in import SYNTAXES, rdf_blocks
from kgvet.formats.rows import row_blocks
from kgvet.formats.tables import read_table
from kgvet.graph.fact import FACT
from kgvet.graph.graph import fact_table
from kgvet.settings import ReadSettings

Source = str | os.PathLike[str] | Values
TextSource = Source | Mapping[str, str]
Opened = Path | pl.DataFrame
"""A source that can be read more than once."""

TERM_HEADINGS = ("term", "id", "entity", "item", "qid", "iri", "uri", "subject", "node")
_TEXT_HEADINGS = {
    "name": ("name", "label", "itemlabel", "title", "text"),
    "description": ("description", "itemdescription", "desc", "comment", "abstract", "text"),
}
_EXTENSIONS = {"ntriples": "nt", "nquads": "nq", "turtle": "ttl", "n3": "ttl", "pq": "parquet"}
_EXTENSIONS |= {"shacl": "ttl", "json-ld": "jsonld"}
_SIGNS = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "rdf": rb"<\?xml|<rdf:RDF|<!DOCTYPE rdf",
    "ttl": rb"(?i)@?(?:prefix +[\w-]*: *|base +)<",
    "jsonld": rb'(?s)[\[{].{0,2000}?"@(?:context|id|graph)"\s*:',
    "nq": rb"(?:<[^<>\s]+>|_:\S+) +<[^<>\s]+> +[<_\"]",
}


def read_facts(sources: Sequence[Source], settings: ReadSettings | None = None) -> pl.DataFrame:
    """With any repeats. `settings` is None where the user has no options to steer reading by."""
    tables = [fact_table([])]
    for source in sources:
        with open_source(source) as opened_source:
            blocks = fact_blocks(opened_source, settings, SourceNotes())
            tables += [block.select(FACT) for block in blocks]
    return pl.concat(tables)


@contextmanager
def open_source(source: Source) -> Iterator[Opened]:
    if isinstance(source, str | os.PathLike):
        with rereadable(Path(source)) as path:
            yield path
    else:
        yield as_frame(source, list(FACT))


def fact_blocks(
    source: Opened, settings: ReadSettings | None, notes: SourceNotes
) -> Iterator[pl.DataFrame]:
    """Tables of facts, with whatever else the source says of each. It fills in `notes`."""
    columns = settings.columns if settings else ()
    if isinstance(source, pl.DataFrame):
        yield frame_facts(source, FACT_ROLES, columns, 1, notes)
        return
    notes.name, format = source.name, (settings and settings.format) or format_of_file(source)
    if format == "parquet":
        first_row = 1
        for block in parquet_blocks(source):
            yield frame_facts(block, FACT_ROLES, columns, first_row, notes)
            first_row += len(block)
    elif format == "table":
        yield from table_facts(source, settings, notes)
    else:
        yield from rdf_blocks(source, format, settings or ReadSettings(), notes)


def own_header(source: Opened, format: str | None) -> list[str] | None:
    """The headings of a table that itself says which columns hold its facts."""
    if isinstance(source, pl.DataFrame):
        rows = [source.columns]
    elif (format := format or format_of_file(source)) == "parquet":
        rows = [next(parquet_blocks(source)).columns]
    elif format == "table":
        rows = top_rows(first_block(row_blocks(source), TOP_ROWS))
    else:
        return None
    return next((cells for cells in rows if find_columns(cells, FACT_ROLES)), None)


def format_of_file(path: Path) -> str:
    """By the extension where that names one; else by how the file starts."""
    if (name := _EXTENSIONS.get(extension(path), extension(path))) in (*SYNTAXES, "parquet"):
        return name
    with opened(path) as file:
        start = re.sub(rb"\A(?:\xef\xbb\xbf)?(?:\s|#.*)*", b"", file.read(1 << 16))
    return next((name for name, sign in _SIGNS.items() if re.match(sign, start)), "table")


def read_texts(source: TextSource, column: str) -> pl.DataFrame:
    """A table of term and `column`, which is "name" or "description"."""
    roles = {"term": TERM_HEADINGS, column: _TEXT_HEADINGS[column]}
    if isinstance(source, str | os.PathLike) and extension(Path(source)) == "parquet":
        source = read_parquet(Path(source))
    if isinstance(source, str | os.PathLike):
        table = as_terms(read_table(Path(source), roles, 1), ["term"]).drop("line")
    else:
        table = from_values(source.items() if isinstance(source, Mapping) else source, roles, 1)
    table = table.filter(pl.col(column) != "")
    if table.is_empty():
        raise KgvetError(f"found no {column}s. Each row needs a term and its {column}.")
    return table
