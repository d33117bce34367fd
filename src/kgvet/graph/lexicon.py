"""From what a person typed to the graph's term that it stands for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Literal

import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.datatypes import DATATYPE, has_datatype
from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT
from kgvet.graph.graph import fact_table
from kgvet.graph.names import Names
from kgvet.graph.spellings import (
    BRACKETED,
    PREFIXED,
    PREFIXES,
    equivalents,
    expanded,
    quoted,
    split_literal,
    wikidata_id,
)
from kgvet.graph.terms import DAY, NUMBER, NUMBERS, literal_text
from kgvet.graph.terms import typed as typed_terms
from kgvet.graph.vocabulary import Vocabulary

Kind = Literal["entity", "relation"]

_LOCAL_NAME = r"^(?:[A-Za-z][\w+.-]*:|/)(?:\S*[/#:])?([^\s/#:]+)$"
_SHOWN, _MOST_COMPARED, _ENOUGH_TO_TELL = 3, 20_000, 5


class UnknownTermError(KgvetError):
    """Nothing in the graph goes by what was typed."""


class Lexicon:
    """A term stands for itself. Next come its other spellings, and last names and local names."""

    def __init__(
        self, dump: Dump, names: Names, prefixes: Mapping[str, str], is_rdf: bool = False
    ) -> None:
        """`prefixes` are those that its files declare. A graph that `is_rdf` has no plain ids."""
        self._dump, self._names, self._prefixes = dump, names, PREFIXES | dict(prefixes)
        self._is_rdf = is_rdf

    def of_facts(self) -> Lexicon:
        """Without the terms that only names and descriptions have, which no rule can use."""
        return Lexicon(Dump(self._dump.graph), self._names, self._prefixes, self._is_rdf)

    def term(self, kind: Kind, typed: str) -> str:
        """The one term that fits. Anything else is refused."""
        fitting = self.fitting(kind, [typed])[typed]
        if len(fitting) != 1:
            raise self.refusal(kind, typed, fitting)
        return fitting[0]

    def term_or_new(self, kind: Kind, typed: str) -> str:
        """Like `term`, but what fits no term is a `new_term`."""
        return (
            self.term(kind, typed) if self.fitting(kind, [typed])[typed] else self.new_term(typed)
        )

    def value(self, subject: str, relation: str, typed: str) -> str:
        """The object that a person typed: a literal, a term that fits, or one marked [new]."""
        text, is_new = re.subn(r"(?i)\s*\[new\]$", "", typed.strip())
        if not text:
            raise KgvetError("the right value is empty.")
        term = self.respelt(fact_table([(subject, relation, text)]), new_terms=True)["object"][0]
        if split_literal(term):
            return _well_formed(str(term), self._literals_of(relation)[0])
        try:
            return self.term_or_new("entity", text) if is_new else self.term("entity", text)
        except UnknownTermError as error:
            raise KgvetError(f"{error}\nIf it is meant to be new, end it with [new].") from None

    def new_term(self, typed: str) -> str:
        """A term that the graph lacks, spelt as the next dump would have it."""
        if not self._is_rdf:
            return typed
        if typed.startswith('"'):
            return next(iter(equivalents(typed)[1:]), typed)
        return expanded(re.sub(BRACKETED, r"\1", typed), self._prefixes)

    def fitting(self, kind: Kind, typed: Iterable[str]) -> dict[str, list[str]]:
        """The terms that each text could stand for."""
        texts = list(dict.fromkeys(typed))
        found = {text: [term] for text, term in self.spelt(kind, texts).items()}
        others = [text for text in texts if text not in found]
        return found | (self._named(kind, others) if others else {})

    def spelt(self, kind: Kind, terms: Iterable[str]) -> dict[str, str]:
        """Maps each of the `terms` that the graph has to its spelling in the graph."""
        texts = pl.Series(list(terms), dtype=pl.String)
        own = {text: text for text in texts.filter(self._has(kind, texts))}
        return self._respellings(kind, texts) | own

    def respelt(self, facts: pl.DataFrame, new_terms: bool = False) -> pl.DataFrame:
        """Facts with each term as the graph spells it.

        Names do not count here, since a table may have been through a spreadsheet unread.
        """
        for place in FACT:
            kind: Kind = "relation" if place == "relation" else "entity"
            terms = facts[place].unique()
            lacking = terms.filter(~self._has(kind, terms))
            spelt = self._respellings(kind, lacking)
            if place == "object":
                facts = self._with_literals(facts, lacking, new_terms)
            spelt = {term: self.new_term(term) for term in lacking if self._is_rdf} | spelt
            facts = facts.with_columns(pl.col(place).replace(spelt)) if spelt else facts
        return facts

    def refusal(self, kind: Kind, typed: str, fitting: list[str]) -> KgvetError:
        if fitting:
            return KgvetError(
                f"{typed} fits {len(fitting):,} terms, such as "
                f"{' and '.join(map(self._shown, fitting[:_SHOWN]))}. Give the term itself."
            )
        nearest = " or ".join(map(self._shown, self._nearest(kind, typed)))
        advice = f" Did you mean {nearest}?" if nearest else ""
        return UnknownTermError(f"the graph has no {kind} {typed}.{advice}")

    def _with_literals(
        self, facts: pl.DataFrame, lacking: pl.Series, new_terms: bool
    ) -> pl.DataFrame:
        """A bare text or number stands for one of its relation's literals, as in a spreadsheet.

        It does so if it is no term, or if the relation has only literals. With `new_terms` it may
        be a new literal, where those all have one datatype or language.
        """
        objects = facts["object"].clone()
        bare = facts.with_row_index("row").filter(~objects.str.starts_with('"'))
        for (relation,), own in bare.group_by("relation"):
            literals, has_others = self._literals_of(relation)
            own = own.filter(pl.col("object").is_in(lacking.implode())) if has_others else own
            if literals.is_empty() or own.is_empty():
                continue
            tags = literals.str.replace(r'(?s)^".*"', "").unique().sort().to_frame("tag")
            texts = own.with_columns(object=pl.Series(map(quoted, own["object"])))
            spelt = texts.join(tags, how="cross").with_columns(pl.col("object") + pl.col("tag"))
            spelt = spelt.with_columns(held=self._dump.holds(spelt)).sort("held", "tag")
            if has_others or len(tags) > 1 or not new_terms:
                spelt = spelt.filter(self._has("entity", spelt["object"]))
            spelt = spelt.unique("row", keep="last").sort("row")
            objects.scatter(spelt["row"], spelt["object"])
        return facts.with_columns(objects)

    def _literals_of(self, relation: str) -> tuple[pl.Series, bool]:
        """The relation's distinct literals, and whether it has other objects too."""
        graph = self._dump.graph
        if (number := int(graph.relations.numbers([relation])[0])) < 0:
            return self._dump.texts.filter(relation=relation).collect()["object"].unique(), False
        table, objects = graph.entities.table, graph.sources(2 * number + 1)
        is_literal = table["kind"].gather(objects) == "literal"
        return table["term"].gather(objects).filter(is_literal), not is_literal.all()

    def _vocabulary(self, kind: Kind) -> Vocabulary:
        return self._dump.graph.relations if kind == "relation" else self._dump.graph.entities

    def _has(self, kind: Kind, terms: pl.Series) -> pl.Series:
        has = self._dump.has_relations if kind == "relation" else self._dump.has_entities
        found, imported = pl.Series(has(terms)), self._imported_classes()
        return found | terms.is_in(imported) if imported and kind == "entity" else found

    def _imported_classes(self) -> list[str]:
        return [term for pair in self._dump.graph.taxonomy.imported for term in pair]

    def _respellings(self, kind: Kind, terms: pl.Series, texts_too: bool = False) -> dict[str, str]:
        """For the terms that the graph has only in another spelling.

        With `texts_too`, a bare text is a spelling of its literal, as it is in a spreadsheet.
        """
        pairs = []
        for term in terms.filter(~self._has(kind, terms)):
            spellings = equivalents(term, self._prefixes)[1:]
            if entity := wikidata_id(spellings[0] if spellings else term):
                spellings += equivalents(f"wdt:{entity}" if kind == "relation" else f"wd:{entity}")
                spellings.append(entity)
            if texts_too:
                spellings += equivalents(quoted(term))
            pairs += [(term, spelling) for spelling in spellings]
        table = pl.DataFrame(pairs, {"typed": pl.String, "term": pl.String}, orient="row")
        found = table.filter(self._has(kind, table["term"]))
        return dict(found.unique("typed", keep="first").rows())

    def _named(self, kind: Kind, typed: list[str]) -> dict[str, list[str]]:
        """By name, by local name, or as a literal's text or value."""
        terms, by_text = self._vocabulary(kind).table, defaultdict(set)
        named = self._names.table.filter(pl.col("name").is_in(typed))
        for name, term in (
            named.filter(self._has(kind, named["term"])).select("name", "term").rows()
        ):
            by_text[name].add(term)

        # Where a prefix is declared nowhere, as in N-Triples, only the local name can tell.
        prefixed = ((text, re.match(PREFIXED, text)) for text in typed)
        local = {t: p[2] if p and p[1] not in self._prefixes else t for t, p in prefixed}
        beyond = self._dump.text_relations if kind == "relation" else self._imported_classes()
        ends = pl.concat([terms["term"], pl.Series(beyond, dtype=pl.String)]).to_frame()
        ends = ends.select(text=pl.col("term").str.extract(_LOCAL_NAME), term="term")
        by_local_name = defaultdict(set)
        for text, term in ends.filter(pl.col("text").is_in(list(local.values()))).rows():
            by_local_name[text].add(term)

        if kind == "entity":
            literals = self._respellings(kind, pl.Series(typed), texts_too=True)
            for text in typed:
                if text in literals:
                    by_text[text].add(literals[text])
                elif re.fullmatch(NUMBER, text):
                    equal = terms.filter(kind="literal", scale=NUMBERS, value=float(text))
                    by_text[text].update(equal["term"][:1])
        return {text: sorted(by_text[text] | by_local_name[local[text]]) for text in typed}

    def _nearest(self, kind: Kind, typed: str) -> list[str]:
        terms = self._vocabulary(kind).table.select("term")
        local = pl.coalesce(pl.col("term").str.extract(_LOCAL_NAME), "term")
        texts = pl.concat(
            [
                terms.with_columns(text=local),
                self._names.table.join(terms, "term", "semi").select("term", text="name"),
            ]
        ).with_columns(text := pl.col("text").str.to_lowercase())
        word = re.sub(_LOCAL_NAME, r"\1", typed).lower()
        if len(texts) > _MOST_COMPARED:  # A slip seldom changes both ends, or the length by much.
            apart = (text.str.len_chars().cast(pl.Int64) - len(word)).abs()
            ends = text.str.starts_with(word[:2]) | text.str.ends_with(word[-2:])
            texts = texts.filter(ends).sort(apart).head(_MOST_COMPARED)
        meant = dict(texts.drop_nulls().select("text", "term").rows())
        close = get_close_matches(word, meant, n=_SHOWN, cutoff=0.55)
        return list(dict.fromkeys(meant[each] for each in ([word] if word in meant else close)))

    def _shown(self, term: str) -> str:
        name = self._names.name(term)
        return term if name in term else f"{term} ({name})"


def _well_formed(literal: str, others: pl.Series) -> str:
    """A typed literal must be spelt as its datatype demands, and be a number if all others are.

    A day alone, where a time is due, stands for its start.
    """
    literal = re.sub(rf'^"({DAY[1:]})"(?=.*dateTime>?$)', r'"\1T00:00:00Z"', literal)
    table = typed_terms(pl.Series([literal]))
    fits = table.select(has_datatype([table.select(DATATYPE).item()])).item()
    are_numbers = literal_text(pl.concat([others, table["term"]])).str.contains(NUMBER)
    if fits and (len(others) < _ENOUGH_TO_TELL or are_numbers[-1] or not are_numbers[:-1].all()):
        return literal
    example = f" Write it like {literal_text(others[:1]).item()}." if len(others) else ""
    raise KgvetError(f"{literal_text(table['term']).item()} is no value of this kind.{example}")
