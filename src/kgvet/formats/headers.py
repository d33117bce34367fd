"""Finds the wanted columns in a table as people save it: with a header or none, under a title."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.fact import FACT

Fields = Mapping[str, Sequence[str]]
"""Each wanted column, and the headings that it goes by, the surest first."""

TOP_ROWS = 50
_AROUND = r"(?i)^\w*:(?=start_id|end_id|type$)|^data\.|(?<=_id)[({].*"
"""What Neo4j and Cytoscape put around a heading."""
FACT_FIELDS = {
    "subject": (
        *("subject", "subj", "sub", "head", "node1", "entity1", "source", "src", "from", "start"),
        *("s", "h"),
    ),
    "relation": (
        *("predicate", "relation", "relationship", "property", "pred", "rel", "edge", "metaedge"),
        *(
            "relation type",
            "relationship type",
            "edge type",
            "rel type",
            "edge label",
            "interaction",
        ),
        *("type", "label", "p", "r"),
    ),
    "object": (
        *("object", "obj", "tail", "node2", "entity2", "target", "dst", "to", "end", "value"),
        *("o", "t"),
    ),
}
UNMISTAKABLE = {"relation": ("relation", "predicate", "relationship", "property", "type(r)")}


class NoRelationError(KgvetError):
    """A table has the two ends of its edges, and no column that is sure to be their relation."""

    def __init__(self, headings: Sequence[str]) -> None:
        super().__init__(
            f"cannot tell which of the columns ({', '.join(headings)}) holds the relation.\n"
            "Choose the three with --columns. If all edges have one relation, name it with "
            "--relation; --relation FILE names it after the file."
        )


def top_rows(rows: pl.DataFrame) -> list[list[str]]:
    return [[cell.strip() for cell in cells] for cells in rows["cells"].head(TOP_ROWS)]


def find_columns(headings: Sequence[str], fields: Fields) -> list[int] | None:
    """The column of each field, if the headings name them all."""
    plain = [_plain(re.sub(_AROUND, "", heading)) for heading in headings]
    columns: list[int] = []
    for spellings in fields.values():
        found = (
            column
            for ending in ("(?:id|iri|uri|entity|node)?", "(?:name|text)")
            for spelling in spellings
            for column, heading in enumerate(plain)
            if re.fullmatch(_plain(spelling) + ending, heading)
        )
        column = next((column for column in found if column not in columns), None)
        if column is None:
            return None
        columns.append(column)
    return columns


def ends_only(headings: Sequence[str], fields: Fields) -> list[int] | None:
    """The columns of the subject and the object, if the headings name those."""
    if "relation" not in fields:
        return None
    return find_columns(headings, {field: fields[field] for field in ("subject", "object")})


def beside_ends(headings: Sequence[str], ends: list[int], fields: Fields) -> list[int]:
    """A column between the two ends is the relation, whatever its name. No other is sure to be."""
    if ends != [0, 2] or len(headings) != len(fields):
        if len(fields) == len(FACT):
            raise NoRelationError(headings)
        raise KgvetError(
            f"cannot tell which of the columns ({', '.join(headings)}) are "
            f"{', '.join(fields)}.\nRename them."
        )
    return list(range(len(fields)))


def layout(
    top: list[list[str]], fields: Fields, chosen: Sequence[str]
) -> tuple[int | None, list[int]]:
    """Which of the top rows is the header, if any; and the column of each field."""
    if chosen and len(chosen) != len(fields):
        raise KgvetError(f"--columns takes {len(fields)} columns: {', '.join(fields)}.")
    numbered = bool(chosen) and all(name.isdecimal() and int(name) > 0 for name in chosen)
    if chosen and not numbered:
        fields = {f"chosen {at}": [name] for at, name in enumerate(chosen)}
    picked = [int(name) - 1 for name in chosen] if numbered else None

    for row, cells in enumerate(top):
        if (columns := find_columns(cells, fields)) and _is_header(top, row, columns):
            return row, picked or columns
    if chosen and not numbered:
        raise KgvetError(f"there is no header with the columns {', '.join(chosen)}.")

    first = title_rows(top)
    ends = None if picked or first == len(top) else ends_only(top[first], fields)
    if ends and min(len(top[first][at]) for at in ends) > 1 and _is_header(top, first, ends, False):
        return first, beside_ends(top[first], ends, fields)

    filled = Counter(column for cells in top for column, cell in enumerate(cells) if cell)
    used = sorted(column for column, count in filled.items() if 2 * count >= len(top))
    columns = picked or (used if len(used) == len(fields) else list(range(len(fields))))
    if "relation" in fields and first < len(top) and len(top[first]) > max(columns):
        # Whatever it calls the two ends, "person, relation, value" is no fact.
        headings = [top[first][column] for column in columns]
        if find_columns(headings[1:2], UNMISTAKABLE) and _is_header(top, first, columns, False):
            return first, columns
        if find_columns(headings[::2], UNMISTAKABLE) and _is_header(top, first, columns, False):
            raise KgvetError(
                "cannot tell the subject from the object in the header "
                f"({', '.join(headings)}). Rename them to subject and object, or use --columns."
            )
    return None, columns


def _is_header(top: list[list[str]], row: int, columns: list[int], sure: bool = True) -> bool:
    """A row that reads like headings is data if the rows below use its words, or those above.

    One word that is `sure` to be a heading, such as "type", may be a relation as well.
    """

    def words(rows: list[list[str]]) -> set[str]:
        full = (cells for cells in rows if all(c < len(cells) and cells[c] for c in columns))
        return {cells[column] for cells in full for column in columns}

    if row == 0 and is_own_header(top[0]):
        return True
    own, below = words(top[row : row + 1]), words([c for c in top[row + 1 :] if c != top[row]])
    sure = sure and all(len(word) > 2 for word in own)
    above = words(top[:row])
    is_title = not above or (sure and not above & below and len(above) <= 2 * len(columns))
    return is_title and len(own & below) <= sure


def is_own_header(cells: Sequence[str]) -> bool:
    """Whether a row starts as the tables that kgvet writes do. Little need be guessed in those."""
    return tuple(cells[:3]) == FACT or tuple(cells) == ("row", "term")


def title_rows(top: list[list[str]]) -> int:
    """Without a header, only leading rows of one cell are taken for a title."""
    sizes = [sum(map(bool, cells)) for cells in top]
    return next((row for row, size in enumerate(sizes) if size > 1), 0)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())
