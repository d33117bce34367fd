"""Brings a project of an earlier format to the present one, in one commit.

Format 1 kept no context with a verdict, so each is taken as given on the present graph. A fact
with neither end in that graph may be another graph's, so it is held back until it is asked again.
"""

import math
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.blanks import labelling
from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT
from kgvet.graph.graph import fact_table
from kgvet.graph.lexicon import Lexicon
from kgvet.graph.names import Names
from kgvet.graph.terms import IRI_START, literal_text
from kgvet.graph.vocabulary import TermTable
from kgvet.mining.table import in_schema
from kgvet.rules.parser import parse_rule
from kgvet.rules.spelling import by_shape
from kgvet.settings import CertifySettings, Origin
from kgvet.store import files
from kgvet.store.contents import certificate_parts, names_part
from kgvet.store.database import (
    CONTEXT_COLUMNS,
    FORMAT,
    SINCE_FORMAT_2,
    SINCE_FORMAT_3,
    SINCE_FORMAT_4,
)
from kgvet.store.folder import Folder, NewPart, Part, update_details
from kgvet.store.format_3 import mark_draws
from kgvet.store.memory import Load, save_load
from kgvet.store.rules import add_records, mined_part, undeclared
from kgvet.validation.betting import SPARE
from kgvet.validation.certificate import Certificate, Verdicts, list_digest
from kgvet.validation.verdicts import Answer, agreed, current

_BEFORE_ANY_VERDICT = "0001-01-01T00:00:00.000+00:00"


class _OvertakenError(Exception):
    """Another process has migrated the project meanwhile."""


def migrate(folder: Folder) -> None:
    try:
        {1: _from_format_1, 2: _from_format_2}.get(folder.database.format(), _from_format_3)(folder)
    except (_OvertakenError, KgvetError) as error:
        if folder.database.format() != FORMAT:
            raise KgvetError(
                f"{error}\nThe project is from an earlier kgvet, and has to be upgraded once. "
                "It needs a folder that you can write to."
            ) from None


def _from_format_3(folder: Folder) -> None:
    with folder.database.transaction(write=True) as connection:
        _require_format(connection, 3)
        _execute(connection, *SINCE_FORMAT_4)


def _execute(connection: sqlite3.Connection, *statements: str) -> None:
    for statement in statements:
        connection.execute(statement)


def _from_format_2(folder: Folder) -> None:
    graph = None
    with suppress(KgvetError):
        graph = files.read_graph(folder.parts()["graph"])
    with folder.database.transaction(write=True) as connection:
        _require_format(connection, 2)
        _execute(connection, *SINCE_FORMAT_3, *SINCE_FORMAT_4)
        mark_draws(connection, graph)


def _require_format(connection: sqlite3.Connection, format: int) -> None:
    if connection.execute("PRAGMA user_version").fetchone()[0] != format:
        raise _OvertakenError


def _from_format_1(folder: Folder) -> None:
    """A damaged graph, names or mined rules stay as they are, until loaded or mined again."""
    old, dump = folder.parts(), None
    parts: dict[str, NewPart | None] = {"added": None}
    mined = pl.Series(dtype=pl.String)
    with suppress(KgvetError):
        dump = _dump(old["graph"])
        parts["givennames"] = _given_names(old["names"], dump)
    with suppress(KgvetError, KeyError):
        rules = _with_heads(files.read_table(part := old["rules"]))
        details = {"partial": False, "mined_on": part.graph} | part.details
        parts["rules"], mined = mined_part(rules, part.graph, details), rules["rule"]

    def upgrade(connection: sqlite3.Connection) -> None:
        _require_format(connection, 1)
        _execute(connection, *SINCE_FORMAT_2)
        _add_rules(connection, old.get("added"), mined)
        _add_context(connection, dump)
        save_load(connection, Load(1, _BEFORE_ANY_VERDICT, dump.blanks if dump else None, [], {}))
        update_details(connection, "graph", _graph_details(dump))
        _execute(connection, *SINCE_FORMAT_3, *SINCE_FORMAT_4)
        mark_draws(connection, dump.graph if dump else None)

    verdicts = _verdicts(folder)
    attempts = (item for item in old.items() if item[0].startswith("certificate"))
    for number, (name, part) in enumerate(attempts):
        each = _certificate(name, part, number, verdicts)
        facts, is_current = _respelt(each.facts, dump), part.graph == old["graph"].graph
        parts |= certificate_parts(replace(each, facts=facts, new_terms=is_current))
    folder.save(parts, also=upgrade)


def _dump(part: Part) -> Dump:
    texts = files.read_table(part, "texts") if part.details.get("texts") else fact_table([])
    dump = Dump(files.read_graph(part), 1, texts.lazy(), sorted(texts["relation"].unique()))
    return replace(dump, blanks=labelling(dump.blank_statements()))


def _graph_details(dump: Dump | None) -> dict[str, Any]:
    """A graph whose relations are all IRIs came as RDF, whose named graphs format 1 forgot."""
    is_rdf = bool(dump and dump.graph.relations.table["term"].str.contains(IRI_START).all())
    return {
        "load": 1,
        "blanks": dump.blanks if dump else None,
        "text_relations": dump.text_relations if dump else [],
        "named_graphs": None if is_rdf else 0,
        "layout": {},
        "prefixes": {},
        "bracketed": is_rdf,
        "iri_schemes": None if is_rdf else [],
    }


