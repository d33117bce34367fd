"""Writes a user's file whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from kgvet.disk import flush
from kgvet.errors import KgvetError


def write_whole(
    path: Path, data: bytes | Iterable[bytes], ready: Callable[[Path], None] | None = None
) -> None:
    """A replaced file keeps its mode. `ready` sees the new one before it takes its place."""
    pieces = [data] if isinstance(data, bytes) else data
    try:
        if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
            with path.open("wb") as file:
                file.writelines(pieces)
        else:
            _replace(path.resolve(), pieces, ready)
    except OSError as error:
        raise KgvetError(f"cannot write {path}: {error.strerror}.") from None


def _replace(path: Path, pieces: Iterable[bytes], ready: Callable[[Path], None] | None) -> None:
    partial = path.with_name(f".kgvet-{uuid4().hex}")
    try:
        partial.touch(0o600 if path.exists() else 0o666)
        with partial.open("wb") as file:
            file.writelines(pieces)
        flush(partial)
        if ready:
            ready(partial)
        if path.exists():
            with suppress(PermissionError):  # Only root may give a file away.
                os.chown(partial, -1, path.stat().st_gid)
                os.chown(partial, path.stat().st_uid, -1)
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
