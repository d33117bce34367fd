"""A project's rules as records: the mined ones, and those that a person brought or decided on.

The mined ones are a part, which the next mining replaces. The others are rows of the database, so
that each edit is one transaction. Such a row also keeps its rule's counts on the latest graph.
The rules that the graph's own schema declares are read from each dump anew.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any

import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.mining.recount import rescored
from kgvet.mining.table import SCHEMA, best_first, by_counts, in_schema
from kgvet.repair.decisions import Decisions
from kgvet.rules.constraint import Constraint
from kgvet.rules.parser import MAX_LENGTH, are_constraints, blank_nodes, parse_rule, without_any
from kgvet.rules.rule import Rule
from kgvet.settings import MiningSettings, Origin, Status
from kgvet.store import files
from kgvet.store.contents import Contents
from kgvet.store.counts import counts_of
from kgvet.store.database import COUNTED, IN_FORCE, last_edit
from kgvet.store.folder import Folder, NewPart, Part

_RECORD = pl.Schema(
    dict.fromkeys(("id", "rule", "head"), pl.String)
    | dict.fromkeys(("negative", "tentative"), pl.Boolean)
    | dict.fromkeys(("improves", "origin", "status", "graph"), pl.String)
    | {column: SCHEMA[column] for column in COUNTED}
)
_DECIDED = "(status != 'open' OR origin = 'schema')"
"""Whether a record's status is a decision, which then overrides what the graph declares."""

IS_SUGGESTED = pl.col("constraint") & (pl.col("origin") == "mined") & (pl.col("status") == "open")
"""Of a row of `RuleStore.table`: whether it is a mined constraint that nobody has decided on."""


