"""Finds the wanted columns in a table as people save it: with a header or none, under a title."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.property_graphs import edge_headings
from kgvet.graph.fact import FACT

Roles = Mapping[str, Sequence[str]]
"""Each wanted column, and the headings that it goes by, the surest first."""

TOP_ROWS = 50


def top_rows(rows: pl.DataFrame) -> list[list[str]]:
    return [[cell.strip() for cell in cells] for cells in rows["cells"].head(TOP_ROWS)]


def find_columns(headings: Sequence[str], roles: Roles) -> list[int] | None:
    """The column of each role, if the headings name them all."""
    plain = [_plain(heading) for heading in edge_headings(headings)]
    columns: list[int] = []
    for spellings in roles.values():
        found = (
            column
            for spelling in spellings
            for column, heading in enumerate(plain)
            if re.fullmatch(f"{_plain(spelling)}(?:id|iri|uri|entity)?", heading)
        )
        column = next((column for column in found if column not in columns), None)
        if column is None:
            return None
        columns.append(column)
    return columns


def ends_only(headings: Sequence[str], roles: Roles) -> list[int] | None:
    """The columns of the subject and the object, if the headings name those."""
    if "relation" not in roles:
        return None
    # Without its relation, a marked heading is not yet known for one.
    bare = [re.sub(r"^\w*:|\(.*\)$", "", heading) for heading in headings]
    return find_columns(bare, {role: roles[role] for role in ("subject", "object")})


def beside_ends(
    headings: Sequence[str], ends: list[int], roles: Roles, place: str = ""
) -> list[int]:
    """A column between the two ends is the relation, whatever its name. No other is sure to be."""
    if ends != [0, 2] or len(headings) != len(roles):
        raise KgvetError(
            f"{place}cannot tell which of the columns ({', '.join(headings)}) are "
            f"{', '.join(roles)}.\nRename them, or for a graph choose them with --columns."
        )
    return list(range(len(roles)))


def layout(
    path: Path, top: list[list[str]], roles: Roles, chosen: Sequence[str]
) -> tuple[int | None, list[int]]:
    """Which of the top rows is the header, if any; and the column of each role."""
    if chosen and len(chosen) != len(roles):
        raise KgvetError(f"--columns takes {len(roles)} columns: {', '.join(roles)}.")
    numbered = bool(chosen) and all(name.isdecimal() and int(name) > 0 for name in chosen)
    if chosen and not numbered:
        roles = {f"chosen {at}": [name] for at, name in enumerate(chosen)}
    picked = [int(name) - 1 for name in chosen] if numbered else None

    for row, cells in enumerate(top):
        if (columns := find_columns(cells, roles)) and _is_header(top, row, columns):
            return row, picked or columns
    if chosen and not numbered:
        raise KgvetError(f"{path.name} has no header with the columns {', '.join(chosen)}.")

    first = title_rows(top)
    ends = None if picked or first == len(top) else ends_only(top[first], roles)
    if ends and min(len(top[first][at]) for at in ends) > 1 and _is_header(top, first, ends, False):
        return first, beside_ends(top[first], ends, roles, f"{path.name}: ")

    filled = Counter(column for cells in top for column, cell in enumerate(cells) if cell)
    used = sorted(column for column, count in filled.items() if 2 * count >= len(top))
    columns = picked or (used if len(used) == len(roles) else list(range(len(roles))))
    if "relation" in roles and first < len(top) and len(top[first]) > max(columns):
        # Whatever it calls the two ends, "person, relation, value" is no fact.
        headings = [top[first][column] for column in columns]
        unmistakable = {"relation": ("relation", "predicate", "relationship", "property")}
        if find_columns(headings[1:2], unmistakable) and _is_header(top, first, columns, False):
            return first, columns
        if find_columns(headings[::2], unmistakable) and _is_header(top, first, columns, False):
            raise KgvetError(
                f"{path.name}: cannot tell the subject from the object in the header "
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
