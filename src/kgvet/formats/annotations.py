"""Tells a graph's names and descriptions from its facts about the world."""

import polars as pl

from kgvet.graph.terms import LITERAL, literal_text

_PREFIXES = {
    "rdfs": ["http://www.w3.org/2000/01/rdf-schema#"],
    "skos": ["http://www.w3.org/2004/02/skos/core#"],
    "schema": ["http://schema.org/", "https://schema.org/"],
    "foaf": ["http://xmlns.com/foaf/0.1/"],
    "dcterms": ["http://purl.org/dc/terms/"],
    "dc": ["http://purl.org/dc/elements/1.1/"],
    "dbo": ["http://dbpedia.org/ontology/"],
}
NAME, DESCRIPTION, ALIAS = "rdfs:label", "schema:description", "skos:altLabel"

# The better ones first.
_PROPERTIES = {
    "name": (
        *("skos:prefLabel", NAME, "schema:name", "foaf:name", "dcterms:title", "dc:title"),
        *(ALIAS, "schema:alternateName", "skos:hiddenLabel"),
    ),
    "description": (
        *(DESCRIPTION, "skos:definition", "rdfs:comment", "dcterms:description", "dc:description"),
        "dbo:abstract",
    ),
}
_KGTK_TEXT = r"^'(.*)'(@[A-Za-z-]+)$"


def split_texts(facts: pl.DataFrame, language: str) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    """The facts about the world; and tables of (term, name) and (term, description).

    A term's texts come in the order of preference: in `language`, in a variety of it, in no
    language, and in any other.
    """
    texts, wanted = {}, language.lower()
    tag = pl.col("object").str.extract('"@([A-Za-z0-9-]+)$').fill_null("mul").str.to_lowercase()
    akin = tag.str.split("-").list.first() == wanted.split("-")[0]
    for column, properties in _PROPERTIES.items():
        ranks = {
            spelling: rank for rank, name in enumerate(properties) for spelling in _spellings(name)
        }
        is_text = facts["relation"].is_in(list(ranks))
        own, facts = facts.filter(is_text), facts.filter(~is_text)
        rank = pl.col("relation").replace_strict(ranks, return_dtype=pl.Int32)
        own = own.sort(tag != wanted, ~akin, tag != "mul", rank, "object")
        table = own.select(term="subject").with_columns(literal_text(own["object"]).alias(column))
        texts[column] = table.filter(pl.col(column) != "")
    return facts, texts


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
