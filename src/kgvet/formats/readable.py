"""A patch for a person with a spreadsheet: names beside ids, reasons in words, rounded numbers."""

import io
from functools import cache

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.spreadsheets import guarded
from kgvet.graph.fact import FACT
from kgvet.graph.names import Names
from kgvet.graph.terms import LITERAL
from kgvet.rules.parser import parse_rule

READABLE = ("xlsx", "excel-csv", "excel-semicolons")
_MOST_ROWS, _WIDEST = 1_048_575, 60
_NAMED = (("subject", "subject id"), ("relation", "relation id"), ("object", "object id"))


def readable_patch(patch: pl.DataFrame, names: Names, format: str) -> bytes:
    """The patch needs its `grounds`."""
    table = _in_words(patch, names)
    if format == "xlsx":
        return _workbook(table)
    table = table.with_columns(guarded(column) for column in table if column.dtype == pl.String)
    separator = "," if format == "excel-csv" else ";"
    # Without the byte order mark, Excel takes UTF-8 for the system's own encoding.
    return table.write_csv(include_bom=True, separator=separator, line_terminator="\r\n").encode()


def _in_words(patch: pl.DataFrame, names: Names) -> pl.DataFrame:
    """A probability is in whole per cent, which reads the same under any decimal sign."""
    name = cache(names.name)

    def because(grounds: list[dict[str, str]] | None) -> str | None:
        facts = ([name(fact[place]) for place in FACT] for fact in grounds or ())
        return ", and ".join(f"{s} –{r}→ {o}" for s, r, o in facts) or None

    rules = {text: parse_rule(text).in_words(name) for text in patch["rule"].drop_nulls().unique()}
    true = pl.col("probability")
    percent = (100 * true).round().clip((true > 0).cast(int), 100 - (true < 1).cast(int))
    named = [
        column
        for place, id in _NAMED
        for column in (pl.Series(place, map(name, patch[place]), pl.String), _ids(place).alias(id))
    ]
    return patch.select(
        pl.col("action").alias("change"),
        *named,
        "basis",
        percent.cast(pl.Int64).alias("chance that it is true (%)"),
        pl.Series("because", map(because, patch["grounds"].to_list()), pl.String),
        pl.col("rule").replace(rules),
        pl.when(pl.col("basis") == "confirmed").then("reviewer"),
        *("note", "source"),
        *([pl.col("graphs").list.join(" ")] if "graphs" in patch else []),
    )


def _ids(place: str) -> pl.Expr:
    """A literal has none."""
    return pl.when(~pl.col(place).str.contains(LITERAL)).then(place)


def _workbook(table: pl.DataFrame) -> bytes:
    """Each cell is written by its type, so that no text becomes a formula, a link or a number."""
    from xlsxwriter import Workbook

    if len(table) > _MOST_ROWS:
        raise KgvetError(f"a sheet holds at most {_MOST_ROWS:,} changes. Export a CSV file.")
    with Workbook(data := io.BytesIO(), {"constant_memory": True}) as book:
        sheet = book.add_worksheet("Patch")
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), table.width - 1)
        lengths = table.select(pl.all().cast(pl.String).str.len_chars().quantile(0.9).fill_null(0))
        for at, (heading, length) in enumerate(lengths.row(0, named=True).items()):
            sheet.set_column(at, at, min(max(length, len(heading)) + 3, _WIDEST))
        for row, cells in enumerate(table.iter_rows(), start=1):
            for at, cell in enumerate(cells):
                if cell is not None:
                    write = sheet.write_string if isinstance(cell, str) else sheet.write_number
                    write(row, at, cell)
    return data.getvalue()
