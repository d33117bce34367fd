"""Tells a graph's names and descriptions from its facts about the world."""

import polars as pl

from kgvet.graph.terms import IRI, LITERAL, literal_text

_PREFIXES = {
    "rdfs": ["http://www.w3.org/2000/01/rdf-schema#"],
    "skos": ["http://www.w3.org/2004/02/skos/core#"],
    "schema": ["http://schema.org/", "https://schema.org/"],
    "foaf": ["http://xmlns.com/foaf/0.1/"],
    "dcterms": ["http://purl.org/dc/terms/"],
    "dc": ["http://purl.org/dc/elements/1.1/"],
    "dbo": ["http://dbpedia.org/ontology/"],
}
NAME = _PREFIXES["rdfs"][0] + "label"
ALIAS = _PREFIXES["skos"][0] + "altLabel"
DESCRIPTION = _PREFIXES["schema"][0] + "description"

# The better ones first.
_PROPERTIES = {
    "name": (
        *("skos:prefLabel", "rdfs:label", "schema:name", "foaf:name", "dcterms:title", "dc:title"),
        *("skos:altLabel", "schema:alternateName", "skos:hiddenLabel"),
    ),
    "description": (
        *("schema:description", "skos:definition", "rdfs:comment"),
        *("dcterms:description", "dc:description", "dbo:abstract"),
    ),
}
_KGTK_TEXT = r"^'(.*)'(@[A-Za-z-]+)$"


def split_texts(facts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The facts about the world, and the statements that give a term a text."""
    properties = [s for names in _PROPERTIES.values() for name in names for s in _spellings(name)]
    if (is_text := facts["relation"].is_in(properties)).any():
        is_text &= ~facts["object"].str.contains(f"{IRI}|^_:")
    return facts.filter(~is_text), facts.filter(is_text)


def texts_of(statements: pl.DataFrame, column: str, language: str) -> pl.DataFrame:
    """A table of term and `column`, which is "name" or "description".

    A term's texts come in the order of preference: in `language`, in a variety of it, in no
    language, and in any other.
    """
    ranks = {s: rank for rank, name in enumerate(_PROPERTIES[column]) for s in _spellings(name)}
    tag = pl.col("object").str.extract('"@([A-Za-z0-9-]+)$').fill_null("mul").str.to_lowercase()
    akin = tag.str.split("-").list.first() == language.lower().split("-")[0]
    rank = pl.col("relation").replace_strict(ranks, default=None, return_dtype=pl.Int32)
    own = statements.filter(rank.is_not_null())
    own = own.sort(tag != language.lower(), ~akin, tag != "mul", rank, "object")
    table = own.select(term="subject").with_columns(literal_text(own["object"]).alias(column))
    return table.filter(pl.col(column) != "")


def from_kgtk(facts: pl.DataFrame) -> pl.DataFrame:
    """KGTK has its own words for these properties, and its own quotes for a tagged text."""
    words = {"label": NAME, "alias": ALIAS, "description": DESCRIPTION}
    parts = pl.col("object").str.extract_groups(_KGTK_TEXT).struct
    text = parts[0].str.replace_all(r"\\+(['\"|])", "$1").str.replace_all('"', '\\"', literal=True)
    spelt = '"' + text + '"' + parts[1]
    object_ = pl.when(spelt.str.contains(LITERAL)).then(spelt).otherwise("object")
    return facts.with_columns(pl.col("relation").replace(words), object=object_)


def _spellings(name: str) -> list[str]:
    prefix, local = name.split(":")
    return [name, *(start + local for start in _PREFIXES[prefix])]
