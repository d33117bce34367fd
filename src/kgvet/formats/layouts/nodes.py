"""Tables of nodes: each row gives a node's types, its name and its values."""

import re
from collections.abc import Sequence

import polars as pl

from kgvet.formats.annotations import CHOSEN_NAME, DESCRIPTION, NAME
from kgvet.formats.headers import FACT_FIELDS, ends_only
from kgvet.formats.layouts.layout import TYPE, Column, Holds, Layout, Statement, heading_among
from kgvet.graph.terms import IRI
from kgvet.settings import ReadSettings

_LABELS = ("~label", ".*:label", "_?labels", "labelV")
_KINDS = ("category", "(?:entity|node)?_?type", "kind", "class")
_TEXTS = dict.fromkeys(("name", "label", "title"), NAME)
_TEXTS |= dict.fromkeys(("description", "desc"), DESCRIPTION)
_DATATYPES = {
    **dict.fromkeys(("byte", "short", "int", "long"), "integer"),
    **dict.fromkeys(("float", "double"), "double"),
    **dict.fromkeys(("bool", "boolean"), "boolean"),
    "date": "date",
    "datetime": "dateTime",
}
_OF_A_FACT = "relation|predicate|property|relationship|attribute|value|object"
_MOST_ROWS, _LONGEST_NAME = 0.8, 60


def node_table(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    """An id beside a name or a type, as in Hetionet, KGX and Gephi."""
    headings = sample.columns
    id_ = heading_among(headings, r"(?:data\.)?(?:node[_ ]?)?id", "identifier")
    if settings.layout == "nodes":
        id_ = id_ or headings[0]
    elif not id_ or ends_only(headings, FACT_FIELDS):
        return None
    elif len(headings) == 3 and headings[1] == "type" and headings[2].lower() not in _TEXTS:
        return None  # It may be a fact.
    elif not heading_among(headings, "category"):
        keys = [property_of(heading)[0] for heading in headings]
        if heading_among(keys, _OF_A_FACT) or not heading_among(keys, *_TEXTS, *_KINDS, *_LABELS):
            return None
    is_kgx = bool(heading_among(headings, "category"))
    untyped = not is_kgx and set(sample.dtypes) == {pl.String}
    others = [heading for heading in headings if heading != id_]
    properties = node_properties(sample, node := Column(id_), others, settings, by_look=untyped)
    return Layout(node=node, properties=properties, key=property_of(id_)[0])


def property_of(heading: str) -> tuple[str, str]:
    """The name of a property, and the type that its heading declares, in lower case."""
    key, _, declared = re.sub(r"^(?:properties|data)\.", "", heading).partition(":")
    return key, declared.lower()


def datatype_of(declared: str) -> str | None:
    """XML Schema's name for a type that a heading declares. None for a text."""
    return _DATATYPES.get(re.split(r"\W", declared)[0])


def node_properties(
    sample: pl.DataFrame,
    node: Column,
    headings: Sequence[str],
    settings: ReadSettings,
    *,
    by_look: bool = False,
) -> tuple[Statement, ...]:
    """What these columns say of a node. Values become literals, so that none is taken for an id."""
    labels = heading_among(headings, *_LABELS, *(rf"(?:data\.)?{kind}" for kind in _KINDS))
    statements, keys = [], {}
    for heading in headings:
        key, declared = property_of(heading)
        if heading == labels or heading.lower() in (":label", "category"):
            is_text = sample[heading].dtype == pl.String
            signs = ":" if is_text and sample[heading].str.starts_with(":").any() else ";|"
            statements.append(Statement(node, TYPE, Column(heading, separators=signs)))
        elif key and declared != "ignore":
            keys[heading] = key
            holds: Holds = "values" if by_look and key.lower() not in _TEXTS else "literals"
            values = Column(heading, holds, datatype_of(declared), "", ";|" * ("[]" in declared))
            statements.append(Statement(node, _TEXTS.get(key.lower(), key), values))

    wanted = (settings.name_column or "").lower()
    if chosen := [each for each, key in keys.items() if wanted in (each.lower(), key.lower())]:
        statements.append(Statement(node, CHOSEN_NAME, Column(chosen[0], "literals")))
    elif all(each.relation != NAME for each in statements):
        nodes = sample.filter(sample[node.heading].is_not_null())
        if likeliest := _likeliest_name(nodes, keys):
            statements.append(Statement(node, NAME, Column(likeliest, "literals")))
    return tuple(statements)


def _likeliest_name(nodes: pl.DataFrame, keys: dict[str, str]) -> str | None:
    """Picks a column of short texts that most nodes have and few share: one headed "...name", or
    else the one that is most like words."""
    ranks = {}
    for heading, key in keys.items():
        if nodes[heading].dtype != pl.String:
            continue
        texts = nodes[heading].drop_nulls()
        texts = texts.filter((texts.str.len_chars() <= _LONGEST_NAME) & ~texts.str.contains(IRI))
        texts = texts.filter(texts.str.count_matches(r"\pL") > texts.str.count_matches(r"\d"))
        is_called_so = key.lower().endswith(("name", "title"))
        if len(texts) and (is_called_so or texts.n_unique() >= _MOST_ROWS * len(nodes)):
            wordy = texts.str.contains(r"[\p{Ll}\p{Lo}]{2}").sum()
            ranks[heading] = is_called_so and len(texts) >= len(nodes) / 2, wordy
    return max(ranks, key=ranks.__getitem__, default=None)
