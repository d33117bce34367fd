"""Opens a user's file, whether it is compressed or not."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO

import polars as pl
from xopen import xopen

from kgvet.errors import KgvetError

BLOCK, MAX_LINE = 1 << 22, 1 << 24
"""In characters."""

_COMPRESSED = (".gz", ".bz2", ".zst", ".xz")


class NotUtf8Error(KgvetError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path.name} is not UTF-8 text. Save it as UTF-8.")


def plain_name(path: Path) -> str:
    """Without an extension that names a compression."""
    return path.stem if path.suffix.lower() in _COMPRESSED else path.name


def extension(path: Path) -> str:
    """In lower case, without its dot, and before any that names a compression."""
    return Path(plain_name(path)).suffix.lower().removeprefix(".")


def is_pipe(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    with _explained(path := Path(source)):
        return str(path) == "-" or path.is_fifo()


@contextmanager
def rereadable(path: Path) -> Iterator[Path]:
    """A file as it is; a copy of a pipe, or of standard input for "-"."""
    if not is_pipe(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / ("standard input" if str(path) == "-" else path.name)
        with _explained(path), copy.open("wb") as out:
            if str(path) == "-":
                shutil.copyfileobj(sys.stdin.buffer, out)
            else:
                with path.open("rb") as pipe:
                    shutil.copyfileobj(pipe, out)
        yield copy


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    with _explained(path), xopen(path, "rb", threads=0) as file:
        yield file


@contextmanager
def in_utf8(path: Path, encoding: str | None) -> Iterator[Path]:
    """A file as it is; or if it has another encoding, a copy in UTF-8."""
    if not encoding:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / plain_name(path)
        with opened(path) as data, copy.open("w", encoding="utf-8", newline="") as out:
            try:
                shutil.copyfileobj(TextIOWrapper(data, encoding, newline=""), out)
            except LookupError:
                raise KgvetError(
                    f"there is no encoding {encoding}. Try cp1252 or utf-16."
                ) from None
            except UnicodeError:
                raise KgvetError(f"{path.name} is not in the encoding {encoding}.") from None
        yield copy


def require_utf8(path: Path) -> None:
    with opened(path) as data:
        file = TextIOWrapper(data, "utf-8")
        while file.read(BLOCK):
            pass


def line_blocks(path: Path, *, allow_nul: bool = False) -> Iterator[pl.DataFrame]:
    """Columns line (from 1) and text, a few megabytes at a time."""
    count = 0
    with rereadable(path) as source, opened(source) as data:
        file = TextIOWrapper(data, "utf-8-sig")
        while text := file.read(BLOCK) + file.readline(MAX_LINE + 1):
            # The first line break keeps Polars from taking the text for compressed data.
            lines = pl.read_lines(f"\n{text}".encode(), name="text")["text"][1:]
            if "\0" in text and not allow_nul:
                line = count + text.count("\n", 0, text.index("\0")) + 1
                raise KgvetError(
                    f"{path.name}, line {line}: found a NUL byte. Save it as UTF-8 text. "
                    "For a graph in UTF-16, give --encoding utf-16-le."
                )
            count += len(lines)
            if len(lines[-1]) > MAX_LINE:
                raise KgvetError(
                    f"{path.name}, line {count}: a line has at most {MAX_LINE:,} characters."
                )
            yield lines.to_frame().with_row_index("line", count - len(lines) + 1)


def read_lines(path: Path) -> pl.Series:
    return pl.concat([pl.Series(dtype=pl.String), *(block["text"] for block in line_blocks(path))])


def first_block(blocks: Iterator[pl.DataFrame], rows: int) -> pl.DataFrame:
    """Takes blocks until they have so many rows. The others stay in `blocks`."""
    taken: list[pl.DataFrame] = []
    while sum(map(len, taken)) < rows and (block := next(blocks, None)) is not None:
        taken.append(block)
    return pl.concat(taken) if taken else pl.DataFrame()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise NotUtf8Error(path) from None
    except FileNotFoundError:
        raise KgvetError(f"there is no file {path}.") from None
    except Exception as error:
        # Each decompressor has its own class of error, and some have no base but Exception.
        decompressing = type(error).__name__ in ("error", "IsalError", "LZMAError", "ZstdError")
        if decompressing or isinstance(error, OSError | EOFError):
            raise KgvetError(
                f"cannot read {path}: {getattr(error, 'strerror', 0) or error}."
            ) from None
        raise
