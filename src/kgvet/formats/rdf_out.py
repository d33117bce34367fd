"""Facts and patches as RDF and as SPARQL Update."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote

import polars as pl
import pyoxigraph

from kgvet.errors import BaseNeededError, KgvetError
from kgvet.formats.notes import GRAPH
from kgvet.graph.fact import FACT
from kgvet.graph.spellings import PREFIXES, expanded, quoted, split_literal, wikidata_id
from kgvet.graph.terms import IRI_START, SCHEME
from kgvet.repair.conflicts import ADDS
from kgvet.repair.patch import summary
from kgvet.repair.placing import DEFAULT_GRAPH
from kgvet.rules.rule import rule_id

WIKIDATA = "wikidata"
"""As a base, it stands for Wikidata's entities and direct properties."""

_PLAIN_ID, _PLAIN_IRI = r"^[A-Za-z0-9_.~-]+$", r'^https?://[^\x00-\x20<>"{}|^`\\]*$'
_SURELY_AN_IRI = rf"{IRI_START}|^tel:\+?[0-9]|^geo:-?[0-9]"
_SAFE_IN_AN_IRI = "/:@!$&'()*+,;="


@dataclass(frozen=True)
class Spelling:
    """How a graph's terms are spelt in RDF."""

    base: str | None = None
    """What plain ids are put after."""
    schemes: Collection[str] | None = ()
    """A term that starts with one of these and a colon came as an IRI. None means any."""

    def __post_init__(self) -> None:
        if self.base not in (None, WIKIDATA) and not is_iri(self.base or ""):
            raise KgvetError(f"base must be the start of an IRI, or wikidata; not {self.base!r}.")
        if re.fullmatch("https?://[^/#?]*", self.base or ""):
            raise KgvetError(f"an id would run into the base's host. Did you mean {self.base}/?")

    def __call__(self, place: str, term: str) -> str:
        """The RDF of a term in a place of a fact. It refuses a term that RDF cannot have there."""
        if literal := split_literal(term):
            if place != "object":
                raise KgvetError(f"RDF allows no literal as a {place}, and {term} is one.")
            return quoted(literal[0]) + literal[1]
        if place != "relation" and re.fullmatch(r"_:\w(?:[\w.-]*[\w-])?", term):
            return term
        scheme = re.match(SCHEME, term)
        came_as_iri = scheme and (self.schemes is None or scheme[1] in self.schemes)
        if came_as_iri or re.match(_SURELY_AN_IRI, term):
            return iri(term)
        if self.base not in (None, WIKIDATA):
            return f"<{self.base}{_escaped(term, str(self.base))}>"
        if (full := expanded(term)) != term:
            return iri(full)
        if self.base is None:
            raise BaseNeededError(term)
        if not wikidata_id(term):
            raise KgvetError(f"{term} is no Wikidata id. Give another base with --base.")
        return f"<{PREFIXES['wdt' if place == 'relation' else 'wd']}{term}>"

    def column(self, terms: pl.Series) -> pl.DataFrame:
        """Each term's `text`, or the `reason` why it has none. Most need no escapes."""
        term, text = pl.col(terms.name), pl.when(pl.lit(False)).then(None)
        if self.base == WIKIDATA:
            start = PREFIXES["wdt" if terms.name == "relation" else "wd"]
            text = pl.when(term.str.contains("^[QP][1-9][0-9]*$")).then(f"<{start}" + term + ">")
        elif self.base:
            text = pl.when(term.str.contains(_PLAIN_ID)).then(f"<{self.base}" + term + ">")
        plain = text.when(term.str.contains(_PLAIN_IRI)).then("<" + term + ">")
        table = terms.to_frame().select(term=term, text=plain)
        others: list[tuple[str, str | None, str | None]] = []
        for other in table.filter(pl.col("text").is_null())["term"].unique(maintain_order=True):
            try:
                others.append((other, self(terms.name, other), None))
            except BaseNeededError:
                raise
            except KgvetError as error:
                others.append((other, None, str(error)))
        if not others:
            return table.select("text", reason=pl.lit(None, pl.String))
        spelt = pl.DataFrame(others, dict.fromkeys(("term", "spelt", "reason"), str), orient="row")
        table = table.join(spelt, "term", "left", maintain_order="left")
        return table.select("reason", text=pl.coalesce("text", "spelt"))

    def statements(self, facts: pl.DataFrame) -> pl.DataFrame:
        """Each fact's three terms as one `text`, or the `reason` why it has none."""
        columns = [self.column(terms) for terms in facts.select(FACT)]
        return pl.select(
            text=pl.concat_str([each["text"] for each in columns], separator=" "),
            reason=pl.coalesce([each["reason"] for each in columns]),
        )


