"""Records of edges and nodes, in JSON and JSON Lines, however they are nested in lists."""

import gc
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.bad_lines import BadLines
from kgvet.formats.frames import FrameReader, NoLayoutError
from kgvet.formats.headers import FACT_FIELDS, ends_only, find_columns
from kgvet.formats.layouts.layout import Edits, Table
from kgvet.formats.notes import SourceNotes
from kgvet.formats.opening import MAX_LINE, extension, line_blocks, opened, require_utf8
from kgvet.formats.readers.json_columns import frame_of
from kgvet.settings import ReadSettings

_EDGES = r"\w*(?:triples|triplets|relations|relationships|edges)|links|rels|facts|spo_list"
_LISTS = rf"(?i){_EDGES}|\w*(?:nodes|entities)|vertices|graph|elements|results|bindings|records"
_EXAMPLE = 'An edge is such as {"subject": "a", "relation": "r", "object": "b"}.'
_RECORDS_AT_ONCE = 1 << 14

_Batch = tuple[str, list[int], list[dict[str, Any]]]


class _Record(NamedTuple):
    section: str
    """The key of the list that it is in."""
    fields: Any
    context: dict[str, Any]
    """The plain fields of the objects around it, such as the text that it was extracted from."""
    holder: list[Any]
    """The list that it is in."""


def tables(path: Path, settings: ReadSettings, notes: SourceNotes) -> Iterator[Table]:
    reader, is_lines = FrameReader(settings, notes, "record"), _is_lines(path)
    values = _lines(path, BadLines(settings, notes, "It is not JSON Lines.")) if is_lines else None
    records = _within(values, "", {}, []) if values else _of_document(_document(path, lazily=True))
    refused: dict[str, KgvetError] = {}
    any_read, kinds = False, set[tuple[str, bool]]()
    for section, places, batch in _uncollected(_batches(records)):
        try:
            table = reader.table(frame_of(batch), pl.Series(places), section)
            if table.layout.edge and not (_holds_edges(section) or _names_ends(table, settings)):
                raise NoLayoutError(
                    f"{path.name}: the list {section} does not say that it holds edges."
                )
            kinds |= _kinds_of_ids(table)
            if {("node", False), ("edge", True)} <= kinds:
                raise KgvetError(f"{path.name}: its edges go by numbers, and its nodes by names.")
            yield table
            any_read = True
        except NoLayoutError as error:
            if _holds_edges(section):
                raise
            refused[section] = error
    if not any_read:
        raise next(
            iter(refused.values()),
            KgvetError(f"{path.name} has no list of edges or nodes. {_EXAMPLE}"),
        )
    if refused:
        notes.remark(f"These lists of {path.name} are left out: {', '.join(refused)}.")
    reader.finish()


def rewritten(path: Path, edits: Edits, notes: SourceNotes) -> Iterator[bytes]:
    """New records go at the end of the last list of their kind."""
    is_lines = _is_lines(path)
    bad_lines = BadLines(ReadSettings(skip_bad_lines=True), notes, "")
    document = list(_lines(path, bad_lines)) if is_lines else _document(path, lazily=False)
    dropped, holders, last = set(), {}, {}
    for place, record in enumerate(_of_document(document), 1):
        last[record.section] = record
        if place in edits.dropped:
            dropped.add(id(record.fields))
            holders[id(record.holder)] = record.holder
        _fill(record.fields, edits.changed.get(place, {}))
    for holder in holders.values():
        holder[:] = [each for each in holder if id(each) not in dropped]
    for section, rows in edits.added.items():
        holder = last[section].holder
        if last[section].context and isinstance(document, list):
            document.append({section: (holder := [])})  # They are from none of its texts.
        for row in rows:
            as_list = [row.get(heading) for heading in edits.headings[section][:3]]
            is_list = isinstance(last[section].fields, list)
            holder.append(as_list if is_list else _fill({}, row))
    yield from (
        msgspec.json.encode(each) + b"\n" for each in (document if is_lines else [document])
    )


def _uncollected(batches: Iterator[_Batch]) -> Iterator[_Batch]:
    """Records have no cycles, and looking for some would take longer than reading them does."""
    while True:
        was_on = gc.isenabled()
        gc.disable()
        try:
            batch = next(batches, None)
        finally:
            if was_on:
                gc.enable()
        if batch is None:
            return
        yield batch


def _holds_edges(section: str) -> bool:
    return bool(re.fullmatch(f"(?i){_EDGES}|data|kg|", section))


def _names_ends(table: Table, settings: ReadSettings) -> bool:
    is_plain = table.layout.is_plain and not table.layout.texts
    return bool(settings.columns or not is_plain or ends_only(table.cells.columns, FACT_FIELDS))


def _kinds_of_ids(table: Table) -> set[tuple[str, bool]]:
    """Whether its nodes' ids, and its edges' ends, are numbers. D3's ends may be positions."""
    edge, node = table.layout.edge, table.layout.node
    ids = {"edge": edge.subject if edge else None, "node": node}
    cells = ((kind, table.cells[each.heading]) for kind, each in ids.items() if each)
    return {
        (k, c.cast(pl.String).str.contains(r"^\d+$").any() if k == "node" else c.dtype.is_integer())
        for k, c in cells
    }


