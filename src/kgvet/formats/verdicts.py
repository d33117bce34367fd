"""Tables of verdicts, in and out."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

import dateutil.parser
import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.frames import as_frame, from_values
from kgvet.formats.headers import FACT_FIELDS, find_columns
from kgvet.formats.opening import extension
from kgvet.formats.readers.parquet import read_parquet
from kgvet.formats.sources import Source
from kgvet.formats.spreadsheets import unguarded
from kgvet.formats.tables import NoRowsError, as_terms, read_table
from kgvet.graph.dump import HAS_BLANK, Dump
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.validation.verdicts import Answer, Context, is_url, latest_moment, settled, timestamp

_FIELDS = {
    **FACT_FIELDS,
    "verdict": ("verdict", "answer", "true", "truth", "correct", "is true", "label", "valid"),
}
_OPTIONAL = {
    "reviewer": ("reviewer", "annotator", "user", "author", "who", "by"),
    "time": ("time", "timestamp", "date", "when"),
    "known": ("known",),
    "dump": ("dump",),
    "note": ("note", "notes", "comment"),
    "source": ("source url", "url", "source"),
}
VERDICTS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "correct"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0", "wrong", "incorrect"), False),
    **dict.fromkeys(("unsure", "?", "unknown", "maybe", "none", "null", ""), None),
}
_NO_DAY = datetime(1904, 1, 1)
"""Fills in what a time lacks, and so shows that it has no year."""


def verdict_table(answers: Sequence[Answer]) -> pl.DataFrame:
    times = pl.Series([answer.time for answer in answers], dtype=pl.String)
    return fact_table(answer.fact for answer in answers).with_columns(
        verdict=pl.Series([answer.verdict for answer in answers], dtype=pl.Boolean),
        reviewer=pl.Series([answer.reviewer for answer in answers], dtype=pl.String),
        time=times.str.to_datetime("%+", time_zone="UTC"),
    )


def exported_verdicts(answers: Sequence[Answer], dump: Dump) -> pl.DataFrame:
    """As a file has them, with the context that another project needs to read them right."""
    table = verdict_table(answers)
    known = pl.Series([answer.context.known for answer in answers], dtype=pl.Boolean)
    loads = pl.Series([answer.context.load for answer in answers], dtype=pl.Int64)
    table = table.with_columns(
        pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"),
        known=known | (dump.dropped_by(table) > loads),
    )
    words = pl.col("verdict", "known").replace_strict({True: "yes", False: "no"}, default="unsure")
    if len(table.filter(HAS_BLANK)):
        table = table.with_columns(dump=pl.when(HAS_BLANK).then(pl.lit(f"dump-{dump.blanks}")))
    for name in ("note", "source"):
        if any(texts := [getattr(answer.context, name) for answer in answers]):
            table = table.with_columns(pl.Series(name, texts, pl.String))
    return table.with_columns(words)


def disagreements(answers: Sequence[Answer]) -> pl.DataFrame:
    """The facts with both a yes and a no: who said each, and the `verdict` of the majority."""
    reviewer, verdict = pl.col("reviewer"), pl.col("verdict")
    table = verdict_table(answers).group_by(FACT, maintain_order=True)
    sides = table.agg(yes=reviewer.filter(verdict), no=reviewer.filter(~verdict))
    sides = sides.filter(pl.col("yes").list.len() > 0, pl.col("no").list.len() > 0)
    outcomes = settled(answers)
    return sides.with_columns(
        verdict=pl.Series([outcomes[f] for f in sides.select(FACT).rows()], dtype=pl.Boolean)
    )


@dataclass(frozen=True, eq=False)
class VerdictTable:
    rows: pl.DataFrame
    """The line, the fact, `verdict`, `reviewer`, `time`, `known`, `dump`, `note` and `source`.
    Times are in UTC, and a text that the table lacks is empty."""
    place: str
    """How to name a line."""

    def answers(self) -> list[Answer]:
        """Each reviewer's latest verdict on each fact."""
        answers: dict[tuple[Triple, str], Answer] = {}
        for line, *terms, verdict, reviewer, time, known, _, note, source in self.rows.iter_rows():
            fact = cast(Triple, tuple(terms))
            if source and not is_url(source):  # Such as the title of a book.
                note, source = f"{note} Source: {source}".strip(), None
            context = Context(known=known, note=note or None, source=source or None)
            new = Answer(line, fact, verdict, reviewer, time, None, None, context)
            old = answers.get((fact, reviewer), new)
            if old.time == new.time and {old.verdict, new.verdict} == {True, False}:
                raise KgvetError(
                    f"{self.place} {line}: an earlier line gives this fact the opposite verdict."
                )
            answers[fact, reviewer] = max(
                old, new, key=lambda a: (latest_moment(a.time), a.verdict is not None)
            )
        return list(answers.values())


