"""A graph's table as people save it in text: with a header or none, and perhaps under a title."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import cast

import polars as pl

from kgvet.errors import located
from kgvet.formats import headers
from kgvet.formats.bad_lines import BadLines
from kgvet.formats.headers import FACT_FIELDS, find_columns, is_own_header, title_rows, top_rows
from kgvet.formats.layouts import triples
from kgvet.formats.layouts.column_order import FRACTION, in_order
from kgvet.formats.layouts.known import SAMPLE, known_layout
from kgvet.formats.layouts.layout import Column, Edits, Layout, Statement, Table
from kgvet.formats.notes import SourceNotes, distinct_names
from kgvet.formats.opening import first_block, opened
from kgvet.formats.rows import cell, row_blocks, separator_of
from kgvet.formats.spreadsheets import unguarded
from kgvet.formats.tables import NoRowsError, as_terms, bad_row, fills_others, without_comments
from kgvet.graph.fact import FACT
from kgvet.graph.spellings import BRACKETED
from kgvet.graph.terms import SCHEME
from kgvet.settings import ReadSettings

Rows = Callable[[], Iterator[pl.DataFrame]]
"""Gives a table's blocks of `line` and `cells`, from its start."""

_DATE = r'"?-?[0-9#]{1,4}[-/.][0-9#]{1,2}(?:[-/.][0-9#]{1,4})?(?:[T ][0-9:.+Z-]+)?"?(?:\^\^\S+)?'
_SCORE_OR_DATE = rf"(?i)^(?:[+-]?[0-9]*[.,]?[0-9]+(?:e[+-]?[0-9]+)?|{_DATE}|true|false|\.|)$"
_SINCE = r"(?i)^<?\w*(?:since|until)>?$"
_OTHERWISE = "If it is a table, choose its columns with --columns; if not, give its --format."


@dataclass(frozen=True)
class _Plan:
    """How a table's rows are read."""

    layout: Layout
    headings: list[str]
    start: int
    """The row at which the data starts."""
    header: list[str] | None
    """The cells of the header, which may be repeated further down."""
    surplus: pl.Expr
    """Whether a row has more cells than it should."""


def tables(path: Path, settings: ReadSettings, notes: SourceNotes) -> Iterator[Table]:
    def rows() -> Iterator[pl.DataFrame]:
        header = row_blocks(notes.header) if notes.header else ()
        return chain(header, row_blocks(path, spaces=True, like=notes.header))

    return tables_of_rows(rows, settings, notes)


def tables_of_rows(rows: Rows, settings: ReadSettings, notes: SourceNotes) -> Iterator[Table]:
    first = first_block(blocks := without_comments(rows()), SAMPLE)
    with located(notes.name):
        plan = _plan(first, settings, notes)
    bad_lines, any_rows, has_dots = BadLines(settings, notes, _OTHERWISE), False, None
    for block in _data(chain([first[plan.start :]], blocks), plan):
        any_rows, cells = True, _cells(block, plan.headings)
        bad = plan.layout.are_incomplete(cells) | block.select(plan.surplus).to_series()
        bad_lines.passed(len(bad) - int(bad.sum()))
        if bad.any():
            _report(block.filter(bad), plan, bad_lines, notes)
            block, cells = block.filter(~bad), cells.filter(~bad)
        if (edge := plan.layout.edge) and plan.layout.is_plain:
            objects = cells[edge.object.heading]
            if has_dots is None:
                may_have = objects.str.ends_with(".").all() and not is_own_header(plan.header or ())
                has_dots = may_have and _has_final_dots(rows, plan, edge)
            cells = cells.with_columns(_undotted(objects)) if has_dots else cells
        yield Table(_tidied(cells, plan.layout, notes), block["line"], plan.layout)
    if not any_rows:
        raise NoRowsError(f"{notes.name} has no rows below its heading.")
    bad_lines.require_most_good()


def has_header(rows: Rows, settings: ReadSettings) -> bool:
    """Whether a table's headings say what it holds."""
    first = first_block(without_comments(rows()), headers.TOP_ROWS)
    if first.is_empty():
        return False
    top = top_rows(first)
    chosen = {f"chosen {at}": [name] for at, name in enumerate(settings.columns)}
    named = any(find_columns(cells, chosen or FACT_FIELDS) for cells in top)
    return named or _known_plan(first, top, settings) is not None


