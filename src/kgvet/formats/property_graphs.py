"""The node tables of Gremlin, Neo4j and KGX as facts, and what sets their edge tables apart."""

import re
from collections.abc import Sequence

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.annotations import DESCRIPTION, NAME, from_kgtk
from kgvet.formats.rows import cell
from kgvet.graph.fact import FACT
from kgvet.graph.terms import XSD

_EDGE_HEADING = r"(?i)~(from|to|label)|\w*:(start_id|end_id|type)(?:\((.*)\))?(?:\{.*\})?"
_NODE_ID = r"(?i)~id|\w*:id(?:\((.*)\))?(?:\{.*\})?"
_TYPES = ("~label", ":label", "category")
_TEXTS = dict.fromkeys(("name", "label", "title"), NAME)
_TEXTS |= dict.fromkeys(("description", "desc"), DESCRIPTION)
_DATATYPES = {
    **dict.fromkeys(("byte", "short", "int", "long"), "integer"),
    **dict.fromkeys(("float", "double"), "double"),
    **dict.fromkeys(("bool", "boolean"), "boolean"),
    "date": "date",
    "datetime": "dateTime",
}


def edge_headings(headings: Sequence[str]) -> Sequence[str]:
    """Where the ends are marked by `~` or `:`, the other columns are properties, whatever their
    names; those become empty."""
    marked = [re.fullmatch(_EDGE_HEADING, heading) for heading in headings]
    if sum(map(bool, marked)) < 3:
        return headings
    return [(found[1] or found[2]) if found else "" for found in marked]


def _id_prefix(heading: str) -> str:
    """In Neo4j, `:START_ID(Movie)` has its own space of ids, which may repeat those of another."""
    found = re.fullmatch(_EDGE_HEADING, heading) or re.fullmatch(_NODE_ID, heading)
    return f"{found.groups()[-1]}:" if found and found.groups()[-1] else ""


def edge_facts(facts: pl.DataFrame, headings: Sequence[str]) -> pl.DataFrame:
    """An edge table's terms as its tool means them, given the headings of their columns."""
    for place, heading in zip(FACT, headings, strict=False):
        if prefix := _id_prefix(heading):
            facts = facts.with_columns((prefix + pl.col(place)).alias(place))
    return from_kgtk(facts) if _is_kgtk(headings) else facts


def keeps_terms(headings: Sequence[str]) -> bool:
    """Whether `edge_facts` leaves the terms under these headings as they are."""
    return not (_is_kgtk(headings) or any(map(_id_prefix, headings)))


def _is_kgtk(headings: Sequence[str]) -> bool:
    return [heading.lower() for heading in headings[::2]] == ["node1", "node2"]


def are_directions(relations: pl.Series) -> bool:
    """Gephi heads an edge's direction "Type", which elsewhere heads its relation."""
    return relations.is_in(["Directed", "Undirected"]).all()


def node_id_column(headings: Sequence[str]) -> int | None:
    """None unless these head a table of nodes."""
    lower = [heading.lower() for heading in headings]
    if "" in edge_headings(headings) and "" not in headings:
        return None
    if {"id", "category"} <= set(lower) and not {"subject", "object"} & set(lower):
        return lower.index("id")
    ids = (at for at, heading in enumerate(headings) if re.fullmatch(_NODE_ID, heading))
    return None if "~from" in lower else next(ids, None)


def node_facts(rows: pl.DataFrame, headings: list[str], id_column: int, name: str) -> pl.DataFrame:
    """From rows of (line, cells). Values become literals, so that none is taken for a node's id."""
    surplus = pl.col("cells").list.slice(len(headings)).list.join("").str.contains(r"\S")
    if len(bad := rows.filter((cell(id_column) == "") | surplus)):
        raise KgvetError(
            f"{name}, line {bad['line'][0]}: expected an id and up to {len(headings)} cells."
        )
    subject, tables = _id_prefix(headings[id_column]) + cell(id_column), []
    for column, heading in enumerate(headings):
        key, _, kind = heading.partition(":")
        if column == id_column or not heading or kind.lower() == "ignore":
            continue
        is_type = heading.lower() in _TYPES
        values = cell(column).str.extract_all("[^;|]+" if is_type or "[]" in kind else "(?s).+")
        table = rows.select(subject=subject, object=values).explode("object").drop_nulls()
        relation = "type" if is_type else _TEXTS.get(key.lower(), key)
        value = pl.col("object") if is_type else _literal(pl.col("object"), kind)
        tables.append(table.select("subject", relation=pl.lit(relation), object=value))
    if not tables:
        raise KgvetError(f"{name} has only ids, and so no facts.")
    return pl.concat(tables)


def _literal(text: pl.Expr, kind: str) -> pl.Expr:
    escaped = text.str.replace_many(["\\", '"', "\n", "\r"], ["\\\\", '\\"', "\\n", "\\r"])
    datatype = _DATATYPES.get(re.split(r"\W", kind.lower())[0])
    return '"' + escaped + (f'"^^<{XSD}{datatype}>' if datatype else '"')
