"""All that a graph, its rules and its embedding say of its facts, before any verdict."""

import hashlib
import threading
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, IntArray, Workers, one_blas_thread
from kgvet.embedding.vectors import Vectors
from kgvet.graph.graph import Graph
from kgvet.graph.schema import Selection
from kgvet.model.appraisals import Appraisals
from kgvet.model.appraiser import Appraiser
from kgvet.model.opinions import Opinions
from kgvet.model.path_rules import bodies_between, roles_of
from kgvet.model.reasons import spelt_reasons
from kgvet.model.studies import Studies
from kgvet.model.trait_rules import Traits
from kgvet.progress import progress_bar

_WORTH_THREADS = 2000
_STORED, _STRANGE = -2, -1
_OF_UNSTUDIED = 3.5
"""The log odds of a known fact that the model leaves out."""


@dataclass(frozen=True, eq=False)
class Sources:
    """What the model rests on. The costly ones are called only when they are needed."""

    left_out: Selection
    """The graph's statements that are no evidence, and of which the model proposes no change."""
    further: pl.DataFrame
    """As `further_rules` gives it."""
    traits: Callable[[], Traits]
    embedding: Callable[[], Vectors] | None = None
    embedding_name: str = ""
    opinions: pl.DataFrame | None = None
    """Facts, each with a `judge` and its `probability`."""

    @property
    def graph(self) -> Graph:
        return self.left_out.graph

    def digests(self) -> IntArray:
        """For each relation, one of all that bears on it besides the graph."""
        lines = pl.concat_str("rule", "support", "denial", separator=" ").str.join("\n")
        rules = dict(self.further.group_by("head").agg(lines).iter_rows())
        texts = (self.embedding_name + rules.get(r, "") for r in self.graph.relations.table["term"])
        hashes = (hashlib.blake2s(text.encode(), digest_size=7).digest() for text in texts)
        return np.array([int.from_bytes(each) for each in hashes], np.int64)