def rewritten(path: Path, edits: Edits, notes: SourceNotes) -> Iterator[bytes]:
    """The file with its edits. Every other line stays as it is."""
    separator, headings = separator_of(notes.header or path, spaces=True), edits.headings[""]
    sign, ending, line = re.escape(separator), "\n", "\n"
    raw_cell = re.compile(rf'(?:^|{sign})( *"(?:[^"]|"")*" *(?={sign}|$)|[^{sign}]*)')

    edited, breaks = pl.col("line").is_in([*edits.dropped, *edits.changed]), dict[int, int]()
    for rows in row_blocks(path, spaces=True, like=notes.header):
        counts = pl.col("cells").list.join("").str.count_matches("\n")
        breaks.update(rows.filter(edited).select("line", counts).rows())

    def spelt(value: object) -> str:
        text = "" if value is None else str(value)
        is_risky = re.search(rf"[{sign}\r\n]", text) or ('"' in text and separator != "\t")
        return '"' + text.replace('"', '""') + '"' if is_risky else text

    with opened(path) as data:
        lines = enumerate(TextIOWrapper(data, "utf-8", newline=""), 1)
        for number, line in lines:
            ending = line[len(line.rstrip("\r\n")) :] or ending
            if number in edits.dropped or number in edits.changed:
                for _ in range(breaks.get(number, 0)):
                    line += next(lines)[1]
                if number in edits.dropped:
                    line = ending
                    continue
                cells = raw_cell.findall(line.rstrip("\r\n"))
                cells += [""] * (len(headings) - len(cells))
                for heading, value in edits.changed[number].items():
                    cells[headings.index(heading)] = spelt(value)
                line = separator.join(cells) + ending
            yield line.encode()
    for row in edits.added.get("", []):
        start = "" if line.endswith(("\r", "\n")) else ending
        line = start + separator.join(spelt(row.get(each)) for each in headings) + ending
        yield line.encode()


def _plan(first: pl.DataFrame, settings: ReadSettings, notes: SourceNotes) -> _Plan:
    top = top_rows(first) if len(first) else []
    if known := _known_plan(first, top, settings):
        return known
    at, columns = headers.layout(top, FACT_FIELDS, settings.columns)
    if at is None:
        return _headless_plan(first, title_rows(top), columns, settings, notes)
    headings = _headings(top[at], dict(zip(columns, FACT, strict=True)), max(columns) + 1)
    if settings.columns:
        layout = triples.triples(headings, columns)
    else:
        layout = triples.under_header(_cells(first[at + 1 :], headings), columns, notes)
    return _under_header(layout, headings, first, at)


def _known_plan(first: pl.DataFrame, top: list[list[str]], settings: ReadSettings) -> _Plan | None:
    """Only a title, which is narrower, may stand above the header of a known layout."""
    for at, cells in enumerate(top[:5]):
        filled = sum(map(bool, cells))
        if is_own_header(cells):
            break
        is_title = any(filled < sum(map(bool, below)) for below in top[at + 1 : at + 3])
        if filled > 1 and (not is_title or not all(cells)):
            sample = _cells(first[at + 1 : SAMPLE], headings := _headings(cells, {}, 0))
            is_a_fact = len(cells) == 3 and any(e[1:2] == cells[1:2] and e != cells for e in top)
            if not is_a_fact and (layout := known_layout(sample, settings)):
                return _under_header(layout, headings, first, at)
        if filled > 2 and not is_title:
            break
    return None


def _under_header(layout: Layout, headings: list[str], first: pl.DataFrame, at: int) -> _Plan:
    surplus = fills_others([], len(headings), gaps=False)
    return _Plan(layout, headings, at + 1, first["cells"][at].to_list(), surplus)


def _headless_plan(
    first: pl.DataFrame, start: int, columns: list[int], settings: ReadSettings, notes: SourceNotes
) -> _Plan:
    """Beside the facts there may only be scores and dates, unless the user chose the columns."""
    rows, width = first[start:], max(columns) + 1
    widest = cast(int, rows["cells"].list.len().max() or 0) if len(rows) else 0
    sample = _cells(rows, _headings([], {}, max(width, widest))) if len(rows) else pl.DataFrame()
    if settings.relation and not settings.columns and len(rows):
        headings = _headings([], {0: "subject", 1: "object"}, sample.width)[: max(widest, 2)]
        if _are_pairs(sample):
            edge = Statement(Column("subject"), settings.relation, Column("object"))
            surplus = fills_others([], len(headings), gaps=False)
            return _Plan(Layout(edge), headings, start, None, surplus)

    surplus, more = fills_others(columns, width, gaps=True), {}
    further = [each.drop_nulls() for each in sample[:, width:] if each.str.contains("[^.]").any()]
    if settings.columns:
        surplus, width = pl.lit(False), max(width, widest)
    elif further and further[0].str.contains(_SINCE).all():
        surplus &= ~cell(width).str.contains(_SINCE)
        width = widest
    elif further and len(further[0]) >= 0.9 * len(rows) and all(map(_are_scores_or_dates, further)):
        is_sound = pl.all_horizontal(
            cell(at).str.contains(_SCORE_OR_DATE) for at in range(width, widest)
        )
        surplus = ~is_sound | fills_others([], widest, gaps=False)
        more, width = {width: _heading_for(further[0])}, widest
    if not settings.columns and len(rows):
        columns = in_order(sample.filter(~rows.select(surplus).to_series()), columns, notes)

    headings = _headings([], dict(zip(columns, FACT, strict=True)) | more, width)
    layout = triples.triples(headings, columns)
    if more and len(further) == 1:
        layout = triples.with_truth(layout, further[0].alias(*more.values()), notes)
    return _Plan(layout, headings, start, None, surplus)


