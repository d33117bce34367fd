"""The files of each part. Nothing is pickled, and arrays are mapped, not read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index
from kgvet.graph.vocabulary import TermTable, Vocabulary
from kgvet.store.folder import Part
from kgvet.store.paged import PAGE, PagedTable

Arrays = Mapping[str, NDArray[np.generic]]

_FILE_NAMES = {
    "entity_slots": "entity_groups",
    "slot_role": "group_link",
    "slot_edges": "group_edges",
    "role_sources": "link_sources",
    "near_role": "near_link",
    "roles": "links",
}
"""The arrays whose files the project format gives another name."""


def write_graph(graph: Graph, folder: Path) -> None:
    write_table(graph.entities.table, folder, "entities")
    write_table(graph.relations.table, folder, "relations")
    write_arrays({"facts": graph.facts, **graph.index._asdict()}, folder)


def read_graph(part: Part) -> Graph:
    entities, relations = (Vocabulary(read_terms(part, name)) for name in ("entities", "relations"))
    facts, *index = (_read_array(_array_file(part.path, n)) for n in ("facts", *Index._fields))
    return Graph(entities, relations, facts, Index(*index), str(part.graph))


def write_table(table: pl.DataFrame, folder: Path, name: str = "table") -> None:
    with _on_disk():
        table.write_parquet(folder / f"{name}.parquet", compression="lz4", row_group_size=PAGE)


def read_table(part: Part, name: str = "table") -> pl.DataFrame:
    path = part.path / f"{name}.parquet"
    with _intact(path), path.open("rb") as file:
        return pl.read_parquet(file).rechunk()


def write_rows(rows: pl.LazyFrame, folder: Path, name: str) -> None:
    """Writes a table that may be too large for the memory."""
    with _on_disk():
        rows.sink_parquet(folder / f"{name}.parquet", compression="lz4")


def scan_rows(part: Part, name: str) -> pl.LazyFrame | None:
    """None if the part has no such table. The file stays open, as in `read_terms`."""
    if not (path := part.path / f"{name}.parquet").exists():
        return None
    with _intact(path), path.open("rb") as file:
        (rows := pl.scan_parquet(file)).collect_schema()
        return rows


def read_terms(part: Part, name: str = "table") -> TermTable:
    """Polars keeps the file open, so the table outlives its part being replaced."""
    path = part.path / f"{name}.parquet"

    def run(query: pl.LazyFrame) -> pl.DataFrame:
        with _intact(path):
            return query.collect()

    with _intact(path), path.open("rb") as file:
        return PagedTable(pl.scan_parquet(file), run)


def write_arrays(arrays: Arrays, folder: Path) -> None:
    for name, array in arrays.items():
        np.save(_array_file(folder, name), array, allow_pickle=False)


def read_arrays(part: Part) -> Arrays:
    """Mapped as copy-on-write, since PyTorch takes no read-only array."""
    names = {stem: name for name, stem in _FILE_NAMES.items()}
    with _intact(part.path):
        return {names.get(p.stem, p.stem): _read_array(p, "c") for p in part.path.iterdir()}


def _array_file(folder: Path, name: str) -> Path:
    return folder / f"{_FILE_NAMES.get(name, name)}.npy"


def _read_array(path: Path, mode: Literal["r", "c"] = "r") -> NDArray[np.integer]:
    with _intact(path):
        return np.asarray(np.load(path, mmap_mode=mode))


@contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:  # This is how Polars reports a full disk.
        raise OSError(str(error)) from None


@contextmanager
def _intact(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError, ValueError, EOFError, pl.exceptions.PolarsError:
        raise KgvetError(
            f"{path} is missing or damaged. Your verdicts are not in it.\n"
            "Load, embed or mine again to rebuild it."
        ) from None
