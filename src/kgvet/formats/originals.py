"""The repaired graph in the files and the layouts that it came in."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.annotations import split_texts
from kgvet.formats.kinds import KINDS
from kgvet.formats.layouts.layout import Edits
from kgvet.formats.notes import NEGATED, SourceNotes
from kgvet.formats.opening import opened, plain_name
from kgvet.formats.sources import readable
from kgvet.formats.table_edits import Block, add, remove
from kgvet.formats.table_facts import table_facts
from kgvet.formats.tables import NoRowsError
from kgvet.graph.fact import FACT
from kgvet.graph.graph import fact_table
from kgvet.repair.conflicts import ADDS
from kgvet.settings import ReadSettings

_NO_PLACE = "No file has a column for it, or its cell is taken."


@dataclass(frozen=True)
class Original:
    """A copy of one of the files that a graph was loaded from."""

    name: str
    copy: Path
    settings: Mapping[str, Any]
    header: Path | None
    """The copy of the file that has its header."""
    is_header: bool = False


def repaired_files(
    originals: Sequence[Original], patch: pl.DataFrame
) -> tuple[dict[str, bytes], pl.DataFrame]:
    """Each file by its name, not compressed and in UTF-8; and the changes that it does not have.

    What is written is read again, so that nothing but the patch can have changed.
    """
    with tempfile.TemporaryDirectory() as folder:
        paths = [_unpacked(each, Path(folder) / str(at)) for at, each in enumerate(originals)]
        before = _read(originals, paths)
        blocks = [block for _, _, own in before for block in own]
        for block in blocks:
            remove(block, patch.filter(~ADDS))
        add(blocks, patch.filter(ADDS))
        for path, notes, own in before:
            edits, rewritten = own[0].edits, KINDS[notes.format].rewritten
            if rewritten and (edits.dropped or edits.changed or edits.added):
                path.write_bytes(b"".join(rewritten(path, edits, notes)))
        old, new = _facts(blocks), _facts([p for _, _, own in _read(originals, paths) for p in own])
        names = [
            f"{at + 1}-{p.name}" if [e.name for e in paths].count(p.name) > 1 else p.name
            for at, p in enumerate(paths)
        ]
        files = {name: path.read_bytes() for name, path in zip(names, paths, strict=True)}
    changed = pl.concat([old.join(new, FACT, "anti"), new.join(old, FACT, "anti")])
    if len(stray := changed.join(patch, FACT, "anti")):
        raise KgvetError(
            f"these files cannot take the patch without also changing {' '.join(stray.row(0))}.\n"
            "Export the graph as a table, such as to graph.tsv."
        )
    return files, patch.join(changed, FACT, "anti").with_columns(reason=pl.lit(_NO_PLACE))


def _unpacked(original: Original, folder: Path) -> Path:
    (named := folder / "named").mkdir(parents=True)
    (named / original.name).symlink_to(original.copy.resolve())
    settings = ReadSettings.of(original.settings)
    with (
        readable(named / original.name, settings, SourceNotes()) as (path, _),
        opened(path) as file,
    ):
        (target := folder / plain_name(Path(original.name))).write_bytes(file.read())
    return target


def _read(
    originals: Sequence[Original], paths: list[Path]
) -> list[tuple[Path, SourceNotes, list[Block]]]:
    """Reads the original files, and leaves out any that has no rows."""
    read, turned = [], set[str]()
    for original, path in zip(originals, paths, strict=True):
        notes, edits, blocks = (
            SourceNotes(header=original.header, turned_relations=turned),
            Edits(),
            [],
        )
        settings = replace(ReadSettings.of(original.settings), encoding=None)
        with suppress(NoRowsError), readable(path, settings, notes) as (_, settings):
            tables = KINDS[notes.format].tables
            for table in tables(path, settings, notes) if tables and not original.is_header else ():
                known = edits.headings.setdefault(table.section, [])
                known += [heading for heading in table.cells.columns if heading not in known]
                blocks.append(Block(table, edits, notes.format == "table"))
        if blocks:
            read.append((path, notes, blocks))
    return read


def _facts(blocks: list[Block]) -> pl.DataFrame:
    """Without the texts, since the guess at a column of names may change with its cells."""
    found = table_facts((block.table for block in blocks), SourceNotes())
    true = (each.filter(~pl.col(NEGATED)) if NEGATED in each else each for each in found)
    return split_texts(pl.concat([fact_table([]), *(each.select(FACT) for each in true)]))[0]
