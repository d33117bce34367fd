"""A patch as Cypher: one statement on each line, each of which may be run twice."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.annotations import CHOSEN_NAME, NAME
from kgvet.formats.layouts.layout import TYPE, literals
from kgvet.formats.layouts.nodes import datatype_of, property_of
from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT
from kgvet.graph.provenance import OTHER
from kgvet.graph.spellings import split_literal
from kgvet.graph.terms import NUMBER, XSD
from kgvet.repair.conflicts import ADDS
from kgvet.repair.patch import reversed_patch

_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"}
_UNIQUE_FIRST = ("id", "uuid", "uri")
_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class PropertyGraph:
    """The store as the graph's files show it."""

    dump: Dump
    rows: pl.LazyFrame | None
    details: Mapping[str, Any]
    key: str | None
    """The property by which the user wants nodes found, perhaps with `:int`."""

    def spelt_patch(self, patch: pl.DataFrame, reverse: bool) -> pl.DataFrame:
        """With each row's statements as `text`, or the `reason` why it has none.

        The reverse leaves out what the patch sets aside, and gives edges their properties back.
        """
        forward = self._spelt(patch)
        made = forward.filter(pl.col("reason").is_null()).drop("text", "reason")
        backward = self._spelt(reversed_patch(made))
        lasting = backward.drop_nulls("reason").select(
            *FACT, reason="It could not be undone. " + pl.col("reason")
        )
        forward = forward.update(lasting, on=FACT)
        if not reverse:
            return forward
        undone = backward.filter(pl.col("reason").is_null())
        return pl.concat([undone, reversed_patch(forward.drop_nulls("reason"))])

    def _spelt(self, patch: pl.DataFrame) -> pl.DataFrame:
        """The removals come first, to make room for new values."""
        speller = _Speller(self, patch := patch.sort(ADDS, maintain_order=True))
        rows: list[tuple[str | None, str | None]] = []
        for subject, relation, object_, action in patch.select(*FACT, "action").rows():
            try:
                rows.append((speller.statements(subject, relation, object_, action == "add"), None))
            except KgvetError as error:
                rows.append((None, str(error)))
        return patch.with_columns(pl.DataFrame(rows, {"text": str, "reason": str}, orient="row"))

    @property
    def keys(self) -> dict[str, str | None]:
        return dict(self.details.get("keys", {}))

    @property
    def has_own_ids(self) -> bool:
        """Whether the ids are the store's own, as APOC's are, and no property."""
        return "" in self.keys.values()

    def facts_of(self, relation: str) -> pl.DataFrame:
        """A property that gave the names counts as the relation that it was."""
        graph, names = self.dump.graph, self.details.get("name_columns", {})
        if (number := graph.relations.numbers([relation])[0]) >= 0:
            return graph.decode(graph.facts_of(number))
        texts = self.dump.texts.filter(relation=CHOSEN_NAME if names.get(relation) else NAME)
        return (texts if relation in names else texts.clear()).unique().collect()

    def key_property(self, key: str, label: str) -> str:
        """Where names came from several properties, such as title, each label has its own."""
        if len(names := self.details.get("name_columns", {})) < 2 or names.get(key, True):
            return key
        if len(own := self.details.get("name_keys", {}).get(label, [])) != 1:
            raise KgvetError(f"It is not known which of {', '.join(names)} has this node's name.")
        return str(own[0])

    @cached_property
    def chosen_key(self) -> str | None:
        """Where the ids are the store's own, it is a property that tells all nodes apart."""
        if self.key or not self.has_own_ids:
            return self.key
        nodes = self.facts_of(TYPE)["subject"].n_unique()
        relations = self.dump.graph.relations.table["term"].to_list()
        for name in dict.fromkeys(
            [*_UNIQUE_FIRST, *self.details.get("name_columns", ()), *relations]
        ):
            values = (facts := self.facts_of(name))["object"]
            if (
                len(facts)
                and len(facts) == values.n_unique() >= nodes
                and values.str.starts_with('"').all()
            ):
                return str(name)
        for name in self.details.get("name_columns", ()):
            if len(self.facts_of(name)) >= _NEARLY_ALL * nodes:
                return str(name)
        raise KgvetError(
            "the ids of this export are the store's own, which it may give to other nodes later, "
            "and no property tells all nodes apart.\nName one that finds a node, as in --key name."
        )