def _are_pairs(sample: pl.DataFrame) -> bool:
    return all(_are_scores_or_dates(column.drop_nulls()) for column in sample[:, 2:])


def _are_scores_or_dates(cells: pl.Series) -> bool:
    return cells.str.contains(_SCORE_OR_DATE).all()


def _heading_for(cells: pl.Series) -> str:
    if cells.str.contains(FRACTION).any():
        return "score"
    return "date" if cells.str.contains(f"^{_DATE}$").any() else cells.name


def _headings(header: list[str], unnamed: dict[int, str], width: int) -> list[str]:
    names = unguarded(pl.Series(header, dtype=pl.String)).to_list() + [""] * (width - len(header))
    names = [re.sub(r"^\^.*\$$", r"\g<0> ", name) for name in names]  # Polars reads a pattern.
    return distinct_names(n or unnamed.get(at, f"column {at + 1}") for at, n in enumerate(names))


def _data(blocks: Iterable[pl.DataFrame], plan: _Plan) -> Iterator[pl.DataFrame]:
    for block in filter(len, blocks):
        if len(block := block.filter(pl.col("cells") != plan.header) if plan.header else block):
            yield block


def _cells(rows: pl.DataFrame, headings: list[str]) -> pl.DataFrame:
    return rows.select(cell(at).replace("", None).alias(name) for at, name in enumerate(headings))


def _report(bad: pl.DataFrame, plan: _Plan, bad_lines: BadLines, notes: SourceNotes) -> None:
    needs, cells = plan.layout.needs.split(", "), bad["cells"][0].to_list()
    width = len(plan.headings) if plan.header else len(needs)
    remedy = None
    if not notes.has_options:
        remedy = f"Mend the line, or add a header that names the columns {plan.layout.needs}"
    elif plan.layout.is_plain and sum(bool(each.strip()) for each in cells) > width:
        remedy = "Choose three with --columns"
    bad_lines.found(bad["line"].to_list(), bad_row(cells, needs, width), remedy)


def _tidied(cells: pl.DataFrame, layout: Layout, notes: SourceNotes) -> pl.DataFrame:
    """Without the brackets around terms, and without the dot that ends a line."""
    headings = layout.term_headings
    for terms in (cells[heading] for heading in headings):
        if (bracketed := terms.str.starts_with("<")).any():
            unusual = terms.filter(bracketed & ~terms.str.starts_with("<http"))
            notes.schemes.update(unusual.str.slice(1).str.extract(SCHEME).drop_nulls().unique())
    if layout.edge and isinstance(relation := layout.edge.relation, Column):
        notes.bracketed |= cells[relation.heading].head(SAMPLE).str.contains(BRACKETED).any()
    others = [column for column in cells if column.name not in headings]
    unnamed = [each for each in others if re.fullmatch(r"column \d+", each.name)]
    empty = [each.name for each in unnamed if not each.str.contains("[^.]").any()]
    cells = as_terms(cells, headings).with_columns(map(unguarded, others))
    return cells.with_columns(pl.lit(None, pl.String).alias(name) for name in layout.unused(empty))


def _has_final_dots(rows: Rows, plan: _Plan, edge: Statement) -> bool:
    """A dot ends each line if all have one and the terms show it. `Apple Inc.` keeps its own."""
    first, bracketed, linked = first_block(blocks := without_comments(rows()), SAMPLE), True, False
    for block in _data(chain([first[plan.start :]], blocks), plan):
        cells = _cells(block, plan.headings)
        cells = cells.filter(plan.layout.are_edges(cells) & ~block.select(plan.surplus).to_series())
        subjects, objects = cells[edge.subject.heading], cells[edge.object.heading]
        if not objects.str.ends_with(".").all():
            return False
        bracketed &= subjects.str.starts_with("<").all()
        linked = linked or _undotted(objects).is_in(subjects.implode()).any()
    return bracketed or linked


def _undotted(objects: pl.Series) -> pl.Series:
    return objects.str.strip_suffix(".").str.strip_chars_end()
