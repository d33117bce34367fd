"""The project's SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kgvet.errors import KgvetError

FORMAT = 4

CONTEXT_COLUMNS = (
    *(f"{name} INTEGER NOT NULL DEFAULT 0" for name in ("load", "known", "new_terms")),
    "reviewer_error REAL NOT NULL DEFAULT 0",
    *(f"{name} INTEGER NOT NULL DEFAULT 0" for name in ("rechecked", "curation", "corrects")),
    *("note TEXT", "source TEXT"),
)
COUNTED = (
    *("support", "body_size", "pca_body_size"),
    *("head_coverage", "confidence", "pca_confidence", "exception_confidence"),
)
"""The columns of `rules` that hold for the graph whose fingerprint is in its column `graph`."""

IN_FORCE = """(NOT tentative OR EXISTS (
    SELECT 1 FROM answers AS said WHERE said.rule = rules.rule AND verdict != rules.negative
    AND NOT EXISTS (SELECT 1 FROM answers WHERE undoes = said.id)
    AND NOT EXISTS (
        SELECT 1 FROM answers AS later WHERE id > said.id AND undoes IS NULL
        AND (subject, relation, object, reviewer)
            = (said.subject, said.relation, said.object, said.reviewer)
        AND NOT EXISTS (SELECT 1 FROM answers WHERE undoes = later.id))))"""
"""Whether a row of `rules` counts. A rule that was only reviewed needs a verdict in its favour."""

SINCE_FORMAT_2 = (
    f"""CREATE TABLE rules (
        id TEXT PRIMARY KEY, rule TEXT NOT NULL, head TEXT NOT NULL, negative INTEGER NOT NULL,
        improves TEXT, origin TEXT NOT NULL, status TEXT NOT NULL DEFAULT 'open',
        tentative INTEGER NOT NULL, edit INTEGER NOT NULL, graph TEXT, {", ".join(COUNTED)})""",
    """CREATE TABLE loads (
        id INTEGER PRIMARY KEY, time TEXT NOT NULL, blanks TEXT, sources TEXT NOT NULL,
        recipe TEXT NOT NULL)""",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE written (name TEXT, size INTEGER, digest TEXT, PRIMARY KEY (name, size, digest))",
    """CREATE TABLE curations (
        id INTEGER PRIMARY KEY AUTOINCREMENT, settings TEXT NOT NULL, rules TEXT NOT NULL,
        graph TEXT NOT NULL, load INTEGER NOT NULL, start INTEGER NOT NULL)""",
    """CREATE TABLE rounds (
        curation INTEGER, number INTEGER, changes BLOB NOT NULL, draws TEXT NOT NULL,
        PRIMARY KEY (curation, number))""",
    "CREATE INDEX rules_by_edit ON rules (edit)",
    "CREATE INDEX undos ON answers (undoes) WHERE undoes IS NOT NULL",
)
SINCE_FORMAT_3 = (
    "ALTER TABLE answers ADD COLUMN drawn_from TEXT",
    "ALTER TABLE answers ADD COLUMN weight REAL",
    "ALTER TABLE rules ADD COLUMN entails INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE rules ADD COLUMN file TEXT",
)
"""An accepted rule `entails` its facts, unless it was accepted when that did not add any. The
`file` is the ontology or the shapes that last declared it."""

SINCE_FORMAT_4 = (
    "ALTER TABLE answers ADD COLUMN repeated INTEGER NOT NULL DEFAULT 0",
    """CREATE TABLE opinions (
        id INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT NOT NULL, relation TEXT NOT NULL,
        object TEXT NOT NULL, judge TEXT NOT NULL, probability REAL,
        UNIQUE (subject, relation, object, judge))""",
    """CREATE TABLE consultations (
        judge TEXT PRIMARY KEY, budget INTEGER NOT NULL, about TEXT NOT NULL,
        start INTEGER NOT NULL)""",
    f"PRAGMA user_version = {FORMAT}",
)
"""A judge's last budget counts its opinions with an id above `start`."""

_SCHEMA = (
    """CREATE TABLE parts (
        name TEXT PRIMARY KEY, folder TEXT NOT NULL, graph TEXT, details TEXT NOT NULL)""",
    f"""CREATE TABLE answers (
        id INTEGER PRIMARY KEY, subject TEXT NOT NULL, relation TEXT NOT NULL, object TEXT NOT NULL,
        verdict INTEGER, reviewer TEXT NOT NULL, time TEXT NOT NULL, rule TEXT,
        undoes INTEGER REFERENCES answers, {", ".join(CONTEXT_COLUMNS)})""",
    *SINCE_FORMAT_2,
    *SINCE_FORMAT_3,
    *SINCE_FORMAT_4,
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
            self._connection.execute("PRAGMA fullfsync = ON")  # Only macOS has and needs it.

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

    def version(self) -> tuple[int, int]:
        """Changes with every write, by this process or another."""
        with self.transaction() as connection:
            return connection.execute("PRAGMA data_version").fetchone()[0], connection.total_changes

    def copy_to(self, path: Path) -> None:
        """As last committed. It has its own connection, so it can run within a transaction."""
        with (
            self._explained(),
            closing(sqlite3.connect(self._name, timeout=30)) as source,
            closing(sqlite3.connect(path)) as copy,
        ):
            source.backup(copy)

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


def last_edit(database: Database) -> int:
    """Grows whenever a person adds a rule or decides on one."""
    with database.transaction() as connection:
        return int(connection.execute("SELECT coalesce(max(edit), 0) FROM rules").fetchone()[0])
