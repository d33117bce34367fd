"""A project's rules as records: the mined ones, and those that a person brought or decided on.

The mined ones are a part, which the next mining replaces. The others are rows of the database, so
that each edit is one transaction. Such a row also keeps its rule's counts on the latest graph.
"""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, Literal

import polars as pl

from kgvet.graph.graph import Graph
from kgvet.mining.recount import rescored
from kgvet.mining.table import SCHEMA, best_first, by_counts
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.store import files
from kgvet.store.contents import Contents
from kgvet.store.database import COUNTED, IN_FORCE
from kgvet.store.folder import Folder, NewPart

Origin = Literal["mined", "written", "refined", "imported"]
Status = Literal["accepted", "off", "open"]

_RECORD = pl.Schema(
    dict.fromkeys(("id", "rule", "head"), pl.String)
    | dict.fromkeys(("negative", "tentative"), pl.Boolean)
    | dict.fromkeys(("improves", "origin", "status", "graph"), pl.String)
    | {column: SCHEMA[column] for column in COUNTED}
)


class RuleStore:
    def __init__(self, folder: Folder, contents: Contents) -> None:
        self._folder, self._contents = folder, contents
        self._last: tuple[object, pl.DataFrame] = None, pl.DataFrame()

    def table(self, *, tried: bool = False) -> pl.DataFrame:
        """The rules, best first, counted on the present graph, each with its `origin` and `status`.

        With `tried`, also those that were only reviewed, and that a verdict bears out.
        """
        if (revision := self.revision()) != self._last[0]:
            self._last = revision, self._joined(self._mined(), self._records())
        table = self._last[1]
        return (table if tried else table.filter(~pl.col("tentative"))).drop("tentative")

    def active(self, *, tried: bool = False) -> pl.DataFrame:
        """Those that are not off."""
        return self.table(tried=tried).filter(pl.col("status") != "off")

    def with_status(self, status: Status) -> pl.DataFrame:
        """It need not count any rule where none has the status."""
        query = "SELECT 1 FROM rules WHERE status = ?"
        with self._folder.database.transaction() as connection:
            any_has = connection.execute(query, (status,)).fetchone()
        return self.table().filter(status=status) if any_has else SCHEMA.to_frame()

    def own_rules(self) -> list[str]:
        """The text of each rule that has a record."""
        with self._folder.database.transaction() as connection:
            return [text for (text,) in connection.execute("SELECT rule FROM rules")]

    def revision(self) -> object:
        """Changes whenever `table` does."""
        parts, edits = self._folder.parts(), self.last_edit()
        with self._folder.database.transaction() as connection:
            tried = connection.execute(f"SELECT id FROM rules WHERE tentative AND {IN_FORCE}")
            return parts["graph"].path, parts.get("rules"), edits, tried.fetchall()

    def last_edit(self) -> int:
        """Grows whenever a person adds a rule or decides on one."""
        with self._folder.database.transaction() as connection:
            return int(connection.execute("SELECT coalesce(max(edit), 0) FROM rules").fetchone()[0])

    def save_mined(self, rules: pl.DataFrame, graph: Graph, details: Mapping[str, object]) -> None:
        details = {**details, "mined_on": graph.fingerprint}
        self._folder.save({"rules": mined_part(rules, graph.fingerprint, details)})

    def has(self, rule: Rule) -> bool:
        """Whether the rule is mined or has a record. It need not count any."""
        with self._folder.database.transaction() as connection:
            found = connection.execute("SELECT 1 FROM rules WHERE id = ?", (rule.id,)).fetchone()
        return bool(found) or rule.id in self._as_mined()["id"]

    def add(self, rules: Iterable[Rule], origin: Origin, improves: Rule | None = None) -> None:
        with self._folder.database.transaction(write=True) as connection:
            add_records(connection, rules, origin, improves)

    def try_out(self, rules: Sequence[Rule]) -> None:
        """Note rules under review. An unstored one proposes facts once a verdict bears it out."""
        ids = pl.Series([rule.id for rule in rules])
        unmined = compress(rules, ~ids.is_in(self._as_mined()["id"].implode()))
        if unstored := [rule for rule in unmined if not self.has(rule)]:
            with self._folder.database.transaction(write=True) as connection:
                add_records(connection, unstored, "written", tentative=True)

    def decide(self, rule: Rule, status: Status) -> None:
        is_mined = rule.id in self._as_mined()["id"]
        with self._folder.database.transaction(write=True) as connection:
            origin = connection.execute("SELECT origin FROM rules WHERE id = ?", (rule.id,))
            (own,) = origin.fetchone() or ["mined" if is_mined else "written"]
            add_records(connection, [rule], own)
            connection.execute("UPDATE rules SET status = ? WHERE id = ?", (status, rule.id))

    def relabelled(self, labels: Mapping[str, str]) -> dict[str, NewPart]:
        """The mined rules, less those on a blank node whose label a new dump has changed."""
        constants = pl.col("rule").str.extract_all(r'"_:[^"\s]+"')
        changed = pl.element().is_in([f'"{old}"' for old, new in labels.items() if old != new])
        kept = (rules := self._as_mined()).filter(~constants.list.eval(changed).list.any())
        if len(kept) == len(rules):
            return {}
        part = self._folder.parts()["rules"]
        return {"rules": mined_part(kept, part.graph, part.details)}

    def _as_mined(self) -> pl.DataFrame:
        """The mined rules, with counts that may be those of an earlier dump."""
        part = self._folder.parts().get("rules")
        return self._contents.read("rules", part, files.read_table) if part else SCHEMA.to_frame()

    def _mined(self) -> pl.DataFrame:
        if (part := self._folder.parts().get("rules")) is None:
            return SCHEMA.to_frame()
        rules, graph = self._contents.read("rules", part, files.read_table), self._contents.graph()
        if part.graph != graph.fingerprint:
            rules = rescored(graph, rules, part.details["settings"]["measure"])
            remark = part.details["remark"] if part.details["partial"] else None
            details = part.details | {"remark": remark, "recounted": True}
            self._folder.save({"rules": mined_part(rules, graph.fingerprint, details)}, over=part)
        return rules

    def _records(self) -> pl.DataFrame:
        graph, database = self._contents.graph(), self._folder.database
        with database.transaction() as connection:
            rows = connection.execute(f"SELECT {', '.join(_RECORD)} FROM rules WHERE {IN_FORCE}")
            records = pl.DataFrame(rows.fetchall(), _RECORD, orient="row", strict=False)
        if (stale := records.filter(pl.col("graph").ne_missing(graph.fingerprint))).is_empty():
            return records
        counts = rescored(graph, stale, "confidence").select(*COUNTED, "id")
        update = f"UPDATE rules SET graph = ?, {' = ?, '.join(COUNTED)} = ? WHERE id = ?"
        with database.transaction(write=True) as connection:
            connection.executemany(update, ((graph.fingerprint, *row) for row in counts.rows()))
        return records.update(counts, on="id", include_nulls=True)

    def _joined(self, mined: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
        """A rule that was mined keeps its mined row, whoever else has brought it."""
        mined = mined.join(records.select("id", "status"), "id", "left", maintain_order="left")
        status = pl.col("status").fill_null("open")
        mined = mined.select(*SCHEMA, origin=pl.lit("mined"), status=status, tentative=False)
        is_own = (pl.col("origin") != "mined") | (pl.col("status") != "open")
        if (own := records.filter(is_own).join(mined, "id", "anti")).is_empty():
            return mined
        part = self._folder.parts().get("rules")
        own = by_counts(own, part.details["settings"]["measure"] if part else "confidence")
        own = own.match_to_schema(mined.schema, missing_columns="insert", extra_columns="ignore")
        return best_first(pl.concat([mined, own]))


def mined_part(rules: pl.DataFrame, graph: str | None, details: Mapping[str, Any]) -> NewPart:
    details = {**details, "count": len(rules)}
    return NewPart(lambda path: files.write_table(rules, path), graph, details)


def add_records(
    connection: sqlite3.Connection,
    rules: Iterable[Rule],
    origin: Origin,
    improves: Rule | None = None,
    *,
    tentative: bool = False,
) -> None:
    """The one way in. A rule that has a record keeps its status, and its first real origin."""
    (edit,) = connection.execute("SELECT coalesce(max(edit), 0) + 1 FROM rules").fetchone()
    parent = improves and str(improves)
    connection.executemany(
        """INSERT INTO rules (id, rule, head, negative, improves, origin, tentative, edit)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET
            origin = iif(tentative OR origin = 'mined', excluded.origin, origin),
            improves = coalesce(excluded.improves, improves),
            graph = iif(excluded.improves IS NULL, graph, NULL),
            tentative = 0,
            edit = excluded.edit
        WHERE NOT excluded.tentative""",
        (
            (rule.id, str(rule), rule.head.relation, rule.negative, parent, origin, tentative, edit)
            for rule in rules
        ),
    )


def relabel_records(connection: sqlite3.Connection, labels: Mapping[str, str]) -> None:
    """Give the blank nodes among the rules' constants the labels that a new dump has for them."""
    found = connection.execute("SELECT * FROM rules WHERE rule GLOB '*\"_:*'").fetchall()
    connection.executemany("DELETE FROM rules WHERE id = ?", (row[:1] for row in found))
    for _, text, *rest in found:
        rule = parse_rule(text).with_terms(lambda _, term: labels.get(term, term))
        row = rule.id, str(rule), *rest
        connection.execute(f"REPLACE INTO rules VALUES ({', '.join('?' * len(row))})", row)


def undeclared(unknown: pl.DataFrame, own_rules: Iterable[str]) -> pl.DataFrame:
    """Those of the unknown `term`s that the head of none of a person's own rules brings."""
    heads = (parse_rule(text).head for text in own_rules)
    declared = {term for head in heads for term in (head.relation, *head.constants)}
    return unknown.filter(~pl.col("term").is_in(list(declared)))
