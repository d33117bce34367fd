"""Facts and names, from files, frames or Python values."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.annotations import from_kgtk
from kgvet.formats.frames import Values, from_values, read_parquet
from kgvet.formats.opening import extension, opened, rereadable
from kgvet.formats.property_graphs import id_prefix, node_facts, node_id_column
from kgvet.formats.rdf_in import SYNTAXES, read_rdf
from kgvet.formats.rows import read_rows
from kgvet.formats.spreadsheets import unguarded
from kgvet.formats.tables import find_columns, read_table, top_rows
from kgvet.graph.fact import FACT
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
_SIGNS = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "rdf": rb"<\?xml|<rdf:RDF|<!DOCTYPE rdf",
    "ttl": rb"(?i)@?(?:prefix +[\w-]*: *|base +)<",
    "nq": rb"(?:<[^<>\s]+>|_:\S+) +<[^<>\s]+> +[<_\"]",
}


@dataclass(frozen=True)
class Facts:
    table: pl.DataFrame
    """Columns subject, relation and object, with any repeats."""
    skipped: list[str]
    """Where each line that was skipped on request stands."""


def read_facts(sources: Sequence[Source], settings: ReadSettings | None = None) -> Facts:
    """`settings` is None where the user has no options to steer the reading by."""
    if not sources:
        raise KgvetError("give a source of facts: a file, a frame or a list of triples.")
    tables, skipped, rdf_files = [], [], 0
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            tables.append(from_values(source, FACT_ROLES, 3, settings.columns if settings else ()))
            continue
        with rereadable(Path(source)) as path:
            format, lines = (settings and settings.format) or _format_of(path), list[int]()
            if format == "parquet":
                table = read_facts([read_parquet(path)], settings).table
            elif format == "table":
                table, lines = _from_table(path, settings)
            else:
                table, lines = read_rdf(path, format, settings or ReadSettings())
                if (rdf_files := rdf_files + 1) > 1:  # A blank node's label holds within its file.
                    ends = pl.col("subject", "object")
                    table = table.with_columns(ends.str.replace("^_:", f"_:file{rdf_files}-"))
        tables.append(table)
        skipped += [f"{path.name}, line {line}" for line in lines]
    return Facts(pl.concat(tables), skipped)


def _format_of(path: Path) -> str:
    """By the extension where that names one; else by how the file starts."""
    if (name := _EXTENSIONS.get(extension(path), extension(path))) in (*SYNTAXES, "parquet"):
        return name
    with opened(path) as file:
        start = re.sub(rb"\A(?:\xef\xbb\xbf)?(?:\s|#.*)*", b"", file.read(1 << 16))
    return next((name for name, sign in _SIGNS.items() if re.match(sign, start)), "table")


def _from_table(path: Path, settings: ReadSettings | None) -> tuple[pl.DataFrame, list[int]]:
    rows = read_rows(path)
    for at, headings in enumerate(top_rows(rows)[: 0 if settings and settings.columns else 5]):
        if (
            not find_columns(headings, FACT_ROLES)
            and (column := node_id_column(headings)) is not None
        ):
            return node_facts(rows[at + 1 :], headings, column, path.name), []
    table = read_table(path, FACT_ROLES, 3, settings, rows=rows)
    facts = _without_final_dots(table.cells).select(as_term(pl.col(FACT)))
    for place, heading in zip(FACT, table.headings, strict=False):
        facts = facts.with_columns((id_prefix(heading) + pl.col(place)).alias(place))
    if (
        not (settings and settings.columns)
        and facts["relation"].is_in(["Directed", "Undirected"]).all()
    ):
        raise KgvetError(
            f"{path.name} has a direction where the relation should be. Use --columns."
        )
    is_kgtk = [heading.lower() for heading in table.headings[::2]] == ["node1", "node2"]
    return from_kgtk(facts) if is_kgtk else facts, table.skipped


def read_texts(source: TextSource, column: str) -> pl.DataFrame:
    """A table of term and `column`, which is "name" or "description"."""
    roles = {"term": TERM_HEADINGS, column: _TEXT_HEADINGS[column]}
    if isinstance(source, str | os.PathLike) and extension(Path(source)) == "parquet":
        source = read_parquet(Path(source))
    if isinstance(source, str | os.PathLike):
        table = read_table(Path(source), roles, 1, None).cells.select(
            as_term(pl.col("term")), column
        )
    else:
        table = from_values(source.items() if isinstance(source, Mapping) else source, roles, 1)
    table = table.filter(pl.col(column) != "")
    if table.is_empty():
        raise KgvetError(f"found no {column}s. Each row needs a term and its {column}.")
    return table


def as_term(cell: pl.Expr) -> pl.Expr:
    """Angle brackets go, as does a dot after them or after a literal."""
    cell = unguarded(cell).str.replace(r'^(<.+>|".*"(?:@[A-Za-z-]+|\^\^\S+>)?)\s*\.$', "$1")
    bracketed = cell.str.starts_with("<") & cell.str.ends_with(">") & (cell.str.len_bytes() > 2)
    return pl.when(bracketed).then(cell.str.slice(1).str.head(-1)).otherwise(cell)


def _without_final_dots(table: pl.DataFrame) -> pl.DataFrame:
    """A dot ends each line if all have one and the terms show it. `Apple Inc.` keeps its own."""
    subjects, objects = table["subject"], table["object"]
    if not objects.str.ends_with(".").all():
        return table
    bare = objects.str.strip_suffix(".").str.strip_chars_end()
    shown = subjects.str.starts_with("<").all() or bare.is_in(subjects.implode()).any()
    return table.with_columns(bare) if shown else table
