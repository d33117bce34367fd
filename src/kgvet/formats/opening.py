"""Opens a user's file, whether it is compressed or not."""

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

MAX_LINE = 1 << 24
"""In characters."""

_COMPRESSED = (".gz", ".bz2", ".zst", ".xz")


def extension(path: Path) -> str:
    """In lower case, without its dot, and before any that names a compression."""
    plain = path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path
    return plain.suffix.lower().removeprefix(".")


@contextmanager
def rereadable(path: Path) -> Iterator[Path]:
    """A file as it is; a copy of a pipe, or of standard input for "-"."""
    with _explained(path):
        is_pipe = str(path) == "-" or path.is_fifo()
    if not is_pipe:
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


def read_lines(path: Path, *, allow_nul: bool = False) -> pl.Series:
    blocks, count = [pl.Series(dtype=pl.String)], 0
    with rereadable(path) as source, opened(source) as data:
        file = TextIOWrapper(data, "utf-8-sig")
        while text := file.read(MAX_LINE) + file.readline(MAX_LINE + 1):
            blocks.append(lines := pl.Series(text.removesuffix("\n").split("\n")))
            nul = lines.str.contains("\0", literal=True) & (not allow_nul)
            faults = {
                "found a NUL byte. Save it as UTF-8 text": nul,
                f"a line has at most {MAX_LINE:,} characters": lines.str.len_chars() > MAX_LINE,
            }
            for fault, found in faults.items():
                if found.any():
                    raise KgvetError(
                        f"{path.name}, line {count + found.arg_true()[0] + 1}: {fault}."
                    )
            count += len(lines)
    return pl.concat(blocks)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise KgvetError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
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
