"""The graph as it was last loaded, with what earlier loads had and this one lacks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, IntArray
from kgvet.graph.building import edited
from kgvet.graph.fact import FACT
from kgvet.graph.graph import Graph, fact_table

DROPPED = pl.Schema(dict.fromkeys(FACT, pl.String) | {"dropped_by": pl.Int64})
HAS_BLANK = pl.any_horizontal(pl.col("subject", "object").str.starts_with("_:"))
_BLOCK, _TINY = 1 << 20, 20


@dataclass(frozen=True, eq=False)
class Dump:
    graph: Graph
    load: int = 1
    """The number of the load that brought it."""
    texts: pl.LazyFrame = field(default_factory=lambda: fact_table([]).lazy())
    """The statements that give names and descriptions. They are no facts to mine."""
    text_relations: Sequence[str] = ()
    dropped: pl.LazyFrame = field(default_factory=lambda: DROPPED.to_frame().lazy())
    """The statements that an earlier load had, each with the load that it was `dropped_by`."""
    negated: pl.LazyFrame = field(default_factory=lambda: fact_table([]).lazy())
    """The facts that the sources say are false, and do not also state."""
    blanks: str | None = None
    """Equal for two dumps in which each blank node's label means the same node."""
    gained: pl.LazyFrame | None = None
    """The `row` in the graph of each fact that the load before lacked. None for a first load."""
    lost: pl.LazyFrame | None = None
    """The facts that the load before had, and this one lacks."""
    earlier_texts: pl.LazyFrame | None = None
    """The texts of the load before."""
    _with_texts: dict[tuple[str, ...], Graph] = field(default_factory=dict, init=False)

    def with_texts(self, relations: Collection[str]) -> Graph:
        """The graph; or where some of these relations give texts, their statements as facts."""
        if not (wanted := [each for each in self.text_relations if each in relations]):
            return self.graph
        if (found := self._with_texts.get(key := tuple(wanted))) is None:
            texts = self.texts.filter(pl.col("relation").is_in(wanted)).collect()
            graph = self.graph.covering(texts)
            self._with_texts.clear()
            found = self._with_texts[key] = edited(graph, graph.facts, graph.encode(texts))
        return found

    def earlier(self) -> Dump | None:
        """The facts and the texts of the load before this one, if there was one."""
        if self.gained is None or self.lost is None or self.earlier_texts is None:
            return None
        graph = self.graph.covering(lost := self.lost.collect())
        kept = np.delete(graph.facts, self.gained.collect()["row"].to_numpy(), axis=0)
        graph = edited(graph, kept, graph.encode(lost))
        graph = replace(graph, taxonomy=replace(graph.taxonomy, graph=graph))
        relations = self.earlier_texts.select("relation").unique().collect()["relation"]
        return Dump(graph, self.load - 1, self.earlier_texts, relations.to_list())

    def holds(self, facts: pl.DataFrame) -> BoolArray:
        """Whether each row is a fact of the graph, or one of its texts."""
        held = self.graph.knows(self.graph.encode(facts))
        if self.text_relations and facts["relation"].is_in(self.text_relations).any():
            found = facts.lazy().with_row_index("row").join(self.texts, FACT, "semi")
            held[found.collect()["row"]] = True
        return held

    def has_entities(self, terms: pl.Series) -> BoolArray:
        """Whether each term is the subject or the object of some statement."""
        has = self.graph.entities.numbers(terms) >= 0
        if self.text_relations and not has.all():
            wanted = terms.filter(~has).implode()
            ends = self.texts.unpivot(["subject", "object"]).select("value")
            found = ends.filter(pl.col("value").is_in(wanted)).collect()["value"]
            has |= terms.is_in(found.implode()).to_numpy()
        return has

    def has_relations(self, terms: pl.Series) -> BoolArray:
        has = self.graph.relations.numbers(terms) >= 0
        return has | terms.is_in(self.text_relations).to_numpy() if self.text_relations else has

    def unknown_terms(self, facts: pl.DataFrame) -> pl.DataFrame:
        """The `row` and `term` of each term that the dump lacks. A literal needs no precedent."""
        places = []
        for terms in facts.select(FACT):
            has = (
                self.has_relations(terms) if terms.name == "relation" else self.has_entities(terms)
            )
            if terms.name == "object":
                has = has | terms.str.starts_with('"').to_numpy()
            places.append(terms.to_frame("term").with_row_index("row").filter(~has))
        return pl.concat(places)

    def dropped_by(self, facts: pl.DataFrame) -> pl.Series:
        """For each row, the load that dropped it; or 0."""
        found = facts.lazy().select(FACT).join(self.dropped, FACT, "left", maintain_order="left")
        return found.collect()["dropped_by"].fill_null(0)

    def negates(self, facts: pl.DataFrame) -> pl.Series:
        marked = self.negated.with_columns(negated=True)
        found = facts.lazy().select(FACT).join(marked, FACT, "left", maintain_order="left")
        return found.collect()["negated"].fill_null(False)

    def bars(self, facts: pl.DataFrame) -> pl.Series:
        """Whether each row is not to be proposed, since a load dropped it or says it is false."""
        return (self.dropped_by(facts) > 0) | self.negates(facts)

    def last_mentioned(self, terms: pl.Series) -> pl.Series:
        """For each term, the latest load that dropped a statement with it; or 0."""
        mentions = self.dropped.unpivot(FACT, index="dropped_by", value_name="term")
        latest = mentions.filter(pl.col("term").is_in(terms.implode())).group_by("term").max()
        found = terms.to_frame("term").join(latest.collect(), "term", "left", maintain_order="left")
        return found["dropped_by"].fill_null(0)

    def blank_statements(self) -> pl.DataFrame:
        """The facts and texts that have a blank node."""
        graph, texts = self.graph, self.texts.filter(HAS_BLANK).collect().unique()
        is_blank = graph.entities.table["term"].str.starts_with("_:").to_numpy()
        if not is_blank.any():
            return texts
        facts = graph.facts[is_blank[graph.facts[:, 0]] | is_blank[graph.facts[:, 2]]]
        return pl.concat([graph.decode(facts), texts])


