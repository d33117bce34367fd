"""What a patch does to the rows and the cells of tables, by their layouts."""

import hashlib
from dataclasses import dataclass, field

import polars as pl

from kgvet.formats.layouts.layout import Column, Edits, Layout, Statement, Table, heading_among
from kgvet.formats.spreadsheets import guarded, unguarded
from kgvet.graph.fact import FACT, Triple

_Row = dict[str, object]


@dataclass(eq=False)
class Part:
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


def remove(part: Part, removals: pl.DataFrame) -> None:
    """An edge's row goes. A node's row stays, and loses the value."""
    cells, places, layout = part.table.cells, part.table.places, part.layout
    if layout.edge:
        gone = layout.edge.facts(cells).join(removals, FACT, "semi")
        rows = gone["row"].filter(~layout.are_negated(cells).gather(gone["row"]))
        part.edits.dropped.update(places.gather(rows))
    nodes = layout.are_nodes(cells)
    for statement in layout.properties:
        gone = statement.facts(cells).join(removals, FACT, "semi")
        for row, item in gone.filter(nodes.gather(gone["row"])).select("row", "item").rows():
            items = [each for each in _items(part, row, statement.object) if each != item]
            _set(part, row, statement.object, items)


def add(parts: list[Part], additions: pl.DataFrame) -> None:
    """A value goes in its node's row if there is room, and any other fact in a new row."""
    rows, homes = _node_rows(parts, additions["subject"]), _homes(parts)
    of_nodes = {each.relation for part in parts for each in part.layout.properties}
    new: dict[Part, list[_Row]] = {}
    for fact in additions.select(FACT).rows():
        if any(_fill(part, row, fact) for part, row in rows.get(fact[0], ())):
            continue
        may_be_any_edge = fact[1] not in of_nodes and not fact[2].startswith('"')
        candidates = homes.get(fact[1], parts if may_be_any_edge else [])
        spelt = ((p, _new_row(p, each, fact)) for p in candidates for each in _of_new_rows(p))
        if found := max(((part, row) for part, row in spelt if row), key=_fit, default=None):
            new.setdefault(found[0], []).append(found[1])
    for part, new_rows in new.items():
        table = part.edits, part.table.part
        blocks = [each.table.cells for each in parts if (each.edits, each.table.part) == table]
        _describe(new_rows, part, blocks)
        _number(new_rows, part, blocks)
        part.edits.added.setdefault(part.table.part, []).extend(new_rows)


def _node_rows(parts: list[Part], terms: pl.Series) -> dict[str, list[tuple[Part, int]]]:
    rows: dict[str, list[tuple[Part, int]]] = {}
    for part in parts:
        if node := part.layout.node:
            ids = node.terms((cells := part.table.cells)[node.heading])
            for row in (ids.is_in(terms.implode()) & part.layout.are_nodes(cells)).arg_true():
                rows.setdefault(ids[row], []).append((part, row))
    return rows


def _homes(parts: list[Part]) -> dict[str, list[Part]]:
    """For each relation, the parts in which a row may be added for it."""
    homes: dict[str, list[Part]] = {}
    for part in parts:
        for statement in _of_new_rows(part):
            for relation in statement.facts(part.table.cells)["relation"].unique():
                homes.setdefault(relation, []).append(part)
    return homes


def _of_new_rows(part: Part) -> list[Statement]:
    layout = part.layout
    return [layout.edge] if layout.edge else [*layout.properties] * layout.repeats_nodes


def _fit(found: tuple[Part, _Row]) -> int:
    """A table with spaces of ids is the better home for an edge that fits them."""
    edge = found[0].layout.edge
    return len(edge.subject.prefix + edge.object.prefix) if edge else 0


def _new_row(part: Part, edge: Statement, fact: Triple) -> _Row | None:
    if isinstance(edge.relation, str) and edge.relation != fact[1]:
        return None
    terms = dict(zip(FACT, fact, strict=True))
    row = {c.heading: _typed(part, c, c.item(terms[place])) for place, c in edge.columns.items()}
    return None if None in row.values() else dict(part.layout.constants) | row


