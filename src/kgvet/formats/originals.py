"""The repaired graph in the files and the layouts that it came in."""

import hashlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.kinds import KINDS
from kgvet.formats.layouts.layout import Column, Edits, Layout, Statement, Table, heading_among
from kgvet.formats.notes import SourceNotes
from kgvet.formats.opening import opened, plain_name
from kgvet.formats.sources import readable
from kgvet.formats.spreadsheets import guarded
from kgvet.graph.fact import FACT, Triple
from kgvet.repair.conflicts import ADDS
from kgvet.settings import ReadSettings

_NO_PLACE = "No file has a column for it, or its cell is taken."

_Row = dict[str, object]


@dataclass(frozen=True)
class Original:
    """A copy of one of the files that a graph was loaded from."""

    name: str
    copy: Path
    settings: Mapping[str, Any]
    header: Path | None
    """The copy of the file that has its header."""
    is_header: bool = False


@dataclass(eq=False)
class _Part:
    """One table of a file, whole."""

    table: Table
    edits: Edits
    is_text: bool

    @property
    def layout(self) -> Layout:
        return self.table.layout


def repaired_files(
    originals: Sequence[Original], patch: pl.DataFrame
) -> tuple[dict[str, bytes], pl.DataFrame]:
    """Each file by its name, not compressed and in UTF-8; and the additions that have no place."""
    files: dict[str, bytes] = {}
    with tempfile.TemporaryDirectory() as folder:
        read: list[tuple[Path, SourceNotes, Edits]] = []
        turned: set[str] = set()
        for original in originals:
            notes = SourceNotes(header=original.header, turned_relations=turned)
            path = _unpacked(original, Path(folder) / str(len(read)), notes)
            read.append((path, notes, Edits()))
        parts = [
            part
            for original, (path, notes, edits) in zip(originals, read, strict=True)
            if not original.is_header
            for part in _parts(path, ReadSettings.of(original.settings), notes, edits)
        ]
        for part in parts:
            _remove(part, patch.filter(~ADDS))
        left = _add(parts, patch.filter(ADDS))
        for original, (path, notes, edits) in zip(originals, read, strict=True):
            name, rewritten = path.name, KINDS[notes.format].rewritten
            if name in files:
                name = f"{len(files) + 1}-{name}"
            is_same = original.is_header or not (edits.dropped or edits.changed or edits.added)
            files[name] = (
                path.read_bytes()
                if is_same or not rewritten
                else b"".join(rewritten(path, edits, notes))
            )
    return files, left.with_columns(reason=pl.lit(_NO_PLACE))


def _unpacked(original: Original, folder: Path, notes: SourceNotes) -> Path:
    folder.mkdir()
    (named := folder / "named").mkdir()
    (named / original.name).symlink_to(original.copy.resolve())
    settings = ReadSettings.of(original.settings)
    with readable(named / original.name, settings, notes) as (path, _), opened(path) as file:
        (target := folder / plain_name(Path(original.name))).write_bytes(file.read())
    return target


def _parts(path: Path, settings: ReadSettings, notes: SourceNotes, edits: Edits) -> Iterator[_Part]:
    with readable(path, replace(settings, encoding=None), notes) as (_, settings):
        if not (tables := KINDS[notes.format].tables):
            raise KgvetError(f"{path.name} is no table, so it has no layout to keep.")
        for table in tables(path, settings, notes):
            known = edits.headings.setdefault(table.part, [])
            known += [heading for heading in table.cells.columns if heading not in known]
            yield _Part(table, edits, notes.format == "table")


def _remove(part: _Part, removals: pl.DataFrame) -> None:
    """An edge's row goes. A node's row stays, and loses the value."""
    cells, places, layout = part.table.cells, part.table.places, part.layout
    if layout.edge:
        gone = layout.edge.facts(cells).join(removals, FACT, "semi")
        part.edits.dropped.update(places.gather(gone["row"]))
    nodes = layout.are_nodes(cells)
    for statement in layout.properties:
        gone = statement.facts(cells).join(removals, FACT, "semi")
        for row, item in gone.filter(nodes.gather(gone["row"])).select("row", "item").rows():
            items = [each for each in _items(part, row, statement.object) if each != item]
            _set(part, row, statement.object, items)


def _add(parts: list[_Part], additions: pl.DataFrame) -> pl.DataFrame:
    """It returns those that have no place."""
    subjects, placed = additions["subject"].unique().implode(), set()
    rows: dict[str, list[tuple[_Part, int]]] = {}
    """Where each subject has a row as a node."""
    homes: dict[str, list[_Part]] = {}
    """The parts that have edges of each relation."""
    for part in parts:
        cells, layout = part.table.cells, part.layout
        if layout.node:
            ids = layout.node.terms(cells[layout.node.heading])
            for row in (ids.is_in(subjects) & layout.are_nodes(cells)).arg_true():
                rows.setdefault(ids[row], []).append((part, row))
        for relation in layout.edge.facts(cells)["relation"].unique() if layout.edge else ():
            homes.setdefault(relation, []).append(part)

    new_edges: dict[_Part, list[_Row]] = {}
    of_nodes = {s.relation for part in parts for s in part.layout.properties}
    for at, fact in enumerate(additions.select(FACT).rows()):
        is_edge = fact[1] in homes or not (fact[1] in of_nodes or fact[2].startswith('"'))
        candidates = homes.get(fact[1], parts) if is_edge else []
        spelt = ((p, _edge_row(p, p.layout.edge, fact)) for p in candidates if p.layout.edge)
        if any(_fill(part, row, fact) for part, row in rows.get(fact[0], ())):
            placed.add(at)
        elif found := max(((p, r) for p, r in spelt if r), key=_fit, default=None):
            new_edges.setdefault(found[0], []).append(found[1])
            placed.add(at)
        elif any(_further_row(part, fact) for part in parts if part.layout.repeats_nodes):
            placed.add(at)
    for part, new in new_edges.items():
        same = [
            each for each in parts if (each.edits, each.table.part) == (part.edits, part.table.part)
        ]
        _complete(new, part, [each.table.cells for each in same])
        part.edits.added.setdefault(part.table.part, []).extend(new)
    return additions.filter(~pl.int_range(pl.len()).is_in(placed))


