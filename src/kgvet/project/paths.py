"""The paths that users give, and which of them kgvet may write to."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from kgvet.errors import KgvetError
from kgvet.formats.output import write_whole
from kgvet.store.folder import Folder

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    try:
        os.lstat(path)
    except FileNotFoundError:
        pass
    except (OSError, TypeError, ValueError) as error:
        raise KgvetError(
            f"{str(path)[:200]!r} is no usable path: {getattr(error, 'strerror', error)}."
        ) from None
    return Path(path)


def files_among(sources: Iterable[object]) -> list[str]:
    """The full paths of those sources that can be read again."""
    paths = (Path(each) for each in sources if isinstance(each, str | os.PathLike))
    return [str(path.absolute()) for path in paths if os.path.isfile(path)]  # noqa: PTH113


class Outputs:
    """Writes a user's files, but over none that is not an unchanged export of this project."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._memory = folder, folder.memory

    def checked(self, path: PathLike, overwrite: bool) -> Path:
        if self._folder.owns(target := as_path(path)):
            raise KgvetError(f"{path} is one of the project's own files. Export to another file.")
        if overwrite or not target.is_file() or not target.stat().st_size:
            return target
        if self._is_source(target):
            what = "is one of the files that the graph was loaded from"
        elif not self._is_export(target):
            what = "exists, and is not a file that this project wrote, or has been changed since"
        else:
            return target
        raise KgvetError(f"{path} {what}.\nChoose another name, or replace it with --overwrite.")

    def write(self, path: PathLike, data: bytes | Iterable[bytes], overwrite: bool) -> None:
        target = self.checked(path, overwrite)
        write_whole(target, data, partial(self._memory.note_written, target.resolve().name))

    def discard(self, path: Path) -> None:
        """Remove an export that is out of date, if it is there and unchanged."""
        if path.is_file() and self._is_export(path):
            path.unlink()

    def _is_source(self, path: Path) -> bool:
        texts = (self._memory.settings().get(name) for name in ("names", "descriptions"))
        sources = files_among([*self._memory.loads()[-1].sources, *texts])
        return any(map(path.samefile, sources))

    def _is_export(self, path: Path) -> bool:
        try:
            return self._memory.wrote(path.resolve())
        except PermissionError:
            return False
