"""Curations and their rounds, in the database."""

import io
import json
from dataclasses import asdict

import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.dump import Dump
from kgvet.repair.curated import ROUND, CurationRecord, StoredRound
from kgvet.settings import CurateSettings
from kgvet.store.database import Database

_LAST_LINE = "(SELECT coalesce(max(id), 0) FROM answers)"


class Curations:
    """A round never changes, so each is read once."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._read: dict[int, tuple[object, CurationRecord]] = {}

    def records(self) -> list[CurationRecord]:
        """The oldest first."""
        with self._database.transaction() as connection:
            ids = connection.execute("SELECT id FROM curations ORDER BY id").fetchall()
        return [self.record(id) for (id,) in ids]

    def record(self, id: int) -> CurationRecord:
        seen, old = self._read.get(id, (None, None))
        rounds = list(old.rounds) if old else []
        with self._database.transaction() as connection:
            query = "SELECT settings, rules, graph, load, start FROM curations WHERE id = ?"
            if (row := connection.execute(query, (id,)).fetchone()) is None:
                raise KgvetError("another graph has been loaded meanwhile. Curate again.")
            query = "SELECT changes, draws FROM rounds WHERE curation = ? AND number >= ?"
            new = connection.execute(f"{query} ORDER BY number", (id, len(rounds))).fetchall()
        if old is None or new or row != seen:
            for data, rest in new:
                changes = pl.read_parquet(data, columns=ROUND.names())
                rounds.append(StoredRound(changes, *json.loads(rest)))
            settings, rules, graph, load, start = row
            claim = CurateSettings.of(json.loads(settings)), json.loads(rules)
            old = CurationRecord(id, *claim, graph, load, start, rounds)
            self._read[id] = row, old
        return old

    def begin(self, settings: CurateSettings, rules: list[str], dump: Dump) -> int:
        query = f"INSERT INTO curations VALUES (NULL, ?, ?, ?, ?, {_LAST_LINE}) RETURNING id"
        with self._database.transaction(write=True) as connection:
            row = json.dumps(asdict(settings)), json.dumps(rules), dump.graph.fingerprint, dump.load
            ((id,),) = connection.execute(query, row).fetchall()
        return int(id)

    def begin_budget(self, id: int, settings: CurateSettings, dump: Dump) -> None:
        query = f"UPDATE curations SET settings = ?, graph = ?, start = {_LAST_LINE} WHERE id = ?"
        with self._database.transaction(write=True) as connection:
            connection.execute(query, (json.dumps(asdict(settings)), dump.graph.fingerprint, id))

    def add_round(self, record: CurationRecord, new: StoredRound) -> None:
        new.changes.write_parquet(data := io.BytesIO(), statistics=False)
        row = record.id, len(record.rounds), data.getvalue(), json.dumps([new.draws, new.bets])
        with self._database.transaction(write=True) as connection:
            connection.execute("INSERT OR IGNORE INTO rounds VALUES (?, ?, ?, ?)", row)
