"""The several spellings that one RDF term can have: prefixed or in full, with escapes or not."""

import re
from collections.abc import Mapping
from contextlib import suppress

import pyoxigraph

from kgvet.errors import KgvetError
from kgvet.graph.terms import LITERAL, XSD

PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "sh": "http://www.w3.org/ns/shacl#",
    "xsd": XSD,
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "schema": "http://schema.org/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dbo": "http://dbpedia.org/ontology/",
    "dbr": "http://dbpedia.org/resource/",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
}
"""The prefixes that need no declaration."""

PREFIXED = r"^([A-Za-z][\w.-]*|):([^\s/]\S*)$"
BRACKETED = r"^<([^<>]+)>$"
WIKIDATA_ID = r"[QPLM][1-9][0-9]*|L[1-9][0-9]*-[FS][1-9][0-9]*"
_WIKIDATA_TERM = rf"(?:wdt?:|https?://www\.wikidata\.org/(?:entity|prop/direct)/)?({WIKIDATA_ID})"


def wikidata_id(term: str) -> str | None:
    """`Q42`, from that, from `wd:Q42` or from its IRI."""
    found = re.fullmatch(_WIKIDATA_TERM, term)
    return found[1] if found else None


def expanded(term: str, prefixes: Mapping[str, str] = PREFIXES) -> str:
    """The IRI that a prefixed name stands for. Any other term stays as it is."""
    found = re.match(PREFIXED, term)
    return prefixes[found[1]] + found[2] if found and found[1] in prefixes else term


def equivalents(term: str, prefixes: Mapping[str, str] = PREFIXES) -> list[str]:
    """The spellings under which a graph may hold a term, starting with the one given."""
    if re.fullmatch(LITERAL, term, re.DOTALL):
        return [term, *_literal_spellings(term)]
    iri = expanded(bare := re.sub(BRACKETED, r"\1", term), prefixes)
    prefixed = (
        f"{prefix}:{iri.removeprefix(start)}"
        for prefix, start in prefixes.items()
        if iri.startswith(start)
    )
    return [term, bare, iri, *prefixed]


def split_literal(term: str) -> tuple[str, str] | None:
    """What a literal's text stands for, and its `@tag`, its `^^<datatype>` or nothing."""
    if not (literal := re.fullmatch(LITERAL, term, re.DOTALL)):
        return None
    text, datatype = literal.groups()
    tag = term[len(text) + 2 :] if datatype is None else f"^^<{expanded(datatype)}>"
    line = f'<a:s> <a:p> "{text}"{tag} .'.replace("\n", r"\n").replace("\r", r"\r")
    try:
        (triple,) = pyoxigraph.parse(line, pyoxigraph.RdfFormat.N_TRIPLES)
    except SyntaxError as error:
        raise KgvetError(f"{term} is not an RDF literal: {error.msg}") from None
    return triple.object.value if isinstance(triple.object, pyoxigraph.Literal) else text, tag


def quoted(text: str) -> str:
    """The literal with this text. Oxigraph escapes it, so it cannot end its own quotes."""
    return str(pyoxigraph.Literal(text))


def _literal_spellings(term: str) -> list[str]:
    """The first is the one that loading RDF gives."""
    with suppress(KgvetError):
        if text_and_tag := split_literal(term):
            text, tag = text_and_tag
            if tag.startswith("@"):
                language, *rest = tag.lower().split("-")
                usual = (subtag.upper() if len(subtag) == 2 else subtag.title() for subtag in rest)
                tags = [tag, tag.lower(), "-".join([language, *usual])]
            elif tag in ("", f"^^<{XSD}string>"):
                tags = ["", f"^^<{XSD}string>", "^^xsd:string"]
            else:
                tags = [tag, tag.replace(f"<{XSD}", "xsd:").removesuffix(">")]
            return [quoted(text) + each for each in tags]
    return []