def read_answers(path: Path) -> VerdictTable:
    """A table to answer questions from, in which times play no part."""
    table = read_verdicts(path, "")
    if table.rows["verdict"].drop_nulls().is_empty():
        raise KgvetError(f"{path.name} has no verdicts. Give each fact a yes or a no in column 4.")
    table.answers()  # Refuses a table that contradicts itself.
    return table


def read_verdicts(source: Source, reviewer: str) -> VerdictTable:
    """`reviewer` stands in where the table names none. A row with no verdict is left out."""
    table, place = _cells(source)
    table = table.filter(pl.col("verdict") != "")
    words = pl.col("verdict", "known").str.to_lowercase().str.strip_chars_end(".")
    for line, word in table.filter(~table.select(words)["verdict"].is_in(list(VERDICTS)))[
        "line", "verdict"
    ].iter_rows():
        raise KgvetError(f"{place} {line}: {word!r} is no verdict. Write yes, no or unsure.")
    times = _times(table["time"], place) if reviewer else [""] * len(table)
    rows = table.with_columns(
        words.replace_strict(VERDICTS, default=None, return_dtype=pl.Boolean),
        pl.col("reviewer").replace("", reviewer),
        time=pl.Series(times, dtype=pl.String),
    )
    return VerdictTable(rows.with_columns(pl.col("known").fill_null(False)), place)


def _cells(source: Source) -> tuple[pl.DataFrame, str]:
    """The line and every field as text, and how to name a line."""
    if not isinstance(source, str | os.PathLike):
        frame = as_frame(source, list(_FIELDS))
        fields = _FIELDS | {
            k: v for k, v in _OPTIONAL.items() if find_columns(frame.columns, {k: v})
        }
        table, place = from_values(frame, fields, 3).with_row_index("line", 1), "row"
        table = table.with_columns(pl.col("verdict").replace("", "unsure"))
    elif extension(path := Path(source)) == "parquet":
        return _cells(read_parquet(path))
    else:
        try:
            table, place = read_table(path, _FIELDS, 3, _OPTIONAL), f"{path.name}, line"
        except NoRowsError:
            return _cells([])
        table = as_terms(table, FACT).with_columns(
            map(unguarded, table.select("^(reviewer|note)$"))
        )
    absent = {field: pl.lit("") for field in _OPTIONAL if field not in table}
    return table.with_columns(**absent).select("line", *_FIELDS, *_OPTIONAL), place


def _times(texts: pl.Series, place: str) -> list[str]:
    """In UTC where no zone is given. Whether the day or the month comes first must show."""
    distinct = [text for text in texts.unique() if text]
    readings = [_read_times(distinct, day_first, place) for day_first in (False, True)]
    # A date that only one order can read, such as 25/12, shows which order the table has.
    sure = [text for text in distinct if readings[0][text] == readings[1][text]]
    shown = {order for text in sure for order in _orders(text, readings[0][text])}
    if len(sure) < len(distinct) and len(shown) != 1:
        example = min(set(distinct) - set(sure))
        raise KgvetError(
            f"{place.removesuffix(', line')}: cannot tell the day from the month in {example!r}.\n"
            "Write dates as 2027-01-31, or delete the time column."
        )
    chosen = readings[shown == {True}]
    return [timestamp(chosen[text]) if text else "" for text in texts]


def _read_times(texts: Iterable[str], day_first: bool, place: str) -> dict[str, datetime]:
    times = {}
    for text in texts:
        try:
            with warnings.catch_warnings(action="error"):  # It only warns of a zone such as PST.
                first = day_first and not text[:4].isdecimal()
                time = dateutil.parser.parse(text, default=_NO_DAY, dayfirst=first)
            times[text] = time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
            if time.year == _NO_DAY.year:
                raise ValueError
        except ValueError, OverflowError, Warning:
            raise KgvetError(
                f"{place.removesuffix(', line')}: {text!r} is no time such as 2027-01-31 09:30."
            ) from None
    return times


def _orders(text: str, time: datetime) -> list[bool]:
    """Whether the day comes first, if this date in numbers shows it."""
    first = text.replace(".", "/").replace("-", "/").split("/")[0]
    return (
        [int(first) == time.day] if first.isdecimal() and len(first) < 3 and time.day > 12 else []
    )