class _Speller:
    def __init__(self, store: PropertyGraph, patch: pl.DataFrame) -> None:
        self._store, self._patch = store, patch
        self._has_nodes = any(key is not None for key in store.keys.values())
        ends = pl.concat([patch["subject"], patch["object"]]).unique()
        types = store.facts_of(TYPE).filter(~pl.col("object").str.starts_with('"'), self._has_nodes)
        self._labels = _objects_by_subject(types.join(patch, FACT, "anti").sort("object"), ends)
        self._nodes = set(ends.filter(store.dump.has_entities(ends)))
        key = (store.chosen_key or "").removesuffix(":int")
        values = store.facts_of(key).filter(pl.col("object").str.starts_with('"'))
        self._by_property = (store.has_own_ids and len(types) > 0) or not values.is_empty()
        self._key_values = _objects_by_subject(values.join(patch, FACT, "anti"), ends)
        by_label = values.join(types.select("subject", label="object"), "subject")
        pairs = pl.concat([by_label, values.with_columns(label=pl.lit(""))]).select(
            "label", "object"
        )
        self._shared = set(pairs.filter(pairs.is_duplicated()).rows())
        """The values of the key that several nodes have: with one label, or with any."""

    def statements(self, subject: str, relation: str, object_: str, adds: bool) -> str:
        match = f"MATCH {self._node('a', subject)}"
        if split_literal(object_):
            return f"{match} {self._setting(subject, relation, object_, adds)};"
        if relation == TYPE and self._has_nodes:
            return f"{match} {'SET' if adds else 'REMOVE'} a:{_name(object_)};"
        end, edge = self._node("b", object_), _name(relation)
        if not adds:
            return f"{match}-[r:{edge}]->{end} DELETE r;"
        properties = self._edge_properties.get((subject, relation, object_), [""])
        lines = []
        for each, count in Counter(properties).items():
            lines.append(f"{match}, {end} MERGE (a)-[:{edge}{each}]->(b);")
            lines += (
                f"{match}-[r:{edge}{each}]->{end} WITH a, b, count(r) AS n WHERE n < {twins} "
                f"CREATE (a)-[:{edge}{each}]->(b);"
                for twins in range(2, count + 1)
            )
        return "\n".join(lines)

    def _node(self, variable: str, term: str) -> str:
        if term not in self._nodes or split_literal(term):
            raise KgvetError(f"The graph has no node {term}.")
        keys = self._store.keys
        prefix = max((each for each in keys if term.startswith(each)), key=len, default="")
        key = self._store.chosen_key or keys.get(prefix) or "id"
        label = self._labels.get(term, [""])[0]
        values = self._key_values.get(term, [])
        if not self._by_property:
            id_ = term.removeprefix(prefix)
            if not label and any(
                self._store.dump.has_entities(
                    pl.Series([each + id_ for each in keys if each != prefix], dtype=pl.String)
                )
            ):
                raise KgvetError(f"No label that the patch leaves tells {term} from another node.")
            if key.endswith(":int") and not re.fullmatch("-?[0-9]+", id_):
                raise KgvetError(f"The id {id_} is no whole number.")
            value = str(int(id_)) if key.endswith(":int") else _text(id_)
        elif len(values) == 1 and (label, values[0]) not in self._shared:
            value = _value(values[0])
        else:
            raise KgvetError(
                f"The node {term} has no {key}, or shares it, or the patch changes it."
            )
        key = self._store.key_property(key.removesuffix(":int"), label)
        label = label and f":{_name(label)}"
        return f"({variable}{label} {{{_name(key)}: {value}}})"

    def _setting(self, subject: str, relation: str, object_: str, adds: bool) -> str:
        """No value is overwritten, since the reverse could not bring it back."""
        if relation in self._store.details.get("lists", ()):
            raise KgvetError(f"The property {relation} is a list.")
        if re.match(r"\w+://", relation) and self._has_nodes:
            raise KgvetError("A name or a description does not say which property it came from.")
        place, value = f"a.{_name(relation)}", _value(object_)
        if not adds:
            return f"WHERE {place} = {value} SET {place} = NULL"
        if (subject, relation) in self._crowded:
            raise KgvetError(f"The node {subject} would have two values of {relation}.")
        return f"WHERE {place} IS NULL SET {place} = {value}"

    @cached_property
    def _crowded(self) -> set[Sequence[str]]:
        """The slots that have several values after the patch."""
        added = self._patch.filter(ADDS, pl.col("object").str.starts_with('"')).select(FACT)
        known = [self._store.facts_of(relation) for relation in added["relation"].unique()]
        values = pl.concat([added, *known]).filter(pl.col("object").str.starts_with('"'))
        after = values.unique().join(self._patch.filter(~ADDS), FACT, "anti")
        slots = after.select("subject", "relation").join(added, ["subject", "relation"], "semi")
        return set(slots.filter(slots.is_duplicated()).rows())

    @cached_property
    def _edge_properties(self) -> dict[Sequence[str], list[str]]:
        """For each edge that is put back, the properties of each of its rows."""
        if (rows := self._store.rows) is None:
            return {}
        rows_back = rows.join(self._patch.lazy().filter(ADDS), FACT, "semi").collect()
        companions, is_apoc = self._store.details.get("companions", ()), self._store.has_own_ids
        of_the_store = r"[~_]\w+|id" if is_apoc else r"~\w+"
        columns = {}
        for column in (each for each in rows_back if each.name.startswith(OTHER)):
            key, declared = property_of(heading := column.name.removeprefix(OTHER))
            if (
                key
                and declared != "ignore"
                and not (heading in companions or re.fullmatch(of_the_store, heading))
            ):
                is_untyped = is_apoc and key == heading  # APOC's CSV has texts alone.
                is_list = is_untyped or key in self._store.details.get("lists", ())
                columns[key] = list(_cells(column, declared, by_look=is_untyped, is_list=is_list))
        found: dict[Sequence[str], list[str]] = {}
        for at, fact in enumerate(rows_back.select(FACT).rows()):
            cells = [f"{_name(key)}: {values[at]}" for key, values in columns.items() if values[at]]
            found.setdefault(fact, []).append(f" {{{', '.join(cells)}}}" * bool(cells))
        # A row with fewer properties would match the edge of one with more, and so comes first.
        return {fact: sorted(each, key=len) for fact, each in found.items()}