def _is_lines(path: Path) -> bool:
    """Whether the first line is a whole value, and more follows it."""
    with opened(path) as file:
        first = next(filter(bytes.strip, iter(lambda: file.readline(MAX_LINE), b"")), b"")
        has_more = bool(file.read(1 << 16).strip())
    try:
        msgspec.json.decode(first.removeprefix(BOM_UTF8), type=msgspec.Raw)
    except msgspec.DecodeError, RecursionError:
        return extension(path) in ("jsonl", "ndjson") and first.strip() not in (b"[", b"{")
    return has_more or extension(path) in ("jsonl", "ndjson")


def _lines(path: Path, bad_lines: BadLines) -> Iterator[Any]:
    for block in line_blocks(path):
        values, bad, cause = [], [], ""
        for line, text in block.filter(pl.col("text").str.contains(r"\S")).iter_rows():
            try:
                values.append(msgspec.json.decode(text))
            except (msgspec.DecodeError, RecursionError) as error:
                bad.append(line)
                cause = cause or f"{error}."
        bad_lines.passed(len(values))
        if bad:
            bad_lines.found(bad, cause)
        yield from values
    bad_lines.require_most_good()


def _document(path: Path, *, lazily: bool) -> Any:
    """If `lazily`, the items of the outermost lists stay as text until they are reached."""
    require_utf8(path)
    with opened(path) as file:
        data = file.read().removeprefix(BOM_UTF8)

    def parsed(text: bytes | msgspec.Raw, depth: int) -> Any:
        start = bytes(memoryview(text)[:1024]).lstrip()[:1]
        if start == b"[":
            return msgspec.json.decode(text, type=list[msgspec.Raw])
        if start == b"{" and depth:
            fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
            if not ends_only(list(fields), FACT_FIELDS):
                return {key: parsed(value, depth - 1) for key, value in fields.items()}
        return msgspec.json.decode(text)

    try:
        return parsed(data, 2) if lazily else msgspec.json.decode(data)
    except (msgspec.DecodeError, RecursionError) as error:
        raise KgvetError(f"{path.name} is cut short, or is not JSON: {error}.") from None


def _of_document(document: Any) -> Iterator[_Record]:
    """At the top, a list under any key may hold records."""
    if isinstance(document, dict) and not ends_only(list(document), FACT_FIELDS):
        for key, value in document.items():
            if isinstance(value, list):
                yield from _within(value, key, {}, value)
            elif isinstance(value, dict) and _lists_among(tuple(value)):
                yield from _within([value], key, {}, [])
    else:
        yield from _within(
            items := document if isinstance(document, list) else [document], "", {}, items
        )


def _within(
    items: Iterable[Any], section: str, context: dict[str, Any], holder: list[Any]
) -> Iterator[_Record]:
    for item in items:
        if isinstance(item, msgspec.Raw):
            try:
                item = msgspec.json.decode(item)
            except (msgspec.DecodeError, RecursionError) as error:
                raise KgvetError(f"a record of the JSON cannot be read: {error}.") from None
        if isinstance(item, dict):
            keys = _lists_among(tuple(item))
            if not (keys := [key for key in keys if isinstance(item[key], list | dict | None)]):
                yield _Record(section, item, context, holder)
                continue
            plain = {key: v for key, v in item.items() if isinstance(v, str | int | float)}
            for key in filter(item.get, keys):
                inner = item[key] if isinstance(item[key], list) else [item[key]]
                yield from _within(inner, key, context | plain, inner)
        elif isinstance(item, list) and item:
            if isinstance(item[0], list | dict):
                yield from _within(item, section, context, item)
            elif not (isinstance(item[0], str) and _is_header(item)):
                yield _Record(section, item, context, holder)
        elif not isinstance(item, list) and _holds_edges(section):
            yield _Record(section, {}, context, holder)  # It is refused as incomplete.


def _is_header(cells: list[Any]) -> bool:
    return cells[0].lower() in ("subject", "head", "source") and bool(
        find_columns(list(map(str, cells)), FACT_FIELDS) == [0, 1, 2]
    )


@lru_cache(1024)
def _lists_among(keys: tuple[str, ...]) -> list[str]:
    """The keys that may hold further records. An edge holds none."""
    found = [key for key in keys if re.fullmatch(_LISTS, key)]
    return [] if found and ends_only(keys, FACT_FIELDS) else found


def _batches(records: Iterable[_Record]) -> Iterator[_Batch]:
    """The records of each part with their numbers. Their context follows their own fields."""
    waiting: dict[str, tuple[list[int], list[dict[str, Any]]]] = {}
    for place, (section, fields, context, _) in enumerate(records, 1):
        if isinstance(fields, list):
            fields = {f"column {at}": value for at, value in enumerate(fields, 1)}
        if context and not re.search("(?i)nodes|entities|vertices", section):
            fields = fields | {f"context.{key}": value for key, value in context.items()}
        places, batch = waiting.setdefault(section, ([], []))
        places.append(place)
        batch.append(fields)
        if len(batch) == _RECORDS_AT_ONCE:
            yield section, *waiting.pop(section)
    yield from ((section, *both) for section, both in waiting.items())


def _fill(record: Any, cells: dict[str, object]) -> Any:
    """Puts each cell where its heading says, and takes out the empty ones."""
    for heading, value in cells.items():
        *outer, key = [heading] if heading in record else heading.split(".", 1)
        holder = record.setdefault(outer[0], {}) if outer else record
        if value is None:
            holder.pop(key, None)
        else:
            holder[key] = value
    return record
