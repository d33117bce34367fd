"""A layout says which facts each row of a table states."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from kgvet.formats.annotations import KGTK_WORDS, kgtk_terms
from kgvet.graph.fact import FACT
from kgvet.graph.spellings import split_literal
from kgvet.graph.terms import IRI, LITERAL, XSD

TYPE = "type"
"""The relation between a node and each of its labels."""

Holds = Literal["terms", "quoted", "kgtk", "kgtk relations", "literals", "values", "results"]

_BY_LOOK = {
    "integer": r"^-?(?:0|[1-9][0-9]*)$",
    "double": r"^-?(?:0|[1-9][0-9]*)\.[0-9]+(?:[eE][+-]?[0-9]+)?$",
    "boolean": "^(?:true|false)$",
    "dateTime": r"^-?[0-9]{4,}-[0-9]{2}-[0-9]{2}T[0-9:.]+(?:Z|[+-][0-9:]+)?$",
}


@dataclass(frozen=True)
class Column:
    """How the cells under a heading become terms."""

    heading: str
    holds: Holds = "terms"
    """Literals have the `datatype`, or else their column's. Values are literals that are typed by
    their look. Results are values too, unless they are IRIs or are spelt as literals."""
    datatype: str | None = None
    prefix: str = ""
    """Goes in front of each id."""
    separators: str = ""
    """Each of these signs parts the items of a cell that is a list."""

    def items(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The `row` and `item` of each filled cell, or of each item of a list."""
        items = cells.select(item=pl.nth(cells.columns.index(self.heading))).with_row_index("row")
        if self.separators and items["item"].dtype == pl.String:
            item = rf"(?:\\.|[^{re.escape(self.separators)}])+"
            items = items.with_columns(pl.col("item").str.extract_all(item))
        if items["item"].dtype == pl.List:
            items = items.explode("item", empty_as_null=False)
        return items.drop_nulls()

    def terms(self, items: pl.Series) -> pl.Series:
        if self.holds == "quoted":
            return items.cast(pl.String).str.replace_all('"<SEP>"', ", ").str.strip_chars('"')
        if self.holds == "kgtk relations":
            return items.cast(pl.String).replace(KGTK_WORDS)
        if self.holds in ("terms", "kgtk"):
            terms = items.cast(pl.String)
            terms = kgtk_terms(terms) if self.holds == "kgtk" else terms
            return self.prefix + terms if self.prefix else terms
        spelt = literals(items, self.datatype, by_look=self.holds != "literals")
        if self.holds == "results" and items.dtype == pl.String:
            return items.zip_with(items.str.contains(f"{IRI}|{LITERAL}|^_:"), spelt)
        return spelt

    def item(self, term: str) -> str | None:
        """What a cell would hold for a term. None if this column cannot hold it."""
        if self.holds == "quoted":
            return f'"{term}"'
        if self.holds in ("terms", "kgtk", "kgtk relations"):
            item = term.removeprefix(self.prefix) if term.startswith(self.prefix) else None
        elif literal := split_literal(term):
            item = term if self.holds == "results" and literal[1][:1] == "@" else literal[0]
        else:
            item = term if self.holds == "results" else None
        return None if item and set(item) & set(self.separators) else item


@dataclass(frozen=True)
class Statement:
    """A fact that each row states, if it fills these columns."""

    subject: Column
    relation: Column | str
    object: Column

    @property
    def columns(self) -> dict[str, Column]:
        """By their place in the fact."""
        places = zip(FACT, (self.subject, self.relation, self.object), strict=True)
        return {place: each for place, each in places if isinstance(each, Column)}

    def facts(self, cells: pl.DataFrame) -> pl.DataFrame:
        """With the `row` of each, and the `item` that gave its object."""
        items = self.object.items(cells)

        def terms(column: Column) -> pl.Series:
            return column.terms(cells[column.heading].gather(items["row"]))

        named = self.relation
        return items.with_columns(
            subject=terms(self.subject),
            relation=pl.lit(named) if isinstance(named, str) else terms(named),
            object=self.object.terms(items["item"]),
        ).drop_nulls()


