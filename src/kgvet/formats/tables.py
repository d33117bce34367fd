"""The wanted cells of a text table, and the rows that are bad."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.headers import TOP_ROWS, Roles, find_columns, layout, title_rows, top_rows
from kgvet.formats.opening import first_block
from kgvet.formats.rows import cell, row_blocks
from kgvet.settings import ReadSettings


@dataclass(frozen=True)
class Block:
    cells: pl.DataFrame
    """The line, and a column of trimmed text for each role."""
    skipped: list[int]
    """The lines that were left out as bad, on request."""
    header: list[str]
    """Empty if the table has none."""
    columns: list[int]
    """Where each role's column is."""
    rows: pl.Series
    """All cells of each row."""

    @property
    def headings(self) -> list[str]:
        """Those of the roles' columns, if there is a header."""
        return [self.header[column] for column in self.columns if column < len(self.header)]


class NoRowsError(KgvetError):
    """A table has a header, and nothing below it."""


def read_table(
    path: Path, roles: Roles, required: int, optional: Roles | None = None
) -> pl.DataFrame:
    """The `cells` of all blocks, where the user has no options to steer the reading by."""
    blocks = table_blocks(path, row_blocks(path), roles, required, None, optional)
    return pl.concat(block.cells for block in blocks)


def table_blocks(
    path: Path,
    rows: Iterable[pl.DataFrame],
    roles: Roles,
    required: int,
    settings: ReadSettings | None,
    optional: Roles | None = None,
) -> Iterator[Block]:
    """The first `required` roles must be filled in each row. `optional` ones need a header."""
    blocks = _without_comments(rows)
    top = top_rows(first := first_block(blocks, TOP_ROWS))
    chosen = settings.columns if settings else ()
    header, columns = layout(path, top, roles, chosen)
    for role, spellings in (optional or {}).items():
        more = {**roles, role: spellings}
        if header is not None and (found := find_columns(top[header], more)):
            roles, columns = more, found
    if header is None:
        width, is_data = max(columns) + 1, pl.lit(True)
        surplus = pl.lit(False) if chosen else _fills_others(columns, width, gaps=True)
    else:
        width, is_data = len(top[header]), pl.col("cells") != first["cells"][header].to_list()
        surplus = _fills_others(columns, width, gaps=False)

    any_rows = False
    for block in chain([first[title_rows(top) if header is None else header + 1 :]], blocks):
        if (block := block.filter(is_data)).is_empty():
            continue
        any_rows = True
        table = block.select("line", **dict(zip(roles, map(cell, columns), strict=True)))
        lacks = table.select(pl.any_horizontal(pl.col(list(roles)[:required]) == "")).to_series()
        bad = lacks | block.select(surplus).to_series()
        if bad.any() and not (settings and settings.skip_bad_lines):
            line, cells = block.filter(bad).row(0)
            expected = len(roles) if header is None else width
            place = f"{path.name}, line {line}"
            raise _bad_row(place, cells, list(roles), expected, settings is not None)
        skipped, headings = (
            table["line"].filter(bad).to_list(),
            [] if header is None else top[header],
        )
        yield Block(table.filter(~bad), skipped, headings, columns, block["cells"].filter(~bad))
    if not any_rows:
        raise NoRowsError(f"{path.name} has no rows below its heading.")


def _fills_others(columns: list[int], width: int, *, gaps: bool) -> pl.Expr:
    """Whether a row has text past `width`; or with `gaps`, also between the wanted columns."""
    between = (cell(column) for column in range(width) if gaps and column not in columns)
    others = pl.concat_str(pl.col("cells").list.slice(width).list.join(""), *between)
    return others.str.contains(r"[^\s.]")


def _without_comments(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Among the data, a full row is a fact even if it starts like a comment."""
    marked, above_data = pl.col("cells").list.first().str.contains(r"^\s*#(?:\s+\S|#)"), True
    for rows in blocks:
        leading = (~marked).cum_sum() == 0 if above_data else False
        rows = rows.filter(~(marked & ((pl.col("cells").list.len() < 3) | leading)))
        above_data &= rows.is_empty()
        yield rows


def _bad_row(
    place: str, cells: list[str], roles: list[str], width: int, has_options: bool
) -> KgvetError:
    found = sum(bool(cell.strip()) for cell in cells)
    if width > len(roles) and found <= width:
        cause = f"expected a value for each of {', '.join(roles)}, and one is empty."
    else:
        cause = f"expected {width} columns ({', '.join(roles)}), found {found}."
    if not has_options:
        remedy = f"Mend the line, or add a header that names the columns {', '.join(roles)}."
    elif found > width:
        remedy = "Choose three with --columns, or skip such lines with --skip-bad-lines."
    else:
        remedy = "Mend the line, or skip such lines with --skip-bad-lines."
    return KgvetError(f"{place}: {cause}\n{remedy}")