@dataclass(frozen=True, eq=False)
class Difference:
    """How a dump differs from the one before it."""

    old: Dump
    new: Dump
    lost: IntArray
    """The old graph's facts that the new one lacks, by the old graph's numbers."""
    shared_entities: int
    shared_relations: int

    @classmethod
    def between(cls, old: Dump, new: Dump) -> Difference:
        before, after = old.graph, new.graph
        if before.fingerprint == after.fingerprint:
            return cls(old, new, before.facts[:0], len(before.entities), len(before.relations))
        lost, *shared = _lacking(before, after)
        return cls(old, new, before.facts[lost], *shared)

    @property
    def shared_facts(self) -> int:
        return len(self.old.graph.facts) - len(self.lost)

    def is_one_graph(self) -> bool:
        """Whether they share a tenth of the smaller one's facts; or a hundredth and most relations.

        A tiny graph need share no fact. One relation alone says little, so it takes a tenth of the
        entities too.
        """
        before, after = self.old.graph, self.new.graph
        if 10 * self.shared_facts >= (smaller := min(len(before.facts), len(after.facts))):
            return True
        if self.shared_facts < smaller / 100 and smaller > _TINY:
            return False
        all_relations = len(before.relations) + len(after.relations) - self.shared_relations
        return 2 * self.shared_relations > all_relations and (
            self.shared_relations > 1
            or 10 * self.shared_entities >= min(len(before.entities), len(after.entities))
        )

    def dropped(self) -> pl.DataFrame:
        """The new dump's `dropped`. A blank node's label means nothing in another dump."""
        texts = self.old.texts.join(self.new.texts, FACT, "anti").unique().collect()
        now = pl.concat([self.old.graph.decode(self.lost), texts]).filter(~HAS_BLANK)
        earlier = self.old.dropped.collect()
        still = earlier.filter(~self.new.holds(earlier))
        return pl.concat([still, now.with_columns(dropped_by=pl.lit(self.new.load, pl.Int64))])

    def recorded(self) -> Dump:
        """The new dump, with what it has to remember of the old one.

        Loading a dump again, as a pipeline that is retried does, keeps what was new in it.
        """
        before, after = self.old.graph, self.new.graph
        has_news, old = self.shared_facts < len(after.facts), self.old
        is_same = before.fingerprint == after.fingerprint and old.gained is not None
        if is_same and old.texts.collect().equals(self.new.texts.collect()):
            return replace(old, graph=after, load=self.new.load, negated=self.new.negated)
        return replace(
            self.new,
            dropped=self.dropped().lazy(),
            gained=pl.LazyFrame({"row": _lacking(after, before)[0] if has_news else np.arange(0)}),
            lost=before.decode(self.lost).lazy(),
            earlier_texts=self.old.texts,
        )


def _lacking(graph: Graph, other: Graph) -> tuple[IntArray, int, int]:
    """The rows of a graph's facts that another lacks; how many entities and relations both have."""
    entities = other.entities.numbers(graph.entities.table["term"])
    relations = other.relations.numbers(graph.relations.table["term"])
    rows = []
    for start in range(0, len(graph.facts), _BLOCK):
        s, r, o = graph.facts[start : start + _BLOCK].T
        held = other.knows(np.column_stack([entities[s], relations[r], entities[o]]))
        rows.append(start + np.flatnonzero(~held))
    return np.concatenate(rows), int((entities >= 0).sum()), int((relations >= 0).sum())
