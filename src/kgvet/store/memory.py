"""What a project remembers beside its verdicts and rules: loads, settings and written files."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from kgvet.errors import KgvetError
from kgvet.store.database import Database
from kgvet.validation.verdicts import timestamp


class Load(NamedTuple):
    id: int
    time: str
    blanks: str | None
    """As in `Dump`."""
    sources: list[str]
    """The files among its sources."""
    recipe: dict[str, Any]
    """How they were read."""


class Memory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def loads(self) -> list[Load]:
        """The loads of the present graph, the oldest first."""
        with self._database.transaction() as connection:
            rows = connection.execute("SELECT * FROM loads ORDER BY id").fetchall()
        return [Load(id, time, blanks, *map(json.loads, rest)) for id, time, blanks, *rest in rows]

    def settings(self) -> dict[str, Any]:
        with self._database.transaction() as connection:
            return {name: json.loads(v) for name, v in connection.execute("SELECT * FROM settings")}

    def remember(self, **settings: object) -> None:
        if not settings.items() <= self.settings().items():
            with self._database.transaction(write=True) as connection:
                save_settings(connection, settings)

    def note_written(self, name: str, content: Path) -> None:
        """Note a file that kgvet exports. A project that is only readable can still export."""
        row = name, content.stat().st_size, _digest(content)
        with suppress(KgvetError), self._database.transaction(write=True) as connection:
            connection.execute("REPLACE INTO written VALUES (?, ?, ?)", row)

    def wrote(self, path: Path) -> bool:
        """Whether a file is one that kgvet exported, unchanged since."""
        with self._database.transaction() as connection:
            query = "SELECT digest FROM written WHERE name = ? AND size = ?"
            digests = connection.execute(query, (path.name, path.stat().st_size)).fetchall()
        return bool(digests) and (_digest(path),) in digests


def save_settings(connection: sqlite3.Connection, settings: Mapping[str, object]) -> None:
    rows = ((name, json.dumps(value)) for name, value in settings.items())
    connection.executemany("REPLACE INTO settings VALUES (?, ?)", rows)


def save_load(connection: sqlite3.Connection, load: Load) -> None:
    """A load with no time gets the present one."""
    if connection.execute("SELECT 1 FROM loads WHERE id >= ?", (load.id,)).fetchone():
        raise KgvetError("another load has ended meanwhile, so this one was not saved. Try again.")
    time = load.time or timestamp(datetime.now(UTC))
    row = load.id, time, load.blanks, json.dumps(load.sources), json.dumps(load.recipe)
    connection.execute("INSERT INTO loads VALUES (?, ?, ?, ?, ?)", row)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
