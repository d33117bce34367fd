"""Facts from a text table: of triples, or of a property graph's nodes or edges."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import cast

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.headers import TOP_ROWS, find_columns, is_own_header, top_rows
from kgvet.formats.notes import OTHER, SourceNotes, distinct_names
from kgvet.formats.opening import first_block
from kgvet.formats.property_graphs import (
    are_directions,
    edge_facts,
    edge_headings,
    keeps_terms,
    node_facts,
    node_id_column,
)
from kgvet.formats.rows import cell, row_blocks
from kgvet.formats.spreadsheets import DOTTED, unguarded
from kgvet.formats.tables import Block, table_blocks
from kgvet.graph.fact import FACT
from kgvet.graph.spellings import BRACKETED
from kgvet.graph.terms import SCHEME
from kgvet.settings import ReadSettings

FACT_ROLES = {
    "subject": ("subject", "subj", "head", "node1", "source", "src", "from", "start", "s", "h"),
    "relation": (
        *("predicate", "relation", "relationship", "property", "pred", "rel", "edge"),
        *("type", "label", "p", "r"),
    ),
    "object": ("object", "obj", "tail", "node2", "target", "dst", "to", "end", "value", "o", "t"),
}


def table_facts(
    path: Path, settings: ReadSettings | None, notes: SourceNotes
) -> Iterator[pl.DataFrame]:
    chosen, first = settings and settings.columns, first_block(rows := row_blocks(path), TOP_ROWS)
    for at, headings in enumerate(top_rows(first)[: 0 if chosen else 5]):
        if find_columns(headings, FACT_ROLES):
            break
        if (column := node_id_column(headings)) is not None:
            for nodes in chain([first[at + 1 :]], rows):
                yield node_facts(nodes, headings, column, path.name)
            return

    blocks = table_blocks(path, chain([first], rows), FACT_ROLES, 3, settings)
    top = next(blocks)
    foreign = not is_own_header(top.header)
    only_directions = foreign and not chosen
    again = table_blocks(path, row_blocks(path), FACT_ROLES, 3, settings)
    has_dots = foreign and top.cells["object"].str.ends_with(".").all() and _has_final_dots(again)
    notes.bracketed = top.cells["relation"].str.contains(BRACKETED).any()
    notes.has_edges = list(edge_headings(top.header)) != top.header
    notes.may_hold_more = len(top.header) > 3 or bool(chosen) or notes.has_edges
    for block in chain([top], blocks):
        notes.skipped += block.skipped
        only_directions = only_directions and are_directions(block.cells["relation"])
        cells = block.cells.select(FACT)
        if has_dots:
            cells = cells.with_columns(_undotted(cells["object"]))
        for terms in cells:
            bracketed = terms.filter(terms.str.starts_with("<") & ~terms.str.starts_with("<http"))
            notes.schemes.update(bracketed.str.slice(1).str.extract(SCHEME).drop_nulls().unique())
        facts = edge_facts(as_terms(cells, FACT), block.headings)
        yield facts.with_columns(_other_columns(block, notes)) if notes.may_hold_more else facts
    if only_directions and len(top.cells):
        raise KgvetError(
            f"{path.name} has a direction where the relation should be. Use --columns."
        )


def as_terms(cells: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """In these columns, a term's angle brackets go, as does a dot after them or after a literal."""
    for terms in cells.select(columns):
        # Rewriting costs many times more than looking whether there is anything to rewrite.
        if terms.str.ends_with(".").any():
            terms = terms.str.replace(DOTTED, "$1")
        if terms.str.starts_with("<").any():
            bare = terms.str.strip_prefix("<").str.strip_suffix(">")
            terms = bare.zip_with(terms.str.contains(BRACKETED), terms)
        cells = cells.with_columns(unguarded(terms))
    return cells


def _other_columns(block: Block, notes: SourceNotes) -> list[pl.Series]:
    """The cells beside the facts, with null for an empty one. It notes the table's layout."""
    rows, width = block.rows.to_frame(), cast(int, block.rows.list.len().max() or 0)
    roles = dict(zip(block.columns, FACT, strict=True))
    headings = unguarded(pl.Series(block.header, dtype=pl.String)).to_list()
    headings += [""] * (width - len(headings))
    names = distinct_names(
        heading or roles.get(at, f"column {at + 1}") for at, heading in enumerate(headings)
    )
    others, layout = [], {}
    for at, name in enumerate(names):
        if at in roles:
            layout[roles[at]] = name
        elif (cells := rows.select(cell(at)).to_series()).str.contains("[^.]").any() or headings[
            at
        ]:
            others.append(unguarded(cells).replace("", None).alias(OTHER + name))
            layout[OTHER + name] = name
    if keeps_terms(block.headings) and len(layout) > len(notes.layout):
        notes.layout = layout
    return others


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
