"""Facts and names, from files, frames or Python values."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.frames import Values, from_values, parquet_blocks, read_parquet
from kgvet.formats.headers import TOP_ROWS, find_columns, top_rows
from kgvet.formats.opening import extension, first_block, opened, rereadable
from kgvet.formats.property_graphs import are_directions, edge_facts, node_facts, node_id_column
from kgvet.formats.rdf_in import SYNTAXES, rdf_blocks
from kgvet.formats.rows import row_blocks
from kgvet.formats.spreadsheets import unguarded
from kgvet.formats.tables import Block, read_table, table_blocks
from kgvet.graph.fact import FACT
from kgvet.graph.graph import fact_table
from kgvet.settings import ReadSettings

Source = str | os.PathLike[str] | Values
TextSource = Source | Mapping[str, str]

FACT_ROLES = {
    "subject": ("subject", "subj", "head", "node1", "source", "src", "from", "start", "s", "h"),
    "relation": (
        *("predicate", "relation", "relationship", "property", "pred", "rel", "edge"),
        *("type", "label", "p", "r"),
    ),
    "object": ("object", "obj", "tail", "node2", "target", "dst", "to", "end", "value", "o", "t"),
}
TERM_HEADINGS = ("term", "id", "entity", "item", "qid", "iri", "uri", "subject", "node")
_TEXT_HEADINGS = {
    "name": ("name", "label", "itemlabel", "title", "text"),
    "description": ("description", "itemdescription", "desc", "comment", "abstract", "text"),
}
_EXTENSIONS = {"ntriples": "nt", "nquads": "nq", "turtle": "ttl", "n3": "ttl", "pq": "parquet"}
_DOTTED = r'^(<.+>|".*"(?:@[A-Za-z-]+|\^\^\S+>)?)\s*\.$'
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
                yield from _from_table(path, settings, lines)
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


def _from_table(
    path: Path, settings: ReadSettings | None, skipped: list[int]
) -> Iterator[pl.DataFrame]:
    chosen, first = settings and settings.columns, first_block(rows := row_blocks(path), TOP_ROWS)
    for at, headings in enumerate(top_rows(first)[: 0 if chosen else 5]):
        column = None if find_columns(headings, FACT_ROLES) else node_id_column(headings)
        if column is not None:
            for nodes in chain([first[at + 1 :]], rows):
                yield node_facts(nodes, headings, column, path.name)
            return

    blocks = table_blocks(path, chain([first], rows), FACT_ROLES, 3, settings)
    if are_directions((top := next(blocks)).cells["relation"]) and not chosen:
        raise KgvetError(
            f"{path.name} has a direction where the relation should be. Use --columns."
        )
    again = table_blocks(path, row_blocks(path), FACT_ROLES, 3, settings)
    has_dots = top.cells["object"].str.ends_with(".").all() and _has_final_dots(again)
    for block in chain([top], blocks):
        skipped += block.skipped
        cells = (
            block.cells.with_columns(_undotted(block.cells["object"])) if has_dots else block.cells
        )
        yield edge_facts(as_terms(cells.select(FACT), FACT), block.headings)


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


def as_terms(cells: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """In these columns, angle brackets go, as does a dot after them or after a literal."""
    for name in columns:
        # Rewriting costs many times more than looking whether there is anything to rewrite.
        cell = pl.col(name)
        if cells[name].str.starts_with("'").any():
            cells = cells.with_columns(unguarded(cell))
        if cells[name].str.ends_with(".").any():
            cells = cells.with_columns(cell.str.replace(_DOTTED, "$1"))
        if cells[name].str.starts_with("<").any():
            bracketed = cell.str.starts_with("<") & cell.str.ends_with(">")
            bare = cell.str.strip_prefix("<").str.strip_suffix(">")
            cells = cells.with_columns(pl.when(bracketed & (bare != "")).then(bare).otherwise(cell))
    return cells


def _has_final_dots(blocks: Iterable[Block]) -> bool:
    """A dot ends each line if all have one and the terms show it. `Apple Inc.` keeps its own."""
    bracketed, linked = True, False
    for block in blocks:
        subjects, objects = block.cells["subject"], block.cells["object"]
        if not objects.str.ends_with(".").all():
            return False
        bracketed &= subjects.str.starts_with("<").all()
        linked = linked or _undotted(objects).is_in(subjects.implode()).any()
    return bracketed or linked


def _undotted(objects: pl.Series) -> pl.Series:
    return objects.str.strip_suffix(".").str.strip_chars_end()
