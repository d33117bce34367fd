"""The project folder: a database, and a folder of files for each *part* (graph, names, ...).

A part's files never change. A new version is written beside the old one, and one commit in the
database makes it current, so a crash leaves the old state or the new one.
"""

import json
import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from kgvet.disk import flush
from kgvet.errors import KgvetError
from kgvet.needs import forecast
from kgvet.store.database import FORMAT, Database, create_schema
from kgvet.store.log import SqliteLog
from kgvet.store.memory import Memory
from kgvet.store.opinions import OpinionStore
from kgvet.validation.reliability import reliability
from kgvet.validation.verdicts import current, settled

_DATABASE = "project.sqlite"
_PART_FOLDER = re.compile(r"[a-z][a-z0-9]*-[0-9a-f]{32}")
_OF_ONE_GRAPH = (
    *("answers", "rules", "loads", "settings", "curations", "rounds", "opinions", "consultations"),
)
_ABANDONED_AFTER = 24 * 60 * 60

CACHES = ("model", "modeltraits", "counts", "listing")
"""The parts that only save time. Each is worked out again when it is missing."""

Edit = Callable[[sqlite3.Connection], None]
"""Changes the database within a transaction."""


@dataclass(frozen=True)
class Part:
    path: Path
    graph: str | None
    """The fingerprint of the graph that it holds or was derived from."""
    details: dict[str, Any]


@dataclass(frozen=True)
class NewPart:
    write: Callable[[Path], object]
    """Puts the part's files into an empty folder."""
    graph: str | None
    details: Mapping[str, object]


