"""What a patch does to the rows and the cells of tables, by their layouts."""

import hashlib
from dataclasses import dataclass, field

import polars as pl

from kgvet.formats.layouts.layout import Column, Edits, Layout, Statement, Table, heading_among
from kgvet.formats.spreadsheets import guarded, unguarded
from kgvet.graph.fact import FACT, Triple

_Row = dict[str, object]


@dataclass(eq=False)
class Block:
    """Some rows of a file, with the edits of that file."""

    table: Table
    edits: Edits
    is_text: bool
    _signs: dict[str, str] = field(default_factory=dict)

    def separator(self, column: Column) -> str:
        """The one that the column's lists have."""
        if column.heading not in self._signs:
            cells = self.table.cells[column.heading].cast(pl.String)
            used = (
                sign for sign in column.separators if cells.str.contains(sign, literal=True).any()
            )
            usual = "|" if column.heading == "category" else column.separators[0]
            self._signs[column.heading] = next(used, usual)
        return self._signs[column.heading]

    @property
    def layout(self) -> Layout:
        return self.table.layout


def remove(block: Block, removals: pl.DataFrame) -> None:
    """An edge's row goes. A node's row stays, and loses the value."""
    cells, places, layout = block.table.cells, block.table.places, block.layout
    if layout.edge:
        gone = layout.edge.facts(cells).join(removals, FACT, "semi")
        rows = gone["row"].filter(~layout.are_negated(cells).gather(gone["row"]))
        block.edits.dropped.update(places.gather(rows))
    nodes = layout.are_nodes(cells)
    for statement in layout.properties:
        gone = statement.facts(cells).join(removals, FACT, "semi")
        for row, item in gone.filter(nodes.gather(gone["row"])).select("row", "item").rows():
            items = [each for each in _items(block, row, statement.object) if each != item]
            _set(block, row, statement.object, items)


def add(blocks: list[Block], additions: pl.DataFrame) -> None:
    """A value goes in its node's row if there is room, and any other fact in a new row."""
    rows, homes = _node_rows(blocks, additions["subject"]), _homes(blocks)
    of_nodes = {each.relation for block in blocks for each in block.layout.properties}
    new: dict[Block, list[_Row]] = {}
    for fact in additions.select(FACT).rows():
        if any(_fill(block, row, fact) for block, row in rows.get(fact[0], ())):
            continue
        may_be_any_edge = fact[1] not in of_nodes and not fact[2].startswith('"')
        candidates = homes.get(fact[1], blocks if may_be_any_edge else [])
        spelt = ((p, _new_row(p, each, fact)) for p in candidates for each in _of_new_rows(p))
        if found := max(((block, row) for block, row in spelt if row), key=_fit, default=None):
            new.setdefault(found[0], []).append(found[1])
    for block, new_rows in new.items():
        table = block.edits, block.table.section
        frames = [each.table.cells for each in blocks if (each.edits, each.table.section) == table]
        _describe(new_rows, block, frames)
        _number(new_rows, block, frames)
        block.edits.added.setdefault(block.table.section, []).extend(new_rows)


def _node_rows(blocks: list[Block], terms: pl.Series) -> dict[str, list[tuple[Block, int]]]:
    rows: dict[str, list[tuple[Block, int]]] = {}
    for block in blocks:
        if node := block.layout.node:
            ids = node.terms((cells := block.table.cells)[node.heading])
            for row in (ids.is_in(terms.implode()) & block.layout.are_nodes(cells)).arg_true():
                rows.setdefault(ids[row], []).append((block, row))
    return rows


def _homes(blocks: list[Block]) -> dict[str, list[Block]]:
    """For each relation, the blocks in which a row may be added for it."""
    homes: dict[str, list[Block]] = {}
    for block in blocks:
        for statement in _of_new_rows(block):
            for relation in statement.facts(block.table.cells)["relation"].unique():
                homes.setdefault(relation, []).append(block)
    return homes


def _of_new_rows(block: Block) -> list[Statement]:
    layout = block.layout
    return [layout.edge] if layout.edge else [*layout.properties] * layout.repeats_nodes


def _fit(found: tuple[Block, _Row]) -> int:
    """A table with spaces of ids is the better home for an edge that fits them."""
    edge = found[0].layout.edge
    return len(edge.subject.prefix + edge.object.prefix) if edge else 0


