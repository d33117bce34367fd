"""Facts and names, from files, frames or Python values."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.fact_tables import FACT_ROLES, as_terms, table_facts
from kgvet.formats.frames import Values, from_values, parquet_blocks, read_parquet
from kgvet.formats.opening import extension, opened, rereadable
from kgvet.formats.rdf_in import SYNTAXES, rdf_blocks
from kgvet.formats.tables import read_table
from kgvet.graph.graph import fact_table
from kgvet.settings import ReadSettings

Source = str | os.PathLike[str] | Values
TextSource = Source | Mapping[str, str]

TERM_HEADINGS = ("term", "id", "entity", "item", "qid", "iri", "uri", "subject", "node")
_TEXT_HEADINGS = {
    "name": ("name", "label", "itemlabel", "title", "text"),
    "description": ("description", "itemdescription", "desc", "comment", "abstract", "text"),
}
_EXTENSIONS = {"ntriples": "nt", "nquads": "nq", "turtle": "ttl", "n3": "ttl", "pq": "parquet"}
_SIGNS = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "rdf": rb"<\?xml|<rdf:RDF|<!DOCTYPE rdf",
    "ttl": rb"(?i)@?(?:prefix +[\w-]*: *|base +)<",
    "nq": rb"(?:<[^<>\s]+>|_:\S+) +<[^<>\s]+> +[<_\"]",
}


def read_facts(sources: Sequence[Source], settings: ReadSettings | None = None) -> pl.DataFrame:
    return pl.concat([fact_table([]), *fact_blocks(sources, settings, [])])


def fact_blocks(
    sources: Sequence[Source], settings: ReadSettings | None, skipped: list[str]
) -> Iterator[pl.DataFrame]:
    """Tables of facts, with any repeats. `skipped` gets the place of each line that is left out.

    `settings` is None where the user has no options to steer the reading by.
    """
    if not sources:
        raise KgvetError("give a source of facts: a file, a frame or a list of triples.")
    columns, rdf_files = settings.columns if settings else (), 0
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            yield from_values(source, FACT_ROLES, 3, columns)
            continue
        with rereadable(Path(source)) as path:
            format, lines = (settings and settings.format) or _format_of(path), list[int]()
            if format == "parquet":
                first_row = 1
                for block in parquet_blocks(path):
                    yield from_values(block, FACT_ROLES, 3, columns, first_row)
                    first_row += len(block)
            elif format == "table":
                yield from table_facts(path, settings, lines)
            else:
                # A blank node's label holds within its file.
                rdf_files += 1
                own = pl.col("subject", "object").str.replace("^_:", f"_:file{rdf_files}-")
                for block in rdf_blocks(path, format, settings or ReadSettings(), lines):
                    yield block.with_columns(own) if rdf_files > 1 else block
        skipped += [f"{path.name}, line {line}" for line in lines]


def _format_of(path: Path) -> str:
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
