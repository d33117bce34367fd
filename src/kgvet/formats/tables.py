"""The wanted cells of a text table, and the rows that are bad."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError, located
from kgvet.formats.headers import TOP_ROWS, Fields, find_columns, layout, title_rows, top_rows
from kgvet.formats.opening import first_block
from kgvet.formats.rows import cell, row_blocks
from kgvet.formats.spreadsheets import DOTTED, unguarded
from kgvet.graph.spellings import BRACKETED


class NoRowsError(KgvetError):
    """A table has a header, and nothing below it."""


def read_table(
    path: Path, fields: Fields, required: int, optional: Fields | None = None
) -> pl.DataFrame:
    """The line, and a column of trimmed text for each field.

    The first `required` fields must be filled in each row. `optional` ones need a header.
    """
    top = top_rows(first := first_block(blocks := without_comments(row_blocks(path)), TOP_ROWS))
    with located(path.name):
        header, columns = layout(top, fields, ())
    for field, spellings in (optional or {}).items():
        more = {**fields, field: spellings}
        if header is not None and (found := find_columns(top[header], more)):
            fields, columns = more, found
    if header is None:
        width, start, is_data = len(fields), title_rows(top), pl.lit(True)
        surplus = fills_others(columns, max(columns) + 1, gaps=True)
    else:
        width, start = len(top[header]), header + 1
        is_data = pl.col("cells") != first["cells"][header].to_list()
        surplus = fills_others(columns, width, gaps=False)

    tables = []
    for block in (each.filter(is_data) for each in chain([first[start:]], blocks)):
        tables.append(block.select("line", **dict(zip(fields, map(cell, columns), strict=True))))
        lacks = tables[-1].select(pl.any_horizontal(pl.col(list(fields)[:required]) == ""))
        if len(bad := block.filter(lacks.to_series() | surplus)):
            line, cells = bad.row(0)
            raise KgvetError(
                f"{path.name}, line {line}: {bad_row(cells, list(fields), width)}\n"
                f"Mend the line, or add a header that names the columns {', '.join(fields)}."
            )
    if not any(map(len, tables)):
        raise NoRowsError(f"{path.name} has no rows below its heading.")
    return pl.concat(tables)


def as_terms(cells: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """In these columns, a term's angle brackets go, as does a dot after them or after a literal."""
    for terms in map(cells.get_column, columns):
        # Rewriting costs many times more than looking whether there is anything to rewrite.
        if terms.str.ends_with(".").any():
            terms = terms.str.replace(DOTTED, "$1")
        if terms.str.starts_with("<").any():
            bare = terms.str.strip_prefix("<").str.strip_suffix(">")
            terms = bare.zip_with(terms.str.contains(BRACKETED), terms)
        cells = cells.with_columns(unguarded(terms))
    return cells


def fills_others(columns: list[int], width: int, *, gaps: bool) -> pl.Expr:
    """Whether a row has text past `width`; or with `gaps`, also between the wanted columns."""
    between = (cell(column) for column in range(width) if gaps and column not in columns)
    others = pl.concat_str(pl.col("cells").list.slice(width).list.join(""), *between)
    return others.str.contains(r"[^\s.]")


def without_comments(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Among the data, a full row is a fact even if it starts like a comment."""
    marked, above_data = pl.col("cells").list.first().str.contains(r"^\s*#(?:\s+\S|#)"), True
    for rows in blocks:
        leading = (~marked).cum_sum() == 0 if above_data else False
        rows = rows.filter(~(marked & ((pl.col("cells").list.len() < 3) | leading)))
        above_data &= rows.is_empty()
        yield rows


def bad_row(cells: list[str], fields: list[str], width: int) -> str:
    """What is wrong with a row that should have `width` cells."""
    found = sum(bool(cell.strip()) for cell in cells)
    if width > len(fields) and found <= width:
        return f"expected a value for each of {', '.join(fields)}, and one is empty."
    return f"expected {width} columns ({', '.join(fields)}), found {found}."