class RuleStore:
    def __init__(self, folder: Folder, contents: Contents) -> None:
        self._folder, self._contents = folder, contents
        self._last: tuple[object, pl.DataFrame] = None, pl.DataFrame()

    def table(self, *, tried: bool = False) -> pl.DataFrame:
        """The rules, best first, counted on the present graph, each with its `origin` and `status`.

        With `tried`, also those that were only reviewed, and that a verdict bears out.
        """
        if (revision := self.revision()) != self._last[0]:
            self._last = revision, self._joined(self._records())
        table = self._last[1]
        return (table if tried else table.filter(~pl.col("tentative"))).drop("tentative")

    @staticmethod
    def none() -> pl.DataFrame:
        """An empty `table`."""
        return pl.DataFrame(schema=SCHEMA | {"origin": pl.String, "status": pl.String})

    def active(self, *, tried: bool = False) -> pl.DataFrame:
        """The rules that are not switched off."""
        return self.table(tried=tried).filter(pl.col("status") != "off")

    def decisions(self, also_declared: Sequence[Rule] = ()) -> Decisions:
        """It counts no rule. A declared constraint is accepted until a person says otherwise."""
        query = (
            f"SELECT rule, status, entails, origin FROM rules WHERE {_DECIDED} ORDER BY edit, rowid"
        )
        with self._folder.database.transaction() as connection:
            records = connection.execute(query).fetchall()
        declared = (*self._contents.schema().rules, *also_declared)
        states = {rule: (_first_status(rule, "schema"), False, "schema") for rule in declared}
        for text, status, entails, origin in records:
            rule = parse_rule(text)
            states[rule] = status, entails, "schema" if rule in states else origin
        accepted = [rule for rule, (status, *_) in states.items() if status == "accepted"]
        positive = [rule for rule in accepted if not rule.forbids]
        # A rule with distinct variables yields only facts that the same rule with [any] does.
        off = [str(rule) for rule, (status, *_) in states.items() if status == "off"]
        return Decisions(
            constraints=[rule for rule in accepted if rule.forbids],
            entailing=[rule for rule in positive if states[rule][1]],
            waiting=[rule for rule in positive if not states[rule][1]],
            declared=[
                rule
                for rule, (status, _, origin) in states.items()
                if origin == "schema" and status != "off" and not rule.forbids
            ],
            off=[*off, *map(without_any, off)],
        )

    def ids_off(self) -> set[str]:
        with self._folder.database.transaction() as connection:
            return {id for (id,) in connection.execute("SELECT id FROM rules WHERE status = 'off'")}

    def mining_settings(self) -> MiningSettings:
        """The settings of the last mining, or else the defaults."""
        part = self._folder.parts().get("rules")
        return MiningSettings.of(part.details["settings"] if part else {})

    def own_rules(self) -> list[str]:
        """The text of each rule that has a record."""
        with self._folder.database.transaction() as connection:
            return [text for (text,) in connection.execute("SELECT rule FROM rules")]

    def revision(self) -> object:
        """Changes whenever `table` does."""
        parts, edits = self._folder.parts(), self.last_edit()
        with self._folder.database.transaction() as connection:
            tried = connection.execute(f"SELECT id FROM rules WHERE tentative AND {IN_FORCE}")
            return (
                parts["graph"].path,
                parts.get("rules"),
                parts.get("constraints"),
                edits,
                tried.fetchall(),
            )

    def last_edit(self) -> int:
        """Grows whenever a person adds a rule or decides on one."""
        return last_edit(self._folder.database)

    def save_mined(
        self,
        rules: pl.DataFrame,
        constraints: Sequence[Rule],
        graph: Graph,
        details: Mapping[str, object],
    ) -> None:
        """A constraint is left out where one of its kind is decided on, or declared."""
        with self._folder.database.transaction() as connection:
            decided = connection.execute("SELECT rule FROM rules WHERE status != 'open'").fetchall()
        settled = {*(parse_rule(text) for (text,) in decided), *self._contents.schema().rules}
        topics = {rule.topic for rule in settled if isinstance(rule, Constraint)}
        texts = [
            str(rule)
            for rule in constraints
            if rule in settled or not (isinstance(rule, Constraint) and rule.topic in topics)
        ]
        write = partial(files.write_table, pl.DataFrame({"rule": texts}, {"rule": pl.String}))
        details = {**details, "mined_on": graph.fingerprint, "constraints": len(texts)}
        self._folder.save(
            {
                "rules": mined_part(rules, graph.fingerprint, details),
                "constraints": NewPart(write, graph.fingerprint, {}),
            }
        )

    def has(self, rule: Rule) -> bool:
        """Whether the rule is mined, declared or has a record. It need not count any."""
        with self._folder.database.transaction() as connection:
            found = connection.execute("SELECT 1 FROM rules WHERE id = ?", (rule.id,)).fetchone()
        return bool(found or self._origins([rule]))

    def add(self, rules: Iterable[Rule], origin: Origin, improves: Rule | None = None) -> None:
        with self._folder.database.transaction(write=True) as connection:
            add_records(connection, rules, origin, improves)

    def add_schema(self, rules: Sequence[Rule], file: str) -> int:
        """In place of what the same file declared before. It gives how many of those are gone."""
        with self._folder.database.transaction(write=True) as connection:
            add_records(connection, rules, "schema")
            update = "UPDATE rules SET file = ? WHERE id = ?"
            connection.executemany(update, ((file, rule.id) for rule in rules))
            ids = json.dumps([rule.id for rule in rules])
            delete = (
                "DELETE FROM rules WHERE file = ? AND id NOT IN (SELECT value FROM json_each(?))"
            )
            return connection.execute(f"{delete} AND status != 'off'", (file, ids)).rowcount

    def try_out(self, rules: Sequence[Rule]) -> None:
        """Note rules under review. An unstored one proposes facts once a verdict bears it out."""
        ids = pl.Series([rule.id for rule in rules])
        unmined = compress(rules, ~ids.is_in(self._as_mined()["id"].implode()))
        if unstored := [rule for rule in unmined if not self.has(rule)]:
            with self._folder.database.transaction(write=True) as connection:
                add_records(connection, unstored, "written", tentative=True)

    def decide(self, rules: Sequence[Rule], status: Status) -> None:
        if not rules:
            return
        origins = self._origins(rules)
        with self._folder.database.transaction(write=True) as connection:
            for rule in rules:
                origin = connection.execute("SELECT origin FROM rules WHERE id = ?", (rule.id,))
                (own,) = origin.fetchone() or [origins.get(rule, "written")]
                add_records(connection, [rule], "schema" if origins.get(rule) == "schema" else own)
                update = "UPDATE rules SET status = ?, entails = ? WHERE id = ?"
                connection.execute(update, (status, status == "accepted", rule.id))

    def relabelled(self, labels: Mapping[str, str]) -> dict[str, NewPart]:
        """The mined rules, less those on a blank node whose label a new dump has changed."""
        constants = blank_nodes(pl.col("rule"))
        changed = pl.element().is_in([old for old, new in labels.items() if old != new])
        kept = (rules := self._as_mined()).filter(~constants.list.eval(changed).list.any())
        if len(kept) == len(rules):
            return {}
        part = self._folder.parts()["rules"]
        return {"rules": mined_part(kept, part.graph, part.details)}

    def _origins(self, rules: Sequence[Rule]) -> dict[Rule, Origin]:
        """The origin of each of the `rules` that is mined or declared."""
        texts = pl.concat([self._as_mined()["rule"], self._mined_constraints()])
        mined = set(texts.filter(texts.is_in([str(rule) for rule in rules])))
        origins: dict[Rule, Origin] = {rule: "mined" for rule in rules if str(rule) in mined}
        return origins | dict.fromkeys(set(self._contents.schema().rules) & set(rules), "schema")

    def _mined_constraints(self) -> pl.Series:
        if (part := self._folder.parts().get("constraints")) is None:
            return pl.Series("rule", [], pl.String)
        return self._contents.read("constraints", part, files.read_table)["rule"]

    def _as_mined(self) -> pl.DataFrame:
        """The mined rules, with counts that may be those of an earlier dump."""
        part = self._folder.parts().get("rules")
        return self._contents.read("rules", part, _read_mined) if part else SCHEMA.to_frame()

    def _mined(self) -> pl.DataFrame:
        if (part := self._folder.parts().get("rules")) is None:
            return SCHEMA.to_frame()
        rules, graph = self._as_mined(), self._contents.graph()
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
        records = records.with_columns(constraint=are_constraints(records["rule"]))
        is_stale = pl.col("graph").ne_missing(graph.fingerprint) & ~pl.col("constraint")
        if (stale := records.filter(is_stale)).is_empty():
            return records
        counts = rescored(graph, stale, "confidence").select(*COUNTED, "id")
        update = f"UPDATE rules SET graph = ?, {' = ?, '.join(COUNTED)} = ? WHERE id = ?"
        with database.transaction(write=True) as connection:
            connection.executemany(update, ((graph.fingerprint, *row) for row in counts.rows()))
        return records.update(counts, on="id", include_nulls=True)

    def _joined(self, records: pl.DataFrame) -> pl.DataFrame:
        """A rule that was mined keeps its mined row, whoever else has brought it."""
        declared, mined = self._contents.schema().rules, self._mined()
        texts = pl.Series("rule", map(str, declared), pl.String)
        guards = self._mined_constraints()
        is_own = (pl.col("origin") != "mined") | (pl.col("status") != "open")
        own = records.filter(is_own)
        wanted = pl.concat([texts, guards, own.filter("constraint")["rule"]])
        others = counts_of(wanted, self._folder, self._contents).join(mined, "id", "anti")
        own = own.join(mined, "id", "anti").join(others, "id", "anti")
        more = pl.concat([in_schema(own), others])
        more = by_counts(more, self.mining_settings().measure)
        more = more.with_columns(score=pl.when("constraint").then(0.0).otherwise("score"))
        table = best_first(pl.concat([mined, more])) if len(more) else mined

        decided = records.select("id", "origin", "status", "tentative")
        table = table.join(decided, "id", "left", maintain_order="left")
        is_declared = pl.col("rule").is_in(texts.implode())
        is_mined = pl.col("id").is_in(mined["id"].implode()) | pl.col("rule").is_in(
            guards.implode()
        )
        return table.with_columns(
            origin=pl.when(is_declared | (pl.col("origin") == "schema"))
            .then(pl.lit("schema"))
            .when(is_mined)
            .then(pl.lit("mined"))
            .otherwise("origin"),
            status=pl.coalesce(
                pl.when(pl.sql_expr(_DECIDED)).then("status"),
                pl.when(is_declared & pl.col("constraint")).then(pl.lit("accepted")),
                pl.lit("open"),
            ),
            tentative=pl.col("tentative").fill_null(False) & ~is_mined & ~is_declared,
        )


