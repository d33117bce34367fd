"""Facts and patches as N-Triples and SPARQL Update."""

import re
from collections.abc import Callable
from urllib.parse import quote

import polars as pl
import pyoxigraph

from kgvet.errors import KgvetError
from kgvet.graph.fact import FACT
from kgvet.graph.terms import IRI_START, LITERAL, XSD
from kgvet.repair.patch import ADDS, summary
from kgvet.rules.rule import rule_id

DEFAULT_BASE = "urn:kgvet:"
WIKIDATA = "http://www.wikidata.org/entity/", "http://www.wikidata.org/prop/direct/"
_PLAIN_ID, _PLAIN_IRI = r"^[A-Za-z0-9_.~-]+$", r'^https?://[^\x00-\x20<>"{}|^`\\]*$'
_SAFE_IN_AN_IRI = "/:@!$&'()*+,;="


def n_triples(facts: pl.DataFrame, base: str | None) -> str:
    return _lines(_statements(facts, base))


def patch_n_triples(patch: pl.DataFrame, base: str | None) -> str:
    """N-Triples cannot remove, so removals are comments. The reverse patch has them as triples."""
    lines = patch.with_columns(line=_statements(patch, base) + _reasons(patch))
    marked = lines.select(pl.when(ADDS).then("line").otherwise("# remove " + pl.col("line")))
    return f"# {summary(patch)}\n{_lines(marked.to_series())}"


def patch_sparql(patch: pl.DataFrame, base: str | None) -> str:
    ends = pl.concat([patch["subject"], patch["object"]])
    if len(blank := ends.filter(ends.str.starts_with("_:"))):
        raise KgvetError(
            f"SPARQL Update cannot refer to the blank node {blank[0]}.\n"
            "Export the repaired graph, or N-Triples."
        )
    lines = patch.with_columns(line="  " + _statements(patch, base) + _reasons(patch))
    removed, added = (_lines(lines.filter(which)["line"]) for which in (~ADDS, ADDS))
    return f"# {summary(patch)}\nDELETE DATA {{\n{removed}}} ;\nINSERT DATA {{\n{added}}}\n"


def _lines(texts: pl.Series) -> str:
    return str((texts + "\n").str.join("").item())


def _reasons(patch: pl.DataFrame) -> pl.Series:
    """No user's text: a SPARQL engine may read an escape in a comment as the end of the line."""
    reasons = (
        f" # {basis}, probability {probability:.3f}" + (f", rule {rule_id(rule)}" if rule else "")
        for basis, probability, rule in patch.select("basis", "probability", "rule").iter_rows()
    )
    return pl.Series(reasons, dtype=pl.String)


def spelling(base: str | None) -> Callable[[str, str], str]:
    """A function from a place in a fact and a term to the term's RDF."""
    entities, relations = WIKIDATA if base == "wikidata" else [base or DEFAULT_BASE] * 2
    if not _is_iri(entities):
        raise KgvetError(f"base must be the start of an IRI, or wikidata; not {base!r}.")

    def spell(place: str, term: str) -> str:
        term = re.sub("^wdt?:", "", term) if base == "wikidata" else term
        # With a base, Category:Dog is a plain id. With none, it is the IRI that it spells.
        if re.match(IRI_START, term) or (not base and _is_iri(term)):
            return _iri(term)
        return _term(place, relations if place == "relation" else entities, term)

    return spell


def _iri(term: str) -> str:
    """One that was loaded though it is not valid goes out the same, as far as escapes allow."""
    if ">" in term:
        raise KgvetError(f"RDF cannot spell the IRI {term}.")
    return "<" + re.sub(r'[\x00-\x20<"{}|^`\\]', lambda odd: f"\\u{ord(odd[0]):04X}", term) + ">"


def _statements(facts: pl.DataFrame, base: str | None) -> pl.Series:
    """Most terms need no escapes, and are spelt a column at a time."""
    spell, columns = spelling(base), []
    for place in FACT:
        terms, start = pl.col(place), spell(place, "x").removesuffix("x>")
        texts = facts.select(
            pl.when(terms.str.contains(_PLAIN_ID))
            .then(start + terms + ">")
            .when(terms.str.contains(_PLAIN_IRI))
            .then("<" + terms + ">")
            .alias(place)
        ).to_series()
        if len(others := facts[place].filter(texts.is_null()).unique()):
            spelt = pl.Series([spell(place, term) for term in others], dtype=pl.String)
            texts = texts.fill_null(facts[place].replace(others, spelt))
        columns.append(texts)
    return pl.select(pl.concat_str(*columns, pl.lit("."), separator=" ")).to_series()


def _term(place: str, base: str, term: str) -> str:
    """A blank node or a literal stays as it is. Any other id is put after `base`."""
    if literal := re.fullmatch(LITERAL, term, re.DOTALL):
        if place != "object":
            raise KgvetError(f"RDF allows no literal as a {place}, and {term} is one.")
        return _literal(term, *literal.groups())
    if place != "relation" and re.fullmatch(r"_:\w(?:[\w.-]*[\w-])?", term, re.ASCII):
        return term
    escaped = (c if c.isalnum() and _is_iri(base + c) else quote(c, _SAFE_IN_AN_IRI) for c in term)
    return f"<{base}{quote(term, _SAFE_IN_AN_IRI) if term.isascii() else ''.join(escaped)}>"


def _literal(term: str, text: str, datatype: str | None) -> str:
    """The text is escaped anew by Oxigraph, so it cannot end its own quotes."""
    tag = term[len(text) + 2 :]
    if datatype is not None:
        tag = f"^^<{re.sub('^xsd:', XSD, datatype)}>"
    return f"{pyoxigraph.Literal(literal_value(text, tag))}{tag}"


def literal_value(text: str, tag: str = "") -> str:
    """What the text between a literal's quotes stands for."""
    line = f'<a:s> <a:p> "{text}"{tag} .'.replace("\n", r"\n").replace("\r", r"\r")
    try:
        (triple,) = pyoxigraph.parse(line, pyoxigraph.RdfFormat.N_TRIPLES)
    except SyntaxError as error:
        raise KgvetError(f'"{text}"{tag} is not an RDF literal: {error.msg}') from None
    return triple.object.value if isinstance(triple.object, pyoxigraph.Literal) else text


def _is_iri(text: str) -> bool:
    try:
        return ":" in text and pyoxigraph.NamedNode(text).value == text
    except ValueError:
        return False