def iri(term: str) -> str:
    """One that was loaded though it is not valid goes out the same, as far as escapes allow."""
    if ">" in term:
        raise KgvetError(f"RDF cannot spell the IRI {term}.")
    return "<" + re.sub(r'[\x00-\x20<"{}|^`\\]', lambda odd: f"\\u{ord(odd[0]):04X}", term) + ">"


def graph_text(facts: pl.DataFrame, spelling: Spelling, format: str) -> str:
    """As N-Triples, N-Quads or TriG."""
    spelt = spelling.statements(facts)
    if len(reasons := spelt["reason"].drop_nulls()):
        raise KgvetError(reasons[0])
    graphs = _graph_names(facts[GRAPH]) if GRAPH in facts else pl.lit(None, pl.String)
    return _lines(spelt.with_columns(graphs.alias(GRAPH)).select(_statement(format)).to_series())


def spelt_patch(patch: pl.DataFrame, spelling: Spelling) -> pl.DataFrame:
    """With each row's `text`, or the `reason` why a patch in RDF cannot hold it."""
    blank = pl.any_horizontal(pl.col("subject", "object").str.starts_with("_:"))
    if "graphs" in patch:
        blank |= pl.col("graphs").list.eval(pl.element().str.starts_with("_:")).list.any()
    why = "A store gives a blank node its own label. Export the repaired graph to change it."
    return patch.with_columns(spelling.statements(patch)).with_columns(
        reason=pl.when(blank).then(pl.lit(why)).otherwise("reason")
    )


def patch_text(patch: pl.DataFrame, format: str) -> str:
    """From the rows of `spelt_patch`. Only SPARQL can remove; elsewhere removals are comments."""
    rows = patch.with_columns(remark=_remarks(patch))
    if "graphs" in rows:
        rows = rows.explode("graphs", empty_as_null=False)
        rows = rows.with_columns(_graph_names(rows["graphs"]).alias(GRAPH))
    else:
        rows = rows.with_columns(pl.lit(None, pl.String).alias(GRAPH))
    line = _statement(format) + pl.col("remark")
    if format != "sparql":
        marked = rows.select(pl.when(ADDS).then(line).otherwise("# remove " + line))
        return f"# {summary(patch)}\n{_lines(marked.to_series())}"
    removed, added = (
        _lines(rows.filter(which).select("  " + line).to_series()) for which in (~ADDS, ADDS)
    )
    return f"# {summary(patch)}\nDELETE DATA {{\n{removed}}} ;\nINSERT DATA {{\n{added}}}\n"


def _statement(format: str) -> pl.Expr:
    text, graph = pl.col("text"), pl.col(GRAPH)
    named = text + " " + graph + " ." if format == "nq" else "GRAPH " + graph + " { " + text + " }"
    return pl.coalesce(named, text + " .")


def _graph_names(graphs: pl.Series) -> pl.Series:
    """In RDF, and null for the default graph."""
    named = (name for name in graphs.drop_nulls().unique() if name != DEFAULT_GRAPH)
    spelt = {name: name if name.startswith("_:") else iri(name) for name in named}
    return graphs.replace_strict(spelt, default=None, return_dtype=pl.String)


def _lines(texts: pl.Series) -> str:
    return str((texts + "\n").str.join("").item())


def _remarks(patch: pl.DataFrame) -> pl.Series:
    """No user's text: a SPARQL engine may read an escape in a comment as the end of the line."""
    remarks = (
        f" # {basis}, probability {probability:.3f}" + (f", rule {rule_id(rule)}" if rule else "")
        for basis, probability, rule in patch.select("basis", "probability", "rule").iter_rows()
    )
    return pl.Series(remarks, dtype=pl.String)


def _escaped(term: str, base: str) -> str:
    if term.isascii():
        return quote(term, _SAFE_IN_AN_IRI)
    kept = (c if c.isalnum() and is_iri(base + c) else quote(c, _SAFE_IN_AN_IRI) for c in term)
    return "".join(kept)


def is_iri(text: str) -> bool:
    try:
        return ":" in text and pyoxigraph.NamedNode(text).value == text
    except ValueError:
        return False