def _read_mined(part: Part) -> pl.DataFrame:
    return in_schema(files.read_table(part))


def _first_status(rule: Rule, origin: Origin) -> Status:
    return "accepted" if origin == "schema" and rule.forbids else "open"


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
    """The one way in. A rule that has a record keeps any decision, and its first real origin,
    unless a schema now declares it."""
    rules = list(rules)
    if any(len(str(rule)) > MAX_LENGTH for rule in rules):
        raise KgvetError(
            f"a rule's text has at most {MAX_LENGTH:,} characters, in the graph's terms."
        )
    (edit,) = connection.execute("SELECT coalesce(max(edit), 0) + 1 FROM rules").fetchone()
    alike = improves and str(improves), origin, tentative, edit
    connection.executemany(
        """INSERT INTO rules (id, rule, head, negative, status, improves, origin, tentative, edit)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET
            status = iif(status = 'open' AND origin != 'schema', excluded.status, status),
            origin = iif(
                tentative OR origin = 'mined' OR excluded.origin = 'schema', excluded.origin, origin
            ),
            improves = coalesce(excluded.improves, improves),
            graph = iif(excluded.improves IS NULL, graph, NULL),
            tentative = 0,
            edit = excluded.edit
        WHERE NOT excluded.tentative""",
        (
            (
                rule.id,
                str(rule),
                rule.head.relation,
                rule.negative,
                _first_status(rule, origin),
                *alike,
            )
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
    """Keeps the unknown `term`s that the head of none of a person's own rules brings."""
    heads = (parse_rule(text).head for text in own_rules)
    declared = {term for head in heads for term in (head.relation, *head.constants)}
    return unknown.filter(~pl.col("term").is_in(list(declared)))
