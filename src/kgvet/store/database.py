"""The project's SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kgvet.errors import KgvetError

FORMAT = 1

_SCHEMA = (
    """CREATE TABLE parts (
        name TEXT PRIMARY KEY, folder TEXT NOT NULL, graph TEXT, details TEXT NOT NULL)""",
    """CREATE TABLE answers (
        id INTEGER PRIMARY KEY, subject TEXT NOT NULL, relation TEXT NOT NULL, object TEXT NOT NULL,
        verdict INTEGER, reviewer TEXT NOT NULL, time TEXT NOT NULL, rule TEXT,
        undoes INTEGER REFERENCES answers)""",
    f"PRAGMA user_version = {FORMAT}",
)


class Database:
    """Safe to share between threads, and to open from several processes."""

    def __init__(self, path: Path | None) -> None:
        """With no path, a database in memory."""
        self._name = str(path or ":memory:")
        self._lock = threading.RLock()
        with self._explained():
            self._connection = sqlite3.connect(
                self._name, timeout=30, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA synchronous = EXTRA")

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection

    def format(self) -> int:
        """0 until the schema is committed."""
        with self.transaction() as connection:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise KgvetError(f"cannot use {self._name}: {error}. Nothing was saved.") from None


def create_schema(connection: sqlite3.Connection) -> bool:
    """Within a write transaction. False if there is a schema already."""
    if connection.execute("PRAGMA user_version").fetchone()[0]:
        return False
    for statement in _SCHEMA:
        connection.execute(statement)
    return True