class Folder:
    def __init__(self, path: Path) -> None:
        """Use `open` or `create`."""
        self.path = path.absolute()
        self.database = Database(self.path / _DATABASE)
        self.log, self.memory = SqliteLog(self.database), Memory(self.database)
        self.opinions = OpinionStore(self.database)

    @staticmethod
    def exists(path: Path) -> bool:
        return (path / _DATABASE).is_file() and Database(path / _DATABASE).format() > 0

    @classmethod
    def open(cls, path: Path) -> Folder:
        if not cls.exists(path):
            raise KgvetError(
                f"there is no project in {path}.\n"
                "Start one with `kgvet run GRAPH`, or name another folder with -p."
            )
        folder = cls(path)
        if (format := folder.database.format()) > FORMAT:
            raise KgvetError(
                f"the project in {path} has format {format}, and this kgvet reads up to format "
                f"{FORMAT}. Upgrade kgvet to open it."
            )
        if format < FORMAT:
            from kgvet.store.migration import migrate

            migrate(folder)
        return folder

    @classmethod
    def require_absent(cls, path: Path) -> None:
        if cls.exists(path):
            raise _taken(path)

    @classmethod
    def create(cls, path: Path, parts: Mapping[str, NewPart | None], also: Edit) -> Folder:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise KgvetError(f"cannot make the folder {path}: {error.strerror}.") from None

        def first(connection: sqlite3.Connection) -> None:
            if not create_schema(connection):
                raise _taken(path)
            also(connection)

        folder = cls(path)
        folder.save(parts, also=first)
        return folder

    def parts(self) -> dict[str, Part]:
        """In the order in which they were saved."""
        with self.database.transaction() as connection:
            query = "SELECT name, folder, graph, details FROM parts ORDER BY rowid"
            rows = connection.execute(query).fetchall()
        return {
            name: Part(self.path / Path(folder).name, graph, json.loads(details))
            for name, folder, graph, details in rows
        }

    def embeddings(self, graph: str | None = None) -> dict[str, Part]:
        """Gives each model's part, the latest last; with a fingerprint, only that graph's."""
        found = (part for name, part in self.parts().items() if name.startswith("embedding"))
        return {part.details["model"]: part for part in found if graph in (None, part.graph)}

    def owns(self, path: Path) -> bool:
        own = [self.path / _DATABASE, *(part.path for part in self.parts().values())]
        return any(path.resolve().is_relative_to(place.resolve()) for place in own)

    def save(
        self,
        parts: Mapping[str, NewPart | None],
        *,
        also: Edit | None = None,
        over: Part | None = None,
    ) -> None:
        """Replace all of these parts, or none. None removes a part.

        `also` runs first in the same commit. With `over`, nothing happens unless that is current.
        """
        paths = {name: self.path / f"{name}-{uuid4().hex}" for name, part in parts.items() if part}
        before: set[str] = set()
        try:
            for name, part in parts.items():
                if part:
                    paths[name].mkdir()
                    part.write(paths[name])
                    for path in (*paths[name].iterdir(), paths[name], self.path):
                        flush(path)
            with self.database.transaction(write=True) as connection:
                if also:
                    also(connection)
                before = {folder for (folder,) in connection.execute("SELECT folder FROM parts")}
                for name, part in parts.items() if not over or over.path.name in before else ():
                    connection.execute("DELETE FROM parts WHERE name = ?", (name,))
                    if part:
                        row = name, paths[name].name, part.graph, json.dumps(part.details)
                        connection.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", row)
        except OSError as error:
            raise KgvetError(f"cannot write to {self.path}: {error.strerror or error}.") from None
        finally:
            self._sweep({*before, *(path.name for path in paths.values())})

    def start_afresh(
        self, parts: Mapping[str, NewPart | None], also: Edit, *, keep: bool
    ) -> Path | None:
        """Leave only these parts. To `keep` all else, it moves to the folder that is returned."""
        old, archive = self.parts(), None

        def move_out(connection: sqlite3.Connection) -> None:
            nonlocal archive
            present = {folder for (folder,) in connection.execute("SELECT folder FROM parts")}
            if present != {part.path.name for part in old.values()}:
                raise KgvetError("another process has changed the project meanwhile. Try again.")
            if keep or connection.execute("SELECT 1 FROM answers").fetchone():
                names = (self.path / f"replaced-{number}" for number in count(1))
                (archive := next(path for path in names if not path.exists())).mkdir()
                for part in old.values():
                    shutil.copytree(part.path, archive / part.path.name)
                self.database.copy_to(archive / _DATABASE)
                for path in (*archive.rglob("*"), archive, self.path):
                    flush(path)
            connection.execute("PRAGMA secure_delete = ON")
            for table in _OF_ONE_GRAPH:
                connection.execute(f"DELETE FROM {table}")
            also(connection)

        try:
            self.save(dict.fromkeys(old) | dict(parts), also=move_out)
        except KgvetError:
            if archive:
                shutil.rmtree(archive, ignore_errors=True)
            raise
        return archive

    def status(self) -> dict[str, Any]:
        """What the project holds. Reads the database only, so it is quick for any graph."""
        parts, answers = self.parts(), current(self.log.since(0))
        verdicts = [answer.verdict for answer in answers]
        status: dict[str, Any] = {"path": str(self.path), "format": self.database.format()}
        models = self.embeddings(parts["graph"].graph)
        if embeddings := list((models or self.embeddings()).values()):
            parts["embedding"] = embeddings[-1]
        for name in ("graph", "names", "embedding", "rules"):
            status[name] = parts[name].details if name in parts else None
            if name in parts and name in ("embedding", "rules"):
                status[name]["stale"] = parts[name].graph != parts["graph"].graph
        status["models"] = list(models)
        with self.database.transaction() as connection:
            counts = "total(origin != 'mined'), total(status = 'accepted'), total(status = 'off')"
            totals = connection.execute(
                f"SELECT {counts} FROM rules WHERE NOT tentative"
            ).fetchone()
        status |= dict(zip(("added", "accepted", "off"), map(int, totals), strict=True))
        reading = self.memory.loads()[-1].recipe.get("settings", {})
        status["remembered"] = reading | self.memory.settings()
        status["certificates"] = sum(name.startswith("certificate") for name in parts)
        status["needs"] = forecast(status["graph"]["facts"], status["graph"]["entities"])
        status["judges"] = self.opinions.agreement(settled(answers))
        status["reviewers"] = {name: each._asdict() for name, each in reliability(answers).items()}
        said = {(answer.fact, answer.verdict) for answer in answers}
        status["disputed"] = sum((fact, False) in said for fact, true in said if true)
        words = {"yes": True, "no": False, "unsure": None}
        return status | {"verdicts": {word: verdicts.count(v) for word, v in words.items()}}

    def _sweep(self, done_with: set[str]) -> None:
        """Remove the folders that are not current, unless another process may be writing them."""
        in_use = (
            {part.path.name for part in self.parts().values()} if self.database.format() else ()
        )
        for path in self.path.iterdir():
            unused = _PART_FOLDER.fullmatch(path.name) and path.name not in in_use
            if unused and (path.name in done_with or _age(path) > _ABANDONED_AFTER):
                shutil.rmtree(path, ignore_errors=True)


def update_details(connection: sqlite3.Connection, name: str, more: Mapping[str, object]) -> None:
    (details,) = connection.execute("SELECT details FROM parts WHERE name = ?", (name,)).fetchone()
    both = json.dumps(json.loads(details) | dict(more))
    connection.execute("UPDATE parts SET details = ? WHERE name = ?", (both, name))


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except FileNotFoundError:  # Another process has just swept it.
        return 0


def _taken(path: Path) -> KgvetError:
    return KgvetError(f"{path} already holds a project. Open it, or choose another folder.")
