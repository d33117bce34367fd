"""Facts and names, from files, frames or Python values."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.spreadsheets import unguarded
from kgvet.formats.tables import Roles, find_columns, read_table
from kgvet.graph.fact import FACT
from kgvet.settings import ReadSettings

Source = str | os.PathLike[str] | pl.DataFrame | Iterable[Sequence[object]]
TextSource = Source | Mapping[str, str]

FACT_ROLES = {
    "subject": ("subject", "subj", "head", "node1", "source", "src", "from", "start", "s", "h"),
    "relation": (
        *("relation", "predicate", "relationship", "property", "pred", "rel", "edge"),
        *("type", "label", "p", "r"),
    ),
    "object": ("object", "obj", "tail", "node2", "target", "dst", "to", "end", "value", "o", "t"),
}
TERM_HEADINGS = ("term", "id", "entity", "item", "qid", "iri", "uri", "subject", "node")
_TEXT_HEADINGS = {
    "name": ("name", "label", "itemlabel", "title", "text"),
    "description": ("description", "itemdescription", "desc", "comment", "abstract", "text"),
}


@dataclass(frozen=True)
class Facts:
    table: pl.DataFrame
    """Columns subject, relation and object, with any repeats."""
    skipped: list[str]
    """Where each line that was skipped on request stands."""


def read_facts(sources: Sequence[Source], settings: ReadSettings | None = None) -> Facts:
    if not sources:
        raise KgvetError("give a source of facts: a file, a frame or a list of triples.")
    tables, skipped = [], []
    for source in sources:
        if isinstance(source, str | os.PathLike):
            path = Path(source)
            table = read_table(path, FACT_ROLES, 3, settings)
            tables.append(_without_final_dots(table.cells).select(as_term(pl.col(FACT))))
            skipped += [f"{path.name}, line {line}" for line in table.skipped]
        else:
            tables.append(from_values(source, FACT_ROLES, 3))
    return Facts(pl.concat(tables), skipped)


def read_texts(source: TextSource, column: str) -> pl.DataFrame:
    """A table of term and `column`, which is "name" or "description"."""
    roles = {"term": TERM_HEADINGS, column: _TEXT_HEADINGS[column]}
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


def from_values(
    source: pl.DataFrame | Iterable[Sequence[object]], roles: Roles, required: int
) -> pl.DataFrame:
    names = ", ".join(roles)
    if not isinstance(source, pl.DataFrame):
        source = _frame(source, list(roles))
    columns = find_columns(source.columns, roles)
    if any(source.dtypes[column].is_nested() for column in columns or range(source.width)):
        raise KgvetError(f"each of {names} must be one value, and a column holds lists.")
    if columns is None and source.width != len(roles):
        raise KgvetError(f"cannot tell which of the columns {source.columns} are {names}.")
    picked = (
        pl.nth(column).cast(pl.String).fill_null("") for column in columns or range(len(roles))
    )
    table = source.select(**dict(zip(roles, picked, strict=True)))
    empty = table.select(pl.any_horizontal(pl.nth(range(required)) == "")).to_series()
    if empty.any():
        raise KgvetError(f"row {empty.arg_true()[0] + 1} lacks one of {names}.")
    return table


def _frame(rows: Iterable[Sequence[object]], columns: list[str]) -> pl.DataFrame:
    if not isinstance(rows, Iterable):
        raise KgvetError(f"a source is a file, a Polars frame or a list of rows, not {rows!r}.")
    cells, rows = [], list(rows)
    if rows and all(isinstance(row, Mapping) for row in rows):
        return pl.DataFrame(rows, strict=False, infer_schema_length=None)
    for number, row in enumerate(rows, start=1):
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != len(columns):
            raise KgvetError(f"row {number}: expected ({', '.join(columns)}), found {row!r}.")
        cells.append([None if cell is None else str(cell) for cell in row])
    return pl.DataFrame(cells, schema=dict.fromkeys(columns, pl.String), orient="row")
