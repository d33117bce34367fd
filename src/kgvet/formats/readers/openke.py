"""OpenKE's files: a count, and then the numbers of a head, a tail and a relation on each line."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.bad_lines import BadLines
from kgvet.formats.notes import SourceNotes
from kgvet.formats.opening import line_blocks, read_lines
from kgvet.graph.fact import FACT
from kgvet.settings import ReadSettings

_LINE = r"^\s*(?<subject>[0-9]+)\s+(?<object>[0-9]+)\s+(?<relation>[0-9]+)\s*$"


def facts(path: Path, settings: ReadSettings, notes: SourceNotes) -> Iterator[pl.DataFrame]:
    """The terms are those of `entity2id.txt` and `relation2id.txt`, if these are beside it."""
    entities, relations = (_terms(path, kind) for kind in ("entity", "relation"))
    if not (entities and relations):
        notes.remark(f"{path.name} is read in the order head, tail, relation, as OpenKE has it.")
    bad_lines, stated, count = BadLines(settings, notes, "Try --format table."), None, 0
    for lines in line_blocks(path):
        lines = lines.filter(pl.col("text").str.contains(r"\S"))
        if not count and len(lines) and lines["text"][0].strip().isdecimal():
            stated, lines = int(lines["text"][0]), lines[1:]
        block = lines["text"].str.extract_groups(_LINE).struct.unnest().select(FACT)
        for place, terms in zip(FACT, (entities, relations, entities), strict=True):
            if terms:
                named = pl.col(place).replace_strict(*terms, default=None, return_dtype=pl.String)
                block = block.with_columns(named)
        bad, count = (
            block.select(pl.any_horizontal(pl.all().is_null())).to_series(),
            count + len(lines),
        )
        bad_lines.passed(len(bad) - int(bad.sum()))
        if bad.any():
            cause = "expected the numbers of a known head, tail and relation."
            bad_lines.found(lines["line"].filter(bad).to_list(), cause)
        yield block.filter(~bad)
    bad_lines.require_most_good()
    if stated not in (None, count):
        raise KgvetError(f"{path.name} says that it has {stated:,} facts, and has {count:,}.")


def _terms(path: Path, kind: str) -> tuple[pl.Series, pl.Series] | None:
    """Each number, and its term."""
    if not (file := next(iter(sorted(path.parent.glob(f"{kind}2id.txt*"))), None)):
        return None
    pairs = read_lines(file).str.extract_groups(r"^\s*(?<term>\S.*?)\s+(?<number>[0-9]+)\s*$")
    table = pairs.struct.unnest().drop_nulls()
    if table["number"].is_duplicated().any():
        raise KgvetError(f"{file.name} gives two terms the same number.")
    return table["number"], table["term"]
