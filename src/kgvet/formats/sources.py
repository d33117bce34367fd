"""Facts and names, from files, folders, endpoints, frames or Python values."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NewType, cast

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.folders import files_of, with_headers
from kgvet.formats.frames import FrameReader, Values, as_frame, from_values
from kgvet.formats.headers import FACT_FIELDS, TOP_ROWS, find_columns, top_rows
from kgvet.formats.kinds import KINDS, format_of_file
from kgvet.formats.notes import NEGATED, SourceNotes
from kgvet.formats.opening import NotUtf8Error, extension, first_block, in_utf8, rereadable
from kgvet.formats.readers.parquet import parquet_blocks, read_parquet
from kgvet.formats.rows import row_blocks
from kgvet.formats.table_facts import table_facts
from kgvet.formats.tables import as_terms, read_table
from kgvet.graph.fact import FACT
from kgvet.graph.graph import fact_table
from kgvet.settings import ReadSettings

Source = str | os.PathLike[str] | Values
TextSource = Source | Mapping[str, str]
Url = NewType("Url", str)
Opened = Path | Url | pl.DataFrame
"""A source that can be read more than once."""

TERM_HEADINGS = ("term", "id", "entity", "item", "qid", "iri", "uri", "subject", "node")
_TEXT_HEADINGS = {
    "name": ("name", "label", "itemlabel", "title", "text"),
    "description": ("description", "itemdescription", "desc", "comment", "abstract", "text"),
}


def read_facts(sources: Sequence[Source], settings: ReadSettings | None = None) -> pl.DataFrame:
    """With any repeats. `settings` is None where the user has no options to steer reading by."""
    tables = [fact_table([])]
    for source, notes in each_source(sources):
        with open_source(source) as opened_source:
            for block in fact_blocks(opened_source, settings, notes):
                tables.append(
                    (block.filter(~pl.col(NEGATED)) if NEGATED in block else block).select(FACT)
                )
    return pl.concat(tables)


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(re.match("(?i)https?://", source))


def each_source(
    sources: Sequence[Source], besides: Collection[str] = ()
) -> list[tuple[Source, SourceNotes]]:
    """With a folder's files in its place, and with the notes that each starts from."""
    files: list[Source] = []
    remarks, turned = [], set[str]()
    for source in sources:
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
            inner, remark = files_of(Path(source), besides)
            files += inner
            remarks.append(remark)
        else:
            files.append(source)
    return [
        (
            cast(Source, source),
            SourceNotes(header=header, turned_relations=turned, remarks=[*remarks]),
        )
        for source, header in with_headers(files)
    ]


@contextmanager
def open_source(source: Source) -> Iterator[Opened]:
    if is_url(source):
        yield Url(str(source))
    elif isinstance(source, str | os.PathLike):
        with rereadable(Path(source)) as path:
            yield path
    else:
        yield as_frame(source, list(FACT))


def fact_blocks(
    source: Opened, settings: ReadSettings | None, notes: SourceNotes
) -> Iterator[pl.DataFrame]:
    """Tables of facts, with whatever else the source says of each. It fills in `notes`."""
    notes.has_options, settings = settings is not None, settings or ReadSettings()
    if isinstance(source, pl.DataFrame):
        reader = FrameReader(settings, notes)
        table = reader.table(source, pl.int_range(1, len(source) + 1, eager=True))
        reader.finish()
        yield from table_facts([table], notes)
    elif isinstance(source, str):
        from kgvet.formats.stores.endpoint import endpoint_facts

        yield from endpoint_facts(source, settings, notes)
    else:
        with readable(source, settings, notes) as (path, settings):
            kind = KINDS[notes.format]
            if kind.tables:
                yield from table_facts(kind.tables(path, settings, notes), notes)
            elif kind.facts:
                yield from kind.facts(path, settings, notes)


@contextmanager
def readable(
    source: Path, settings: ReadSettings, notes: SourceNotes
) -> Iterator[tuple[Path, ReadSettings]]:
    """A file in UTF-8, and the settings for it. It notes the file's name and format."""
    notes.name = source.name
    if settings.relation == "FILE":
        settings = replace(settings, relation=source.name.partition(".")[0])
    try:
        notes.format = settings.format or format_of_file(source)
        is_text = notes.format not in ("parquet", "excel", "graphml", "rdf")
        with in_utf8(source, settings.encoding if is_text else None) as path:
            if path != source:
                notes.format = settings.format or format_of_file(path)
            yield path, settings
    except NotUtf8Error:
        if not notes.has_options:
            raise
        raise KgvetError(
            f"{source.name} is not UTF-8 text. Save it as UTF-8, or name its encoding: such as "
            "--encoding cp1252 for Excel's CSV, or --encoding utf-16 for its Unicode text."
        ) from None


def own_header(source: Opened, settings: ReadSettings) -> list[str] | None:
    """The headings of a table that itself says which columns hold its facts."""
    if isinstance(source, str):
        return None
    if isinstance(source, pl.DataFrame):
        rows = [source.columns]
    else:
        with readable(source, settings, notes := SourceNotes()) as (path, _):
            if notes.format == "parquet":
                rows = [next(parquet_blocks(path)).columns]
            elif notes.format == "table":
                rows = top_rows(first_block(row_blocks(path, spaces=True), TOP_ROWS))
            else:
                return None
    return next((cells for cells in rows if find_columns(cells, FACT_FIELDS)), None)


def read_texts(source: TextSource, column: str) -> pl.DataFrame:
    """A table of term and `column`, which is "name" or "description"."""
    fields = {"term": TERM_HEADINGS, column: _TEXT_HEADINGS[column]}
    if isinstance(source, str | os.PathLike) and extension(Path(source)) == "parquet":
        source = read_parquet(Path(source))
    if isinstance(source, str | os.PathLike):
        table = as_terms(read_table(Path(source), fields, 1), ["term"]).drop("line")
    else:
        table = from_values(source.items() if isinstance(source, Mapping) else source, fields, 1)
    table = table.filter(pl.col(column) != "")
    if table.is_empty():
        raise KgvetError(f"found no {column}s. Each row needs a term and its {column}.")
    return table
