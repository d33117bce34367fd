"""Tells a graph's names and descriptions from its facts about the world."""

import polars as pl

from kgvet.graph.names import Names
from kgvet.graph.spellings import expanded
from kgvet.graph.terms import IRI, LITERAL, literal_text

NAME, ALIAS, DESCRIPTION = map(expanded, ("rdfs:label", "skos:altLabel", "schema:description"))
CHOSEN_NAME = expanded("skos:prefLabel")
KGTK_WORDS = {"label": NAME, "alias": ALIAS, "description": DESCRIPTION}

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
KGTK_TEXT = r"^'(.*)'(@[A-Za-z-]+)$"


def split_texts(facts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The facts about the world, and the statements that give a term a text."""
    properties = [s for names in _PROPERTIES.values() for name in names for s in _spellings(name)]
    if (is_text := facts["relation"].is_in(properties)).any():
        is_text &= ~facts["object"].str.contains(f"{IRI}|^_:")
    return facts.filter(~is_text), facts.filter(is_text)


def names_in(statements: pl.DataFrame, language: str, names: Names) -> Names:
    """`names`, with the names and descriptions that these statements give in their place."""
    for column in ("name", "description"):
        found = _texts_of(statements, column, language)
        names = names.updated(column, found) if len(found) else names
    return names


def _texts_of(statements: pl.DataFrame, column: str, language: str) -> pl.DataFrame:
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
    # Wikidata gives a property's texts to its entity, and states claims with another IRI.
    direct = table.filter(pl.col("term").str.starts_with(expanded("wd:P")))
    direct = direct.with_columns(pl.col("term").str.replace("/entity/", "/prop/direct/"))
    return pl.concat([table, direct]).filter(pl.col(column) != "")


def kgtk_terms(terms: pl.Series) -> pl.Series:
    """KGTK has its own quotes for a tagged text."""
    captures = pl.first().str.extract_groups(KGTK_TEXT).struct
    text = (
        captures[0].str.replace_all(r"\\+(['\"|])", "$1").str.replace_all('"', '\\"', literal=True)
    )
    spelt = '"' + text + '"' + captures[1]
    term = pl.when(spelt.str.contains(LITERAL)).then(spelt).otherwise(pl.first())
    return terms.to_frame().select(term).to_series()


def _spellings(name: str) -> list[str]:
    iri = expanded(name)
    return [name, iri, iri.replace("http://schema.org", "https://schema.org")]