def _new_row(block: Block, edge: Statement, fact: Triple) -> _Row | None:
    if isinstance(edge.relation, str) and edge.relation != fact[1]:
        return None
    terms = dict(zip(FACT, fact, strict=True))
    row = {c.heading: _typed(block, c, c.item(terms[place])) for place, c in edge.columns.items()}
    return None if None in row.values() else dict(block.layout.constants) | row


def _fill(block: Block, row: int, fact: Triple) -> bool:
    for column in (each.object for each in block.layout.properties if each.relation == fact[1]):
        items, item = _items(block, row, column), _typed(block, column, column.item(fact[2]))
        is_list = column.separators or block.table.cells[column.heading].dtype == pl.List
        is_exact = item is not None and _reads_as(block, column, item) == fact[2]
        if is_exact and (is_list or not items):
            _set(block, row, column, [*items, item])
            return True
    return False


def _describe(rows: list[_Row], block: Block, frames: list[pl.DataFrame]) -> None:
    """Gives new rows what describes their terms, where the other rows agree on it."""
    for heading, term in block.layout.companions.items():
        wanted = [row[term] for row in rows if term in row]
        found = [
            each.filter(pl.col(term).is_in(wanted)).select(term, heading).drop_nulls()
            for each in frames
            if {term, heading} <= set(each.columns)
        ]
        known = dict(
            pl.concat(found, how="vertical_relaxed").unique().unique(term, keep="none").rows()
        )
        for row in rows:
            if row.get(term) in known:
                row[heading] = known[row[term]]


def _number(rows: list[_Row], block: Block, frames: list[pl.DataFrame]) -> None:
    """Gives new edges an id, if the others have one."""
    if (id_ := heading_among(block.table.cells.columns, "~?id")) and block.layout.edge:
        ids = pl.concat(each[id_].cast(pl.String) for each in frames if id_ in each).drop_nulls()
        numbers = ids.cast(pl.Int64, strict=False)
        start = numbers.max() if numbers.count() == len(ids) else None
        taken = len(block.edits.added.get(block.table.section, ()))
        for at, row in enumerate(rows, taken + 1):
            digest = hashlib.blake2s(repr(row).encode(), digest_size=8).hexdigest()
            text = str(start + at) if isinstance(start, int) else f"kgvet-{digest}"
            row[id_] = _typed(block, Column(id_), text)


def _reads_as(block: Block, column: Column, item: object) -> str:
    items = pl.Series([item])
    return str(column.terms(unguarded(items) if block.is_text else items).item())


def _items(block: Block, row: int, column: Column) -> list[object]:
    """The items that a cell holds after the edits so far."""
    cells = block.table.cells[row].select(pl.selectors.by_name(column.heading))
    if column.heading in (changed := block.edits.changed.get(block.table.places[row], {})):
        cells = pl.Series(column.heading, [changed[column.heading]], cells.dtypes[0]).to_frame()
    return column.items(cells)["item"].to_list()


def _set(block: Block, row: int, column: Column, items: list[object]) -> None:
    value: object = items[0] if items else None
    if block.table.cells[column.heading].dtype == pl.List:
        value = items
    elif column.separators and items:
        sign = block.separator(column)
        value = sign * (sign == ":") + sign.join(map(str, items))
    labels = [heading for heading, of in block.layout.companions.items() if of == column.heading]
    cells: _Row = dict.fromkeys(labels) | {column.heading: value}
    if labels and items:
        _describe([cells], block, [block.table.cells])
    block.edits.changed.setdefault(block.table.places[row], {}).update(cells)


def _typed(block: Block, column: Column, item: str | None) -> object:
    """As its column holds it, or None if it cannot. A value stays text in a spreadsheet."""
    whole = block.table.cells[column.heading].dtype
    kind = whole.inner if isinstance(whole, pl.List) else whole
    if item is None or kind == pl.String:
        is_value = item and block.is_text and (column.holds != "terms" or item.startswith("="))
        return guarded(pl.Series([item])).item() if is_value else item
    if kind == pl.Boolean:
        return {"true": True, "false": False}.get(item.lower())
    return pl.Series([item]).cast(kind, strict=False).item()
