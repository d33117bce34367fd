"""A table of facts, each with a judge's probability."""

import os
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.frames import from_values
from kgvet.formats.headers import FACT_FIELDS
from kgvet.formats.opening import extension
from kgvet.formats.readers.parquet import read_parquet
from kgvet.formats.sources import Source
from kgvet.formats.tables import as_terms, read_table
from kgvet.formats.verdicts import VERDICTS
from kgvet.graph.fact import FACT

_FIELDS = FACT_FIELDS | {
    "probability": (
        "probability",
        "prob",
        "confidence",
        "score",
        "opinion",
        "verdict",
        "answer",
        "p",
    )
}


def read_opinions(source: Source) -> pl.DataFrame:
    """The facts and their `probability`, which may be a percentage, or a yes or a no.

    A row with none is left out. A fact that has several gets their mean.
    """
    if isinstance(source, str | os.PathLike) and extension(Path(source)) == "parquet":
        source = read_parquet(Path(source))
    if isinstance(source, str | os.PathLike):
        table = as_terms(read_table(Path(source), _FIELDS, 3), FACT)
        place = f"{Path(source).name}, line"
    else:
        table, place = from_values(source, _FIELDS, 3).with_row_index("line", 1), "row"
    text = pl.col("probability").str.to_lowercase()
    number = text.str.replace(",", ".").str.strip_chars_end("% ").cast(pl.Float64, strict=False)
    share = pl.when(text.str.ends_with("%")).then((number / 100).round(9)).otherwise(number)
    word = text.replace_strict(VERDICTS, default=None, return_dtype=pl.Boolean).cast(pl.Float64)
    unsure = (word for word, true in VERDICTS.items() if true is None)
    table = table.filter(~text.is_in([*unsure, "nan", "na", "n/a"]))
    if table.is_empty():
        raise KgvetError("the table has no probabilities. They go in a fourth column.")
    table = table.with_columns(said=pl.coalesce(share, word))
    if len(bad := table.filter(~pl.col("said").is_between(0, 1).fill_null(False))):
        line, typed = bad.select("line", "probability").row(0)
        raise KgvetError(f"{place} {line}: {typed!r} is no probability. Write such as 0.8 or 80%.")
    return table.group_by(FACT, maintain_order=True).agg(probability=pl.mean("said"))
