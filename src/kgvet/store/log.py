"""The verdict log in SQLite."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from kgvet.errors import KgvetError
from kgvet.graph.fact import Triple
from kgvet.store.database import Database, create_schema
from kgvet.validation.merging import Merge, merge
from kgvet.validation.verdicts import Answer, Context, timestamp

if TYPE_CHECKING:
    from kgvet.graph.dump import Dump
    from kgvet.graph.lexicon import Lexicon

_COLUMNS = ("subject", "relation", "object", *Answer._fields[2:-1], *Context._fields)


class SqliteLog:
    """Facts are stored by term, so they outlive every reload."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @classmethod
    def in_memory(cls) -> SqliteLog:
        database = Database(None)
        with database.transaction(write=True) as connection:
            create_schema(connection)
        return cls(database)

    def since(self, id: int) -> list[Answer]:
        with self._database.transaction() as connection:
            return lines_since(connection, id)

    def append(self, lines: Sequence[Answer], dump: Dump) -> None:
        with self._database.transaction(write=True) as connection:
            _append(connection, lines, dump)

    def merge(self, imported: Sequence[Answer], dump: Dump) -> Merge:
        """Record all, or none, of those that are news."""
        with self._database.transaction(write=True) as connection:
            merged = merge(lines_since(connection, 0), imported)
            _append(connection, merged.news, dump)
        return merged


@dataclass(frozen=True, eq=False)
class DumpLog:
    """A `VerdictLog` for the reviews of one dump."""

    log: SqliteLog
    dump: Dump
    lexicon: Callable[[], Lexicon]

    def right_value(self, fact: Triple, typed: str) -> Triple:
        if (value := self.lexicon().value(*fact[:2], typed)) == fact[2]:
            raise KgvetError(f"{typed} is the value that you say is wrong.")
        return fact[0], fact[1], value

    def context(self, fact: Triple) -> Context:
        from kgvet.graph.graph import fact_table  # `kgvet status` reads the log without Polars.

        known = bool(self.dump.holds(table := fact_table([fact]))[0])
        return Context(self.dump.load, known, not known and len(self.dump.unknown_terms(table)) > 0)

    def append(self, lines: Sequence[Answer]) -> None:
        self.log.append(lines, self.dump)

    def since(self, id: int) -> list[Answer]:
        return self.log.since(id)


def blank_nodes(connection: sqlite3.Connection) -> set[str]:
    """The labels that the log uses."""
    ends = "SELECT subject AS term FROM answers UNION SELECT object FROM answers"
    return {term for (term,) in connection.execute(f"SELECT * FROM ({ends}) WHERE term GLOB '_:*'")}


def relabel(connection: sqlite3.Connection, labels: Mapping[str, str]) -> None:
    """Give blank nodes the labels that a new dump has for them. No other edit is ever made."""
    query = "SELECT subject, object, id FROM answers WHERE subject GLOB '_:*' OR object GLOB '_:*'"
    rows = [(labels.get(s, s), labels.get(o, o), id) for s, o, id in connection.execute(query)]
    connection.executemany("UPDATE answers SET subject = ?, object = ? WHERE id = ?", rows)


def lines_since(connection: sqlite3.Connection, after: int) -> list[Answer]:
    query = f"SELECT id, {', '.join(_COLUMNS)} FROM answers WHERE id > ? ORDER BY id"
    return [_answer(*row) for row in connection.execute(query, (after,))]


def _answer(
    id: int, subject: str, relation: str, object_: str, true: int | None, *rest: Any
) -> Answer:
    reviewer, time, rule, undoes, *stored = rest
    kinds = map(type, Context())  # SQLite has no truth values.
    context = Context._make(bool(v) if k is bool else v for k, v in zip(kinds, stored, strict=True))
    verdict = None if true is None else bool(true)
    return Answer(id, (subject, relation, object_), verdict, reviewer, time, rule, undoes, context)


def _append(connection: sqlite3.Connection, lines: Sequence[Answer], dump: Dump) -> None:
    """A review may still be open on a dump whose terms have since come to mean something else."""
    loads = connection.execute("SELECT id, blanks FROM loads ORDER BY id").fetchall()
    has_blanks = any(term.startswith("_:") for line in lines for term in line.fact)
    if loads and (dump.load < loads[0][0] or (has_blanks and dump.blanks != loads[-1][1])):
        raise KgvetError("another graph has been loaded meanwhile. Open the review again.")
    now = timestamp(datetime.now(UTC))
    connection.executemany(
        f"INSERT INTO answers ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})",
        (
            (*a.fact, a.verdict, a.reviewer, a.time or now, a.rule, a.undoes, *a.context)
            for a in lines
        ),
    )