def _fit(found: tuple[_Part, _Row]) -> int:
    """A table with spaces of ids is the better home for an edge that fits them."""
    edge = found[0].layout.edge
    return len(edge.subject.prefix + edge.object.prefix) if edge else 0


def _edge_row(part: _Part, edge: Statement, fact: Triple) -> _Row | None:
    if isinstance(edge.relation, str) and edge.relation != fact[1]:
        return None
    terms = dict(zip(FACT, fact, strict=True))
    row = {c.heading: _typed(part, c, c.item(terms[place])) for place, c in edge.columns.items()}
    return None if None in row.values() else dict(part.layout.constants) | row


def _fill(part: _Part, row: int, fact: Triple) -> bool:
    for column in (each.object for each in part.layout.properties if each.relation == fact[1]):
        items, item = _items(part, row, column), _typed(part, column, column.item(fact[2]))
        is_list = column.separators or part.table.cells[column.heading].dtype == pl.List
        if item is not None and (is_list or not items):
            _set(part, row, column, [*items, item])
            return True
    return False


def _further_row(part: _Part, fact: Triple) -> bool:
    for each in (each for each in part.layout.properties if each.relation == fact[1]):
        if row := _edge_row(part, each, fact):
            _complete([row], part, [part.table.cells])
            part.edits.added.setdefault(part.table.part, []).append(row)
            return True
    return False


def _complete(rows: list[_Row], part: _Part, blocks: list[pl.DataFrame]) -> None:
    """Gives new rows what describes their terms, and an id where edges have one."""
    for heading, term in part.layout.companions.items():
        wanted = [row[term] for row in rows if term in row]
        pairs = (
            each.select(term, heading) for each in blocks if {term, heading} <= set(each.columns)
        )
        known = dict(
            p for each in pairs for p in each.filter(pl.col(term).is_in(wanted)).unique(term).rows()
        )
        for row in rows:
            if row.get(term) in known:
                row[heading] = known[row[term]]
    if (id_ := heading_among(part.table.cells.columns, "~?id")) and part.layout.edge:
        ids = pl.concat(each[id_].cast(pl.String) for each in blocks if id_ in each).drop_nulls()
        numbers = ids.cast(pl.Int64, strict=False)
        start = numbers.max() if numbers.count() == len(ids) else None
        taken = len(part.edits.added.get(part.table.part, ()))
        for at, row in enumerate(rows, taken + 1):
            digest = hashlib.blake2s(repr(row).encode(), digest_size=8).hexdigest()
            text = str(start + at) if isinstance(start, int) else f"kgvet-{digest}"
            row[id_] = _typed(part, Column(id_), text)


def _items(part: _Part, row: int, column: Column) -> list[object]:
    """Those that a cell holds after the edits so far."""
    cells = part.table.cells[row].select(pl.selectors.by_name(column.heading))
    if column.heading in (changed := part.edits.changed.get(part.table.places[row], {})):
        cells = pl.Series(column.heading, [changed[column.heading]], cells.dtypes[0]).to_frame()
    return column.items(cells)["item"].to_list()


def _set(part: _Part, row: int, column: Column, items: list[object]) -> None:
    value: object = items[0] if items else None
    if part.table.cells[column.heading].dtype == pl.List:
        value = items
    elif column.separators and items:
        cells = part.table.cells[column.heading].cast(pl.String)
        used = (sign for sign in column.separators if cells.str.contains(sign, literal=True).any())
        sign = next(used, "|" if column.heading == "category" else column.separators[0])
        value = sign * (sign == ":") + sign.join(map(str, items))
    part.edits.changed.setdefault(part.table.places[row], {})[column.heading] = value


def _typed(part: _Part, column: Column, item: str | None) -> object:
    """As its column holds it, or None if it cannot. A value stays text in a spreadsheet."""
    whole = part.table.cells[column.heading].dtype
    kind = whole.inner if isinstance(whole, pl.List) else whole
    if item is None or kind == pl.String:
        is_value = item and part.is_text and (column.holds != "terms" or item.startswith("="))
        return guarded(pl.Series([item])).item() if is_value else item
    if kind == pl.Boolean:
        return {"true": True, "false": False}.get(item.lower())
    return pl.Series([item]).cast(kind, strict=False).item()
