"""GraphML's nodes and edges, as two tables with Gremlin's headings."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.frames import FrameReader
from kgvet.formats.layouts.layout import Edits, Table
from kgvet.formats.notes import SourceNotes
from kgvet.formats.opening import opened
from kgvet.settings import ReadSettings

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_MARKS = {"id": "~id", "source": "~from", "target": "~to", "label": "~label", "labels": "labels"}
"""The heading for each attribute of a node or an edge."""

_TYPES = {"int": pl.Int64, "long": pl.Int64, "float": pl.Float64, "double": pl.Float64}
_BYTES_AT_ONCE = 1 << 23

_Row = dict[str, str]


class _Parser:
    """Gathers a row for each node and each edge. They are numbered in the order of the file."""

    def __init__(self, notes: SourceNotes) -> None:
        self.rows: dict[str, dict[int, _Row]] = {"node": {}, "edge": {}}
        self.keys: dict[str, _Row] = {}
        """The attributes of each key, and its `default`."""
        self._notes, self._count = notes, 0
        self._open: list[tuple[int, _Row]] = []
        self._heading, self._texts = "", list[str]()
        self.expat = expat.ParserCreate(namespace_separator=" ")
        self.expat.buffer_text = True
        self.expat.StartElementHandler, self.expat.EndElementHandler = self._start, self._end
        self.expat.CharacterDataHandler = self._texts.append

    def _start(self, name: str, attributes: _Row) -> None:
        tag = name.rpartition(" ")[2]
        if tag == "data":
            key = attributes.get("key", "")
            self._heading = self.keys[key]["heading"] if key in self.keys else key
            self._texts.clear()
        elif tag in self.rows:
            self._count += 1
            self._open.append(
                (self._count, {_MARKS[k]: v for k, v in attributes.items() if k in _MARKS})
            )
        elif tag == "key":
            key = attributes.get("id", "")
            self.keys[key] = attributes | {"heading": _heading(attributes)}
        elif tag == "default":
            self._texts.clear()
        elif tag == "graph" and attributes.get("edgedefault") == "undirected":
            self._notes.remark(
                f"{self._notes.name} is undirected. Edges are read from source to target."
            )
        elif tag == "hyperedge":
            self._notes.left_out["hyperedge"] += 1

    def _end(self, name: str) -> None:
        tag = name.rpartition(" ")[2]
        if tag == "data" and self._open:
            self._open[-1][1][self._heading] = "".join(self._texts).strip()
        elif tag in self.rows:
            place, row = self._open.pop()
            self.rows[tag][place] = row
            self._texts.clear()
        elif tag == "default" and self.keys:
            next(reversed(self.keys.values()))["default"] = "".join(self._texts).strip()

    def taken(self, tag: str) -> tuple[pl.DataFrame, pl.Series]:
        """The rows so far of nodes or of edges, which it then forgets; and their places."""
        rows, self.rows[tag] = self.rows[tag], {}
        keys = {k["heading"]: k for k in self.keys.values() if k.get("for", "all") in (tag, "all")}
        marks = ["~id"] if tag == "node" else ["~from", "~to"]
        columns = []
        for heading in dict.fromkeys([*marks, *keys, *(h for row in rows.values() for h in row)]):
            key = keys.get(heading, {})
            default = key.get("default")
            texts = pl.Series(
                heading, [row.get(heading, default) for row in rows.values()], pl.String
            )
            columns.append(_typed(texts.replace("", None), key.get("attr.type", "")))
        return pl.DataFrame(columns), pl.Series(list(rows))


def tables(path: Path, settings: ReadSettings, notes: SourceNotes) -> Iterator[Table]:
    parser, reader = _Parser(notes), FrameReader(settings, notes, "element")
    with opened(path) as file:
        pieces = iter(partial(file.read, _BYTES_AT_ONCE), b"")
        for data, following in pairwise(chain(pieces, [b""])):
            try:
                parser.expat.Parse(data, not following)
            except (expat.ExpatError, ValueError) as error:
                raise KgvetError(f"{path.name} is cut short, or is not XML: {error}.") from None
            for tag in [tag for tag, rows in parser.rows.items() if rows]:
                yield reader.table(*parser.taken(tag), tag)
    reader.finish()


def rewritten(path: Path, edits: Edits, notes: SourceNotes) -> Iterator[bytes]:
    with opened(path) as file:
        root = ElementTree.parse(file).getroot()
    space = root.tag.removesuffix("graphml")
    keys = {
        (tag, _heading(key.attrib)): key.get("id", "")
        for key in root.iter(f"{space}key")
        for tag in ("node", "edge")
        if key.get("for", "all") in (tag, "all")
    }
    headings = {key.get("id"): _heading(key.attrib) for key in root.iter(f"{space}key")}
    attributes = {heading: name for name, heading in _MARKS.items()}

    def fill(element: ElementTree.Element, cells: dict[str, object]) -> None:
        for heading, value in cells.items():
            text = (
                None
                if value is None
                else str(value).lower()
                if isinstance(value, bool)
                else str(value)
            )
            key = keys.get((element.tag.removeprefix(space), heading), heading)
            old = [each for each in element if headings.get(each.get("key")) == heading]
            element[:] = [each for each in element if each not in old]
            if heading in attributes:
                element.set(attributes[heading], text or "")
            if text is not None and (old or heading not in attributes):
                ElementTree.SubElement(element, f"{space}data", key=key).text = text
            if heading == "~label" and ("edge", "label") in keys:  # APOC has it twice.
                fill(element, {"label": value})

    elements = (each for each in root.iter() if each.tag in (f"{space}node", f"{space}edge"))
    dropped = set()
    for place, element in enumerate(list(elements), 1):
        fill(element, edits.changed.get(place, {}))
        if place in edits.dropped:
            dropped.add(element)
    graphs = list(root.iter(f"{space}graph"))
    for graph in graphs:
        graph[:] = [each for each in graph if each not in dropped]
    for row in edits.added.get("edge", []):
        fill(edge := ElementTree.SubElement(graphs[0], f"{space}edge"), row)
        edge.tail = "\n"
    ElementTree.register_namespace("", _NAMESPACE)
    yield ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def _heading(key: _Row) -> str:
    """yEd keeps the label of a node or an edge among its graphics."""
    is_drawn = key.get("yfiles.type") in ("nodegraphics", "edgegraphics")
    return key.get("attr.name") or ("label" if is_drawn else key.get("id", ""))


def _typed(texts: pl.Series, declared: str) -> pl.Series:
    """As they are, if some are not of the declared type."""
    if declared == "boolean":
        truths = {"true": True, "1": True, "false": False, "0": False}
        values = texts.str.to_lowercase().replace_strict(
            truths, default=None, return_dtype=pl.Boolean
        )
    else:
        values = texts.cast(_TYPES.get(declared, pl.String), strict=False)
    return values if values.count() == texts.count() else texts