class FactModel:
    """Studies a relation when one of its facts first comes up. Threads may share it."""

    def __init__(
        self,
        sources: Sources,
        studies: Studies | None = None,
        keep: Callable[[Studies], None] = lambda _: None,
    ) -> None:
        """It uses what still holds of earlier `studies`, and hands new ones to `keep`."""
        self.sources, self.graph, self._keep = sources, sources.graph, keep
        self._studies = studies or Studies.none(len(self.graph.relations))
        self._digests, self._lock = sources.digests(), threading.Lock()
        self._judged: tuple[Appraisals, Appraisals] | None = None
        self._appraiser = Appraiser(
            sources.left_out, sources.further, sources.traits, sources.embedding
        )

    def with_further(self, further: pl.DataFrame) -> FactModel:
        """Another model, which keeps nothing."""
        return FactModel(replace(self.sources, further=further), self._studies)

    def without_opinions(self) -> FactModel:
        if self._opinions is None:
            return self
        return FactModel(replace(self.sources, opinions=None), self._studies, self._keep)

    def appraisals(self, relations: IntArray | None = None, *, judged: bool = True) -> Appraisals:
        """Sorted studied facts and candidates: of all relations, or at least of these.

        They are `judged` if the judges' opinions count.
        """
        opinions = self._opinions if judged else None
        plain = self._having(relations).appraisals
        if opinions is None:
            return plain
        if (last := self._judged) is None or last[0] is not plain:
            last = self._judged = plain, opinions.added_to(plain)
        return last[1]

    def appraise(self, graph: Graph, facts: IntArray, *, judged: bool = True) -> Appraisals:
        """Any facts, in their order. `graph` is the model's, with numbers for any further terms."""
        rows = self._appraise(graph, facts)
        return self._opinions.added_to(rows) if judged and self._opinions else rows

    @cached_property
    def _opinions(self) -> Opinions | None:
        """The judges' opinions on facts in the graph's own terms."""
        if (table := self.sources.opinions) is None:
            return None
        facts = self.graph.encode(table)
        if not (usable := (facts >= 0).all(axis=1)).any():
            return None
        facts, rows = np.unique(facts[usable], axis=0, return_inverse=True)
        judges = (table := table.filter(usable))["judge"].rank("dense").to_numpy() - 1
        said = np.full((len(facts), judges.max() + 1), np.nan)
        said[rows, judges] = table["probability"].to_numpy()
        return Opinions(self._appraise(self.graph, facts), said)

    def _appraise(self, graph: Graph, facts: IntArray) -> Appraisals:
        entities, relations = len(self.graph.entities), len(self.graph.relations)
        strange = (lacking := facts >= [entities, relations, entities]).any(axis=1)
        strange |= self.sources.left_out.covers(facts)
        studies = self._having(facts[~strange, 1])
        if ((at := studies.appraisals.positions(facts)) >= 0).all():
            return studies.appraisals[at]
        batch_of = np.where(at >= 0, _STORED, np.where(strange, _STRANGE, facts[:, 1]))
        batches = [
            studies.appraisals[at[at >= 0]],
            _strangers(graph, facts[strange], lacking[strange]),
        ]

        def of_relation(relation: int) -> Appraisals:
            return self._appraiser.of(
                relation, studies.lesson(relation), facts[batch_of == relation]
            )

        others = np.unique(batch_of[batch_of >= 0]).tolist()
        if (at < 0).sum() < _WORTH_THREADS:
            batches += map(of_relation, others)
        else:
            with Workers() as workers, one_blas_thread():
                batches += workers.map(of_relation, others)
        return Appraisals.merged(batches, batch_of)

    def appraise_table(self, table: pl.DataFrame) -> Appraisals:
        """Any facts, given by their terms."""
        graph = self.graph.covering(table)
        return self.appraise(graph, graph.encode(table))

    def rules(self, rows: Appraisals) -> pl.Series:
        """The text of the best rule for each new fact, and against each known one; or null."""
        return spelt_reasons(self.sources.left_out.rest, self.sources.further, rows)

    def _having(self, relations: IntArray | None) -> Studies:
        with self._lock:
            due = np.flatnonzero(self._studies.digests != self._digests)
            due = np.setdiff1d(due, self._without_facts)
            if len(due := due if relations is None else due[np.isin(due, relations)]):
                self._studies = self._studied(due)
                self._keep(self._studies)
            return self._studies

    @cached_property
    def _without_facts(self) -> IntArray:
        """The relations of which every statement is left out."""
        left_out, graph = self.sources.left_out, self.graph
        types = [r for r in left_out.type_relations if left_out.covers(graph.facts_of(r)).all()]
        return np.array([*left_out.relations, *types], int)

    def _studied(self, relations: IntArray) -> Studies:
        sizes, news = self.graph.relation_sizes, {}
        order = relations[np.argsort(-sizes[relations], kind="stable")].tolist()
        done = np.cumsum(sizes[order]) / sizes[order].sum()
        with (
            progress_bar("Weighing the evidence") as report,
            Workers() as workers,
            one_blas_thread(),
        ):
            self.sources.traits()
            if self.sources.embedding:
                self.sources.embedding()
            for at, study in enumerate(workers.map(self._appraiser.studied, order)):
                news[order[at]] = study
                report(done[at], f"{at + 1:,} of {len(order):,} relations")
        return self._studies.updated(news, self._digests)


def _strangers(graph: Graph, facts: IntArray, lacking: BoolArray) -> Appraisals:
    """Facts that are left out, or have a term that the graph lacks. Each such term is numbered by
    its text, below 0."""
    if not len(blank := Appraisals.blank(len(facts))):
        return blank
    bodies, numbered = np.full(len(facts), -1), facts.astype(np.int32)
    np.maximum.at(bodies, *bodies_between(graph, facts[:, ::2])[:2])
    terms = graph.decode(facts).to_numpy()[lacking]
    numbered[lacking] = [~(zlib.crc32(term.encode()) >> 1) for term in terms]
    log_odds = np.where(known := graph.knows(facts), _OF_UNSTUDIED, blank.log_odds)
    return replace(blank, facts=numbered, known=known, log_odds=log_odds, bodies=roles_of(bodies))
