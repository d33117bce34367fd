"""Which files of a folder make up its graph, and which file has another's header."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from kgvet.errors import KgvetError
from kgvet.formats.headers import FACT_FIELDS, find_columns
from kgvet.formats.kinds import KINDS
from kgvet.formats.opening import extension, opened

_SPLITS = ("train", "valid|val|dev", "test")
_USUAL = ("csv", "tsv", "txt", "sif", "json", "jsonl", "ndjson", "rdf", "owl")
_NO_DATA = r"(?i)\.|readme|licen[cs]e|changelog|notes\."
_MARKED = rb"(?i)[^\n]*(?::(?:start_)?id\b|~id|~from)[^\n]*"


def files_of(folder: Path, besides: Collection[str] = ()) -> tuple[list[Path], str]:
    """Its splits; or GraphRAG's tables; or its GraphML; or else all that may hold a graph.

    It also gives a remark, which says what is read. It passes over the resolved paths `besides`.
    """
    try:
        every = sorted(
            p for p in folder.iterdir() if p.is_file() and not re.match(_NO_DATA, p.name)
        )
    except OSError as error:
        raise KgvetError(f"cannot read {folder}: {error.strerror}.") from None
    every = [path for path in every if str(path.resolve()) not in besides]
    known = {*_USUAL, *(each for kind in KINDS.values() for each in kind.extensions)}
    files = [path for path in every if extension(path) in known]

    def named(*patterns: str) -> list[Path]:
        return [
            p
            for each in patterns
            for p in every
            if re.fullmatch(rf"(?i)(?:{each})(?:\.\w+)*", p.name)
        ]

    def splits(suffix: str) -> list[Path]:
        """The files whose names differ from that of a training set by the split alone."""
        train = rf"(?i)(.*[-_]|)train({suffix}(?:\.\w+)*)"
        found = (re.fullmatch(train, p.name) for p in every if p in files or not p.suffix)
        if not (shortest := min(filter(None, found), key=lambda each: len(each[0]), default=None)):
            return []
        start, end = map(re.escape, shortest.groups())
        return [
            p for s in _SPLITS for p in every if re.fullmatch(f"(?i){start}(?:{s}){end}", p.name)
        ]

    of_graphrag = named(
        *(rf"(?:create_final_)?{t}\.parquet" for t in ("entities", "relationships"))
    )
    graphml = [path for path in files if extension(path) == "graphml"]
    if not (chosen := splits("") or splits("2id") or of_graphrag or graphml or files):
        raise KgvetError(f"the folder {folder} has no file of a graph. Name the files.")
    remark = f"Read from {folder.resolve().name}: {_listed(chosen)}."
    if others := [
        path for path in every if path not in chosen and not re.match(r"\w+2id", path.name)
    ]:
        remark += f" Left out: {_listed(others)}."
    return chosen, remark


def with_headers(sources: Iterable[object]) -> list[tuple[object, Path | None]]:
    """Each source that is no mere header, with the file that has its header, if another has.

    Neo4j's `movies_header.csv` is for the files whose names start with `movies`. Any other header
    is for the files that follow it.
    """
    paths = [(s, Path(s) if isinstance(s, str | os.PathLike) else None) for s in sources]
    starts = {path: _start(path) for _, path in paths if path}
    marked = {path for path, start in starts.items() if re.match(_MARKED, start)}
    headers = [p for p in starts if p in marked and re.fullmatch(_MARKED + rb"\s*", starts[p])]
    stems = {re.sub(r"(?i)[-_.]?headers?[-_]?|\..*", "", path.name): path for path in headers}
    paired: list[tuple[object, Path | None]] = []
    last = None
    for source, path in paths:
        if path in headers:
            last = path
        elif (
            path is None
            or path in marked
            or extension(path) not in ("csv", "tsv", "txt")
            or find_columns(
                re.split("[,;|\t]", starts[path].decode("latin-1").partition("\n")[0]), FACT_FIELDS
            )
        ):
            paired.append((source, None))
        else:
            stem = max(
                (each for each in stems if each and path.name.startswith(each)),
                key=len,
                default=None,
            )
            paired.append((source, stems[stem] if stem else last))
    return paired or [(source, None) for source, _ in paths]


def _start(path: Path) -> bytes:
    with suppress(KgvetError, OSError):  # Reading the file itself will say what is wrong.
        if path.is_file() and extension(path) in ("csv", "tsv", "txt", "header"):
            with opened(path) as file:
                return file.read(1 << 16)
    return b""


def _listed(paths: list[Path]) -> str:
    more = f" and {len(paths) - 8:,} more" * (len(paths) > 8)
    return ", ".join(path.name for path in paths[:8]) + more
