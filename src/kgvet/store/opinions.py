"""Judges' opinions in SQLite. They are no verdicts, and are kept apart from the log."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any

from kgvet.graph.fact import Triple
from kgvet.store.database import Database


class OpinionStore:
    """Facts are stored by term, so they outlive every reload. A null is no opinion."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def revision(self) -> tuple[int, int]:
        with self._database.transaction() as connection:
            last, count = connection.execute("SELECT total(id), count(*) FROM opinions").fetchone()
        return int(last), count

    def rows(self) -> list[tuple[str, str, str, str, float | None]]:
        """The fact, the judge and the probability; the oldest first."""
        with self._database.transaction() as connection:
            query = "SELECT subject, relation, object, judge, probability FROM opinions ORDER BY id"
            return connection.execute(query).fetchall()

    def about(self, fact: Triple) -> dict[str, float]:
        query = """SELECT judge, probability FROM opinions
            WHERE (subject, relation, object) = (?, ?, ?) AND probability NOTNULL ORDER BY judge"""
        with self._database.transaction() as connection:
            return dict(connection.execute(query, fact))

    def add(self, judge: str, opinions: Iterable[tuple[Triple, float | None]]) -> None:
        insert = "INSERT OR IGNORE INTO opinions VALUES (NULL, ?, ?, ?, ?, ?)"
        with self._database.transaction(write=True) as connection:
            connection.executemany(insert, ((*fact, judge, said) for fact, said in opinions))

    def left_of(self, judge: str, budget: int, about: str) -> int:
        """What is unspent of the judge's last budget, if that was the same; or else all of it."""
        with self._database.transaction() as connection:
            return budget - _spent(connection, judge, budget, about)

    def begin(self, judge: str, budget: int, about: str) -> None:
        """Note a new budget, unless it goes on with the last."""
        start = "SELECT coalesce(max(id), 0) FROM opinions"
        with self._database.transaction(write=True) as connection:
            if not _spent(connection, judge, budget, about):
                row = judge, budget, about
                connection.execute(f"REPLACE INTO consultations VALUES (?, ?, ?, ({start}))", row)

    def forget(self, judge: str) -> int:
        """It says how many facts the judge had been asked about."""
        with self._database.transaction(write=True) as connection:
            connection.execute("DELETE FROM consultations WHERE judge = ?", (judge,))
            return connection.execute("DELETE FROM opinions WHERE judge = ?", (judge,)).rowcount

    def agreement(self, verdicts: Mapping[Triple, bool | None]) -> dict[str, dict[str, Any]]:
        """For each judge: its `opinions`, how many of those facts people have `answered`, on how
        many it `agreed`, and how many of them are `true`."""
        judges: dict[str, dict[str, Any]] = {}
        for subject, relation, object_, judge, said in self.rows():
            own = judges.setdefault(judge, {"opinions": 0, "answered": 0, "agreed": 0, "true": 0})
            own["opinions"] += said is not None
            if (
                said not in (None, 0.5)
                and (true := verdicts.get((subject, relation, object_))) is not None
            ):
                own["answered"] += 1
                own["agreed"] += said > 0.5 if true else said < 0.5
                own["true"] += true
        return judges


def _spent(connection: sqlite3.Connection, judge: str, budget: int, about: str) -> int:
    """Of such a budget that is under way; 0 if none is."""
    query = """SELECT count(*) FROM opinions JOIN consultations USING (judge)
        WHERE (judge, budget, about) = (?, ?, ?) AND id > start"""
    (spent,) = connection.execute(query, (judge, budget, about)).fetchone()
    return int(spent) if spent < budget else 0
