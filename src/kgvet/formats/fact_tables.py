"""Facts from a text table: of triples, or of a property graph's nodes or edges."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.headers import TOP_ROWS, find_columns, top_rows
from kgvet.formats.opening import first_block
from kgvet.formats.property_graphs import are_directions, edge_facts, node_facts, node_id_column
from kgvet.formats.rows import row_blocks
from kgvet.formats.spreadsheets import unguarded
from kgvet.formats.tables import Block, table_blocks
from kgvet.graph.fact import FACT
from kgvet.settings import ReadSettings

FACT_ROLES = {
    "subject": ("subject", "subj", "head", "node1", "source", "src", "from", "start", "s", "h"),
    "relation": (
        *("predicate", "relation", "relationship", "property", "pred", "rel", "edge"),
        *("type", "label", "p", "r"),
    ),
    "object": ("object", "obj", "tail", "node2", "target", "dst", "to", "end", "value", "o", "t"),
}
_DOTTED = r'^(<.+>|".*"(?:@[A-Za-z-]+|\^\^\S+>)?)\s*\.$'


def table_facts(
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
    top, only_directions = next(blocks), not chosen
    again = table_blocks(path, row_blocks(path), FACT_ROLES, 3, settings)
    has_dots = top.cells["object"].str.ends_with(".").all() and _has_final_dots(again)
    for block in chain([top], blocks):
        skipped += block.skipped
        only_directions = only_directions and are_directions(block.cells["relation"])
        cells = block.cells.select(FACT)
        if has_dots:
            cells = cells.with_columns(_undotted(cells["object"]))
        yield edge_facts(as_terms(cells, FACT), block.headings)
    if only_directions and len(top.cells):
        raise KgvetError(
            f"{path.name} has a direction where the relation should be. Use --columns."
        )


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
