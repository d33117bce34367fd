"""Wikidata's RDF as its direct claims, without the ten statements of structure around each.

A date keeps its precision and its calendar, and a quantity its unit, as further columns.
"""

from collections.abc import Iterable, Iterator

import polars as pl

from kgvet.formats.notes import SourceNotes
from kgvet.graph.fact import FACT
from kgvet.graph.provenance import OTHER
from kgvet.graph.spellings import PREFIXES

QUALITIES = PRECISION, CALENDAR, UNIT = tuple(OTHER + n for n in ("precision", "calendar", "unit"))
GREGORIAN, NO_UNIT = "Q1985727", "Q199"
ENTITY, DIRECT = PREFIXES["wd"], PREFIXES["wdt"]

_WIKIBASE, _PROPERTY = "http://wikiba.se/ontology#", "http://www.wikidata.org/prop/"
_OF_A_VALUE = dict(
    zip(("timePrecision", "timeCalendarModel", "quantityUnit"), QUALITIES, strict=True)
)
_SUBJECT, _RELATION, _OBJECT = map(pl.col, FACT)
_IS_STRUCTURE = (
    _RELATION.str.contains(
        r"^http://(?:wikiba\.se/|www\.wikidata\.org/prop/(?:P|direct-normalized/))"
    )
    | _SUBJECT.str.contains(
        r"^http://www\.wikidata\.org/(?:entity/statement|reference|value|prop|\.well-known)/"
        r"|^http://wikiba\.se/|^https://[\w.-]+\.(?:wik[a-z]+|mediawiki)\.org/"
    )
    | _OBJECT.str.contains(r"^http://(?:wikiba\.se/|www\.wikidata\.org/prop/novalue/)")
    | _SUBJECT.str.starts_with("_:") & _RELATION.str.starts_with("http://www.w3.org/")
    | _SUBJECT.str.starts_with(ENTITY)
    & _RELATION.str.contains(r"schema\.org/(?:version|dateModified)$")
)


def direct_claims(blocks: Iterable[pl.DataFrame], notes: SourceNotes) -> Iterator[pl.DataFrame]:
    """Any other RDF passes as it is, and so does all before Wikidata's structure first shows."""
    is_wikidata, waiting, values = False, [], []
    for block in blocks:
        if not (is_wikidata := is_wikidata or _shows_structure(block)):
            yield block
            continue
        notes.may_hold_more = True
        values.append(block.select(FACT).filter(_describes_a_value()))
        claims = block.filter(~_IS_STRUCTURE)
        notes.left_out["statement of Wikidata's structure"] += len(block) - len(claims)
        has_qualities = _OBJECT.str.contains(r"#(?:dateTime|decimal)>$")
        waiting.append(claims.filter(has_qualities))
        yield claims.filter(~has_qualities)
    if waiting:
        yield pl.concat(waiting, how="diagonal").join(_qualities(pl.concat(values)), FACT, "left")


def _shows_structure(block: pl.DataFrame) -> bool:
    marks = _RELATION.str.starts_with(f"{_PROPERTY}P") | _OBJECT.str.starts_with(_WIKIBASE)
    return block.select((_SUBJECT.str.starts_with(ENTITY) & marks).any()).to_series().any()


def _describes_a_value() -> pl.Expr:
    of_statement = _RELATION.str.starts_with(f"{_PROPERTY}statement/")
    is_plain = _RELATION.str.contains("/statement/P") & _OBJECT.str.contains(
        r"#(?:dateTime|decimal)>$"
    )
    of_value = _RELATION.is_in([_WIKIBASE + name for name in _OF_A_VALUE])
    return of_statement & (is_plain | _RELATION.str.contains("/value/P")) | of_value


def _qualities(statements: pl.DataFrame) -> pl.DataFrame:
    """The qualities of each claim on which all of its statements agree."""
    claims = statements.filter(_RELATION.str.contains("/statement/P")).select(
        statement="subject",
        subject=ENTITY + _SUBJECT.str.extract(r"/statement/(\w+)").str.to_uppercase(),
        relation=DIRECT + _RELATION.str.extract(r"(P\d+)$"),
        object="object",
    )
    nodes = statements.filter(_RELATION.str.contains("/value/P"))
    claims = claims.join(nodes.select(statement="subject", node="object"), "statement")
    for name, column in _OF_A_VALUE.items():
        value = _OBJECT.str.extract(r'^"(\d+)"|/(Q\d+)$', 1 if column == PRECISION else 2)
        said = statements.filter(relation=_WIKIBASE + name).select(
            value.alias(column), node="subject"
        )
        claims = claims.join(said.unique(), "node", "left")
    return claims.select(*FACT, *QUALITIES).unique().unique(FACT, keep="none")