def _cells(column: pl.Series, declared: str, *, by_look: bool, is_list: bool) -> Iterator[str]:
    """An edge's property in Cypher, for each row; empty where it has none."""
    datatype = datatype_of(declared)
    for cell, literal in zip(column, literals(column, datatype, by_look=by_look), strict=True):
        items = None
        if cell and "[]" in declared:
            items = literals(pl.Series(cell.split(";")), datatype)
        elif is_list and str(cell).startswith("["):
            with suppress(ValueError, TypeError, pl.exceptions.PolarsError):
                items = literals(pl.Series(json.loads(cell)))
        if items is not None:
            yield f"[{', '.join(map(_value, items.drop_nulls()))}]"
        else:
            yield _value(literal) if literal else ""


def _objects_by_subject(facts: pl.DataFrame, subjects: pl.Series) -> dict[str, list[str]]:
    own = facts.filter(pl.col("subject").is_in(subjects.implode()))
    return dict(own.group_by("subject").agg("object").iter_rows())


def _name(name: str) -> str:
    """Engines differ in how they read a backtick or a backslash between backticks."""
    if re.search(r"[`\\\x00-\x1f\x7f]", name):
        raise KgvetError(f"Cypher has no safe spelling of the name {name!r}.")
    return f"`{name}`"


def _text(text: str) -> str:
    if "\0" in text:
        raise KgvetError("Cypher has no safe spelling of a NUL character.")
    return "'" + text.translate(str.maketrans(_ESCAPES)) + "'"


def _value(literal: str) -> str:
    text, tag = split_literal(literal) or (literal, "")
    datatype = tag.removeprefix(f"^^<{XSD}").removesuffix(">")
    if datatype in ("integer", "double", "decimal", "float") and re.fullmatch(NUMBER, text):
        return text.removeprefix("+").replace("e+", "e").replace("E+", "e")
    if datatype == "boolean" and text.lower() in ("true", "false"):
        return text.lower()
    function = {"date": "date", "dateTime": "datetime"}.get(datatype)
    return f"{function}({_text(text)})" if function else _text(text)
