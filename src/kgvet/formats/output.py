"""Writes a user's file whole or not at all."""

import os
from pathlib import Path
from uuid import uuid4

from kgvet.errors import KgvetError


def write_whole(path: Path, data: bytes) -> None:
    try:
        if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
            path.write_bytes(data)
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        raise KgvetError(f"cannot write {path}: {error.strerror}.") from None


def _replace(path: Path, data: bytes) -> None:
    partial = path.with_name(f".kgvet-{uuid4().hex}")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
