"""The verdict log in SQLite."""

import getpass
import os
from datetime import UTC, datetime

from kgvet.store.database import Database, create_schema
from kgvet.validation.verdicts import Answer, Fact

_COLUMNS = "subject, relation, object, verdict, reviewer, time, rule, undoes"


class SqliteLog:
    """A `VerdictLog`. Facts are stored by term, so they outlive every reload."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @classmethod
    def in_memory(cls) -> "SqliteLog":
        database = Database(None)
        with database.transaction(write=True) as connection:
            create_schema(connection)
        return cls(database)

    def record(self, fact: Fact, verdict: bool | None, reviewer: str, rule: str | None) -> None:
        self._append(fact, verdict, reviewer, rule, None)

    def undo(self, answer: Answer) -> None:
        self._append(answer.fact, None, answer.reviewer, None, answer.id)

    def since(self, id: int) -> list[Answer]:
        with self._database.transaction() as connection:
            query = f"SELECT id, {_COLUMNS} FROM answers WHERE id > ? ORDER BY id"
            rows = connection.execute(query, (id,)).fetchall()
        return [
            Answer(row[0], row[1:4], None if row[4] is None else bool(row[4]), *row[5:])
            for row in rows
        ]

    def _append(
        self, fact: Fact, verdict: bool | None, reviewer: str, rule: str | None, undoes: int | None
    ) -> None:
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        with self._database.transaction(write=True) as connection:
            connection.execute(
                f"INSERT INTO answers ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (*fact, verdict, reviewer, time, rule, undoes),
            )


def default_reviewer() -> str:
    try:
        return os.environ.get("KGVET_REVIEWER") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "anonymous"
