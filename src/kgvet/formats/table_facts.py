"""The facts that a table states, by its layout."""

from collections.abc import Iterable, Iterator

import polars as pl

from kgvet.formats.annotations import CHOSEN_NAME, NAME
from kgvet.formats.frames import flat
from kgvet.formats.layouts.layout import TYPE, Layout, Statement, Table
from kgvet.formats.layouts.nodes import property_of
from kgvet.formats.notes import NEGATED, SourceNotes
from kgvet.graph.fact import FACT
from kgvet.graph.provenance import OTHER


def table_facts(tables: Iterable[Table], notes: SourceNotes) -> Iterator[pl.DataFrame]:
    """Blocks of facts. An edge keeps its other columns."""
    for table in tables:
        cells, layout = table.cells, table.layout
        _note(layout, cells, notes)
        notes.texts += [each.facts(cells).select(FACT).unique() for each in layout.texts]
        if layout.edge:
            edges = cells.filter(layout.are_edges(cells)) if layout.node else cells
            yield _edges(edges, layout, layout.edge, notes)
        if layout.properties:
            nodes = cells.filter(layout.are_nodes(cells))
            facts = pl.concat(each.facts(nodes).select(FACT) for each in layout.properties)
            yield facts.unique(maintain_order=True) if layout.repeats_nodes else facts


def _edges(
    cells: pl.DataFrame, layout: Layout, edge: Statement, notes: SourceNotes
) -> pl.DataFrame:
    terms = {place: each.terms(cells[each.heading]) for place, each in edge.columns.items()}
    facts = pl.DataFrame(terms)
    if isinstance(edge.relation, str):
        facts = facts.with_columns(relation=pl.lit(edge.relation)).select(FACT)

    places = {column.heading: place for place, column in edge.columns.items()}
    unnamed = cells.select(pl.selectors.matches(r"^column \d+$"))
    cells = cells.drop(each.name for each in unnamed if not (each.count() or each.name in places))
    others = [column for column in cells if column.name not in {*places, *layout.constants}]
    if layout.node or layout.constants:  # The table has the columns of the nodes too.
        others = [each for each in others if each.count() and each.name not in layout.companions]
        notes.unused |= dict.fromkeys(each.name for each in others)
    elif all(terms[at].equals(cells[h].cast(pl.String)) for h, at in places.items()):
        headings = {places.get(name, OTHER + name): name for name in cells.columns}
        notes.layout = max(notes.layout, headings, key=len)
    notes.may_hold_more |= bool(others)
    notes.lists.update(property_of(each.name)[0] for each in others if each.dtype == pl.List)
    facts = facts.with_columns(flat(column).alias(OTHER + column.name) for column in others)
    return (
        facts.with_columns(layout.are_negated(cells).alias(NEGATED)) if layout.negation else facts
    )


def _note(layout: Layout, cells: pl.DataFrame, notes: SourceNotes) -> None:
    unused = (heading for heading in layout.unused(cells.columns) if cells[heading].count())
    notes.unused |= dict.fromkeys(unused)
    notes.companions.update(layout.companions)
    notes.has_own_layout |= not layout.is_plain
    notes.may_hold_more |= not layout.is_plain
    notes.has_edges |= bool(
        layout.edge and not layout.is_plain and layout.edge.object.holds != "kgtk"
    )
    for column in (layout.edge.subject, layout.edge.object) if layout.edge else ():
        if column.prefix:
            notes.keys.setdefault(column.prefix, None)
    if layout.node and layout.key is not None:
        is_number = layout.key and cells[layout.node.heading].dtype.is_integer()
        notes.keys[layout.node.prefix] = layout.key + ":int" * bool(is_number)
    for each in layout.properties:
        key = property_of(each.object.heading)[0]
        if each.relation in (NAME, CHOSEN_NAME):
            notes.name_columns[key] = each.relation == CHOSEN_NAME
            for label in _labels(layout, cells, each.object.heading) if layout.key == "" else ():
                notes.name_keys.setdefault(label, set()).add(key)
        elif each.object.separators or cells[each.object.heading].dtype == pl.List:
            notes.lists.add(key)


def _labels(layout: Layout, cells: pl.DataFrame, heading: str) -> set[str]:
    """The labels of the nodes that fill a column."""
    nodes = cells.filter(layout.are_nodes(cells) & cells[heading].is_not_null())
    types = (each.facts(nodes)["object"] for each in layout.properties if each.relation == TYPE)
    return {label for labels in types for label in labels.unique()}