def _fill(part: Part, row: int, fact: Triple) -> bool:
    for column in (each.object for each in part.layout.properties if each.relation == fact[1]):
        items, item = _items(part, row, column), _typed(part, column, column.item(fact[2]))
        is_list = column.separators or part.table.cells[column.heading].dtype == pl.List
        is_exact = item is not None and _reads_as(part, column, item) == fact[2]
        if is_exact and (is_list or not items):
            _set(part, row, column, [*items, item])
            return True
    return False


def _describe(rows: list[_Row], part: Part, blocks: list[pl.DataFrame]) -> None:
    """Gives new rows what describes their terms, where the other rows agree on it."""
    for heading, term in part.layout.companions.items():
        wanted = [row[term] for row in rows if term in row]
        found = [
            each.filter(pl.col(term).is_in(wanted)).select(term, heading).drop_nulls()
            for each in blocks
            if {term, heading} <= set(each.columns)
        ]
        known = dict(
            pl.concat(found, how="vertical_relaxed").unique().unique(term, keep="none").rows()
        )
        for row in rows:
            if row.get(term) in known:
                row[heading] = known[row[term]]


def _number(rows: list[_Row], part: Part, blocks: list[pl.DataFrame]) -> None:
    """Gives new edges an id, if the others have one."""
    if (id_ := heading_among(part.table.cells.columns, "~?id")) and part.layout.edge:
        ids = pl.concat(each[id_].cast(pl.String) for each in blocks if id_ in each).drop_nulls()
        numbers = ids.cast(pl.Int64, strict=False)
        start = numbers.max() if numbers.count() == len(ids) else None
        taken = len(part.edits.added.get(part.table.part, ()))
        for at, row in enumerate(rows, taken + 1):
            digest = hashlib.blake2s(repr(row).encode(), digest_size=8).hexdigest()
            text = str(start + at) if isinstance(start, int) else f"kgvet-{digest}"
            row[id_] = _typed(part, Column(id_), text)


def _reads_as(part: Part, column: Column, item: object) -> str:
    items = pl.Series([item])
    return str(column.terms(unguarded(items) if part.is_text else items).item())


def _items(part: Part, row: int, column: Column) -> list[object]:
    """Those that a cell holds after the edits so far."""
    cells = part.table.cells[row].select(pl.selectors.by_name(column.heading))
    if column.heading in (changed := part.edits.changed.get(part.table.places[row], {})):
        cells = pl.Series(column.heading, [changed[column.heading]], cells.dtypes[0]).to_frame()
    return column.items(cells)["item"].to_list()


def _set(part: Part, row: int, column: Column, items: list[object]) -> None:
    value: object = items[0] if items else None
    if part.table.cells[column.heading].dtype == pl.List:
        value = items
    elif column.separators and items:
        sign = part.separator(column)
        value = sign * (sign == ":") + sign.join(map(str, items))
    labels = [heading for heading, of in part.layout.companions.items() if of == column.heading]
    cells: _Row = dict.fromkeys(labels) | {column.heading: value}
    if labels and items:
        _describe([cells], part, [part.table.cells])
    part.edits.changed.setdefault(part.table.places[row], {}).update(cells)


def _typed(part: Part, column: Column, item: str | None) -> object:
    """As its column holds it, or None if it cannot. A value stays text in a spreadsheet."""
    whole = part.table.cells[column.heading].dtype
    kind = whole.inner if isinstance(whole, pl.List) else whole
    if item is None or kind == pl.String:
        is_value = item and part.is_text and (column.holds != "terms" or item.startswith("="))
        return guarded(pl.Series([item])).item() if is_value else item
    if kind == pl.Boolean:
        return {"true": True, "false": False}.get(item.lower())
    return pl.Series([item]).cast(kind, strict=False).item()
