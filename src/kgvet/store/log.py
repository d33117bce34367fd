"""The verdict log in SQLite."""

from collections.abc import Iterable
from datetime import UTC, datetime

from kgvet.graph.fact import Triple
from kgvet.store.database import Database, create_schema
from kgvet.validation.verdicts import Answer, current, timestamp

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

    def record(self, fact: Triple, verdict: bool | None, reviewer: str, rule: str | None) -> None:
        self._append([Answer(0, fact, verdict, reviewer, "", rule, None)])

    def undo(self, answer: Answer) -> None:
        self._append([answer._replace(verdict=None, time="", rule=None, undoes=answer.id)])

    def merge(self, answers: Iterable[Answer]) -> int:
        """Record all, or none, of those that are news; and count them.

        An answer is no news if its reviewer's present verdict on the fact is the same, or later.
        Times count to the minute, since a spreadsheet drops the seconds of a table that it saves.
        """
        present = {(old.fact, old.reviewer): old for old in current(self.since(0))}
        news = [
            new._replace(rule=old.rule if old else None)
            for new in answers
            if (old := present.get((new.fact, new.reviewer))) is None
            or (old.verdict != new.verdict and (not new.time or new.time[:16] >= old.time[:16]))
        ]
        self._append(news)
        return len(news)

    def since(self, id: int) -> list[Answer]:
        with self._database.transaction() as connection:
            query = f"SELECT id, {_COLUMNS} FROM answers WHERE id > ? ORDER BY id"
            rows = connection.execute(query, (id,)).fetchall()
        return [
            Answer(row[0], row[1:4], None if row[4] is None else bool(row[4]), *row[5:])
            for row in rows
        ]

    def _append(self, lines: list[Answer]) -> None:
        now = timestamp(datetime.now(UTC))
        rows = ((*a.fact, a.verdict, a.reviewer, a.time or now, a.rule, a.undoes) for a in lines)
        with self._database.transaction(write=True) as connection:
            query = f"INSERT INTO answers ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            connection.executemany(query, rows)