@dataclass(frozen=True)
class Layout:
    """A row is an `edge`, or is about a `node`."""

    edge: Statement | None = None
    node: Column | None = None
    """The column of the nodes' ids."""
    properties: tuple[Statement, ...] = ()
    """What a node's row states."""
    texts: tuple[Statement, ...] = ()
    """The names and descriptions that a row gives in passing, and that other rows repeat."""
    companions: Mapping[str, str] = field(default_factory=dict)
    """The headings that only describe a term, each with the heading of that term."""
    constants: Mapping[str, str] = field(default_factory=dict)
    """The cells that are the same in every edge."""
    negation: tuple[str, tuple[str, ...]] | None = None
    """A heading, and the cells under it, in lower case, which say that an edge is false."""
    key: str | None = None
    """The property that holds a node's id in a store. Empty if the id is the store's own."""
    repeats_nodes: bool = False
    """Whether a node has a further row for each further value."""
    is_plain: bool = False
    """Whether it is a table of triples, and no tool's."""

    @property
    def statements(self) -> list[Statement]:
        return [*filter(None, [self.edge]), *self.properties, *self.texts]

    @property
    def term_headings(self) -> list[str]:
        """The headings of the columns whose cells may be ids or IRIs."""
        columns = (column for each in self.statements for column in each.columns.values())
        return list({c.heading: 0 for c in columns if c.holds not in ("literals", "values")})

    def unused(self, headings: Iterable[str]) -> list[str]:
        used = {column.heading for each in self.statements for column in each.columns.values()}
        used |= {*self.constants, *(self.negation or ())[:1]}
        return [heading for heading in headings if heading not in used]

    def are_edges(self, cells: pl.DataFrame) -> pl.Series:
        if not self.edge:
            return pl.repeat(False, len(cells), eager=True)
        filled = (cells[column.heading].is_not_null() for column in self.edge.columns.values())
        return pl.select(pl.all_horizontal(filled)).to_series()

    def are_negated(self, cells: pl.DataFrame) -> pl.Series:
        if not self.negation:
            return pl.repeat(False, len(cells), eager=True)
        said = cells[self.negation[0]].cast(pl.String).str.to_lowercase()
        return said.is_in(self.negation[1]).fill_null(False)

    def are_nodes(self, cells: pl.DataFrame) -> pl.Series:
        if not self.node:
            return pl.repeat(False, len(cells), eager=True)
        has_id = cells[self.node.heading].is_not_null()
        return has_id & cells[self.edge.subject.heading].is_null() if self.edge else has_id

    def are_incomplete(self, cells: pl.DataFrame) -> pl.Series:
        return ~(self.are_edges(cells) | self.are_nodes(cells))

    @property
    def needs(self) -> str:
        """What a row must have, in words."""
        edge = ", ".join(self.edge.columns) if self.edge else ""
        return " or ".join(filter(None, [edge, self.node.heading if self.node else ""]))


@dataclass(frozen=True, eq=False)
class Table:
    """Some rows of a table. None of them is incomplete."""

    cells: pl.DataFrame
    """With null for an empty cell."""
    places: pl.Series
    """The number by which its file's reader finds each row again, such as its line."""
    layout: Layout
    section: str = ""
    """Which of its file's tables it belongs to."""


@dataclass(eq=False)
class Edits:
    """What a patch does to the tables of one file. Rows go by their `places`."""

    dropped: set[int] = field(default_factory=set)
    changed: dict[int, dict[str, object]] = field(default_factory=dict)
    """The new cells of a row, by their headings."""
    added: dict[str, list[dict[str, object]]] = field(default_factory=dict)
    """The new rows of each `section`."""
    headings: dict[str, list[str]] = field(default_factory=dict)
    """The column headings of each `section`."""


def literals(values: pl.Series, datatype: str | None = None, *, by_look: bool = False) -> pl.Series:
    """As N-Triples spells them. With no `datatype`, they have that of their column."""
    kind, text = values.dtype, pl.first().cast(pl.String)
    if kind.is_numeric():
        datatype = datatype or ("integer" if kind.is_integer() else "double")
    elif kind == pl.Datetime:
        datatype, text = "dateTime", pl.first().dt.to_string("iso:strict")
    elif kind in (pl.Boolean, pl.Date):
        datatype = "date" if kind == pl.Date else "boolean"
    suffix = pl.lit(f"^^<{XSD}{datatype}>" if datatype else "")
    for name, look in _BY_LOOK.items() if by_look and not datatype else ():
        suffix = pl.when(text.str.contains(look)).then(pl.lit(f"^^<{XSD}{name}>")).otherwise(suffix)
    escaped = text.str.replace_many(["\\", '"', "\n", "\r"], ["\\\\", '\\"', "\\n", "\\r"])
    return values.to_frame().select('"' + escaped + '"' + suffix).to_series()


def bound_terms(fields: pl.DataFrame, brackets: str = "") -> pl.Series:
    """From the `type`, `value`, `xml:lang` and `datatype` that SPARQL's JSON results give terms."""
    schema = dict.fromkeys(("type", "value", "xml:lang", "datatype"), pl.String)
    fields = fields.match_to_schema(schema, missing_columns="insert", extra_columns="ignore")
    kind, value, datatype = pl.col("type"), pl.col("value"), pl.col("datatype")
    typed = "^^<" + datatype.replace(f"{XSD}string", None) + ">"
    literal = pl.lit(literals(fields["value"])) + pl.coalesce(
        "@" + pl.col("xml:lang"), typed, pl.lit("")
    )
    term = (
        pl.when(kind == "uri")
        .then(brackets[:1] + value + brackets[1:])
        .when(kind == "bnode")
        .then("_:" + value.str.replace_all(r"[^\w-]", ""))
        .when(kind.str.ends_with("literal"))
        .then(literal)
    )
    return fields.select(term).to_series()


def heading_among(headings: Iterable[str], *patterns: str) -> str | None:
    """The heading that matches the earliest of the patterns, in any letter case."""
    headings = list(headings)
    found = (h for pattern in patterns for h in headings if re.fullmatch(pattern, h, re.IGNORECASE))
    return next(found, None)
