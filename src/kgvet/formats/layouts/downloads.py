"""The results of a SPARQL query, as a query service offers them for download."""

import re

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.annotations import ALIAS, DESCRIPTION, NAME
from kgvet.formats.headers import FACT_FIELDS, find_columns
from kgvet.formats.layouts.layout import Column, Layout, Statement
from kgvet.graph.terms import IRI_START
from kgvet.settings import ReadSettings

_TEXTS = {"altlabel": ALIAS, "label": NAME, "name": NAME, "description": DESCRIPTION}
_COMPANION = rf"(?i)(.+?)[_. ]?({'|'.join(_TEXTS)})"
_LIKE_A_PROPERTY = r"/P[0-9]+$|(?:#|/ontology/|/property/|schema\.org/)[a-z]\w*$"
_RELATION = {
    "relation": (
        "predicate",
        "relation",
        "relationship",
        "property",
        "prop",
        "pred",
        "rel",
        "p",
        "r",
    )
}


def download(sample: pl.DataFrame, settings: ReadSettings) -> Layout | None:
    """The first column is the subject, and each other heading a relation; unless there are just
    three with a property in the middle. `itemLabel` has the names of `item`."""
    texts, companions = texts_beside(sample.columns)
    headings = [heading for heading in sample.columns if heading not in companions]
    if not (settings.layout == "wide" or _is_download(sample, list(companions))):
        return None
    if settings.layout != "wide" and len(headings) == 3 and _are_triples(sample, headings):
        edge = Statement(*map(Column, headings))
        return Layout(edge, texts=texts, companions=companions, is_plain=True)
    node = Column(headings[0])
    properties = (
        Statement(node, re.sub(r"^\?|(?<=.)Label$", "", each), _objects(each, companions))
        for each in headings[1:]
    )
    return Layout(None, node, tuple(properties), texts, companions, repeats_nodes=True)


def texts_beside(headings: list[str]) -> tuple[tuple[Statement, ...], dict[str, str]]:
    """The `texts` and `companions` of headings such as `itemLabel` and `subject_name`."""
    terms = {re.sub(r"(?i)[_. ]id$", "", heading).lower(): heading for heading in headings}
    texts, companions = [], {}
    for heading in headings:
        if (found := re.fullmatch(_COMPANION, heading)) and (term := terms.get(found[1].lower())):
            companions[heading] = term
            texts.append(
                Statement(Column(term), _TEXTS[found[2].lower()], Column(heading, "results"))
            )
    return tuple(texts), companions


def _is_download(sample: pl.DataFrame, companions: list[str]) -> bool:
    """Whether the headings are a query's variables, with labels among them or IRIs below them."""
    headings = sample.columns
    if find_columns(headings, FACT_FIELDS) or not all(re.fullmatch(r"\??\w+", h) for h in headings):
        return False
    if any(each.endswith("Label") for each in companions) or all(
        each.endswith("Label") for each in headings
    ):
        return True
    first = sample.to_series().drop_nulls()
    if len(headings) < 2 or first.is_empty() or first.dtype != pl.String:
        return False
    return first.str.strip_prefix("<").str.contains(IRI_START).all()


def _are_triples(sample: pl.DataFrame, headings: list[str]) -> bool:
    """Of three columns. Labels or a `?` show that other IRIs in the middle are values."""
    middle, last = (
        sample[h].drop_nulls().cast(pl.String).str.strip_chars("<>") for h in headings[1:]
    )

    def mostly(pattern: str, cells: pl.Series = middle) -> bool:
        return 2 * cells.str.contains(pattern).sum() > len(cells)

    if find_columns(headings[1:2], _RELATION) or mostly(_LIKE_A_PROPERTY):
        return True
    has_iris = mostly(IRI_START) or mostly(IRI_START, last)
    if sample.width > 3 or headings[0].startswith("?") or not has_iris:
        return False
    raise KgvetError(
        f"cannot tell whether the column {headings[1]} holds relations or values.\n"
        f"For relations give --columns {','.join(headings)}; for values, --layout wide."
    )


def _objects(heading: str, companions: dict[str, str]) -> Column:
    are_entities = heading in companions.values() or heading.endswith("Label")
    return Column(heading, "terms" if are_entities else "results")