def _given_names(part: Part, dump: Dump) -> NewPart:
    """The names and descriptions that the graph's own texts do not account for."""
    table, texts = files.read_table(part), dump.texts.collect()
    own = texts.select(term="subject").with_columns(text=literal_text(texts["object"]))
    given = Names(TermTable(table.clear()))
    for column in ("name", "description"):
        others = table.join(own, left_on=["term", column], right_on=["term", "text"], how="anti")
        given = given.updated(column, others.select("term", column).drop_nulls())
    return names_part(given)


def _with_heads(rules: pl.DataFrame) -> pl.DataFrame:
    rules = in_schema(rules)
    heads, negative = rules["head"], rules["negative"]
    for shape, places, terms in by_shape(rules["rule"]):
        heads, negative = (
            heads.scatter(places, terms[:, 0]),
            negative.scatter(places, shape.negative),
        )
    return rules.with_columns(heads, negative)


def _add_context(connection: sqlite3.Connection, dump: Dump | None) -> None:
    for column in CONTEXT_COLUMNS:
        connection.execute(f"ALTER TABLE answers ADD COLUMN {column}")
    rows = connection.execute(f"SELECT id, {', '.join(FACT)} FROM answers").fetchall()
    facts = _respelt(fact_table(row[1:] for row in rows), dump)
    known, vouched = [False] * len(rows), set()
    if dump:
        known, unknown = dump.holds(facts).tolist(), dump.unknown_terms(facts)
        own_rules = (text for (text,) in connection.execute("SELECT rule FROM rules"))
        lacking = undeclared(unknown, own_rules).join(facts.with_row_index("row"), "row")
        ends = lacking.filter(pl.col("term") != pl.col("relation")).group_by("row").len()
        vouched = set(unknown["row"]) - set(ends.filter(len=2)["row"])
    connection.executemany(
        f"UPDATE answers SET load = 1, {' = ?, '.join(FACT)} = ?, known = ?, new_terms = ? "
        "WHERE id = ?",
        ((*fact, known[at], at in vouched, rows[at][0]) for at, fact in enumerate(facts.rows())),
    )


def _respelt(facts: pl.DataFrame, dump: Dump | None) -> pl.DataFrame:
    """With the facts that the graph holds in another spelling put in the graph's."""
    if dump is None:
        return facts
    spelt = Lexicon(dump, Names(), {}).respelt(facts)
    held = pl.Series(dump.holds(spelt))
    return facts.with_columns(spelt[place].zip_with(held, facts[place]) for place in FACT)


def _add_rules(connection: sqlite3.Connection, added: Part | None, mined: pl.Series) -> None:
    """The added rules are counted anew, which also mends the counts that release 0.2 got wrong."""
    rows = in_schema(files.read_table(added))["rule", "improves"].rows() if added else []
    for text, parent in rows:
        origin: Origin = "refined" if parent else "written"
        add_records(connection, [parse_rule(text)], origin, parse_rule(parent) if parent else None)
    asked = {text for (text,) in connection.execute("SELECT DISTINCT rule FROM answers") if text}
    unstored = sorted(asked - set(mined.filter(mined.is_in(list(asked)))))
    add_records(connection, map(parse_rule, unstored), "written", tentative=True)


def _verdicts(folder: Folder) -> Verdicts:
    with folder.database.transaction() as connection:
        query = "SELECT id, subject, relation, object, verdict, reviewer, undoes FROM answers"
        rows = connection.execute(f"{query} ORDER BY id").fetchall()
    lines = (
        Answer(id, (s, r, o), None if verdict is None else bool(verdict), name, "", None, undoes)
        for id, s, r, o, verdict, name, undoes in rows
    )
    return agreed(current(lines))


def _certificate(name: str, part: Part, number: int, verdicts: Verdicts) -> Certificate:
    """Format 1 certified a set with its sample in it, which says a little less of the rest.

    It stays certified for as much as it does say, unless that doubles the errors allowed.
    """
    facts, details = files.read_table(part), part.details
    settings = CertifySettings.of(details["settings"])
    listed = None if details["proposed"] else list_digest(facts)
    id = name.removeprefix("certificate")
    new = Certificate(id, facts, settings, details["attempt"], listed, str(part.graph), 1, number)
    hits = new.hits(verdicts)[: settings.budget]
    if not _passed_format_1(hits, len(facts), settings.precision, new.alpha):
        return new
    shown = new.bound(verdicts, int((1 - SPARE) * (len(facts) - len(hits))))
    least = max(min(shown, settings.precision), 2 * settings.precision - 1, 0.01)
    return replace(new, inherited=least)


def _passed_format_1(hits: Sequence[bool], size: int, precision: float, alpha: float) -> bool:
    """Format 1 tested by a bet on each draw, at a stake between a tenth and 95% of the capital."""
    needed = math.ceil(round(precision * size, 9))
    slack, log_capital = 1 - needed / size + 1 / size, 0.0
    for drawn, hit in enumerate(hits):
        confirmed = sum(hits[:drawn])
        fair = (needed - 1 - confirmed) / (size - drawn)
        if 0 < fair < 1:
            expected = (3 / slack - 0.3 + confirmed) / (3 / slack + drawn)
            stake = min(max((expected - fair) / (1 - fair), 0.1), 0.95)
            log_capital += math.log1p(stake * (hit / fair - 1))
        if confirmed + hit >= needed or log_capital >= -math.log(alpha):
            return True
    return False
