"""Writes a user's file whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from kgvet.errors import KgvetError


def write_whole(path: Path, data: bytes | Iterable[bytes]) -> None:
    pieces = [data] if isinstance(data, bytes) else data
    try:
        if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
            with path.open("wb") as file:
                file.writelines(pieces)
        else:
            _replace(path.resolve(), pieces)
    except OSError as error:
        raise KgvetError(f"cannot write {path}: {error.strerror}.") from None


def _replace(path: Path, pieces: Iterable[bytes]) -> None:
    partial = path.with_name(f".kgvet-{uuid4().hex}")
    try:
        with partial.open("wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
