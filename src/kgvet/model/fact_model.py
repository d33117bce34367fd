"""All that a graph and its rules say of its facts, before any verdict. It is what gets stored."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from kgvet.arrays import offsets
from kgvet.compute import BoolArray, FloatArray, IntArray, Workers
from kgvet.embedding.vectors import Vectors
from kgvet.graph.graph import Graph
from kgvet.model.appraisals import Appraisals
from kgvet.model.appraiser import Appraiser, Lesson
from kgvet.model.design import Design, usual_profiles
from kgvet.model.further_rules import digest_of
from kgvet.model.path_rules import bodies_between
from kgvet.model.reasons import spelt_reasons
from kgvet.progress import Report

_OF_A_STRANGER = -0.5
"""The prior log odds of a fact with a term that the graph lacks."""

_WORTH_RANKING, _MOST_RANKED, _WORTH_THREADS = -1.5, 100_000, 2000


@dataclass(frozen=True, eq=False)
class FactModel:
    graph: Graph
    further: pl.DataFrame
    """As `further_rules` gives it."""
    arrays: Mapping[str, np.ndarray]
    """The `appraisals`; each relation's `Lesson`, end to end; `digests` of the further rules."""

    @classmethod
    def of(
        cls,
        graph: Graph,
        further: pl.DataFrame,
        report: Report,
        earlier: Mapping[str, np.ndarray] | None = None,
    ) -> "FactModel":
        """Of `earlier` arrays for this graph, it keeps each relation whose rules are the same."""
        texts = dict(further.group_by("head").agg("rule").iter_rows())
        heads = graph.relations.table["term"]
        digests = np.array([digest_of(texts.get(head, ())) for head in heads], np.int64)
        old, sizes = cls(graph, further, earlier or {}), graph.relation_sizes
        due = digests != (earlier["digests"] if earlier else -1)
        if not due.any():
            return old
        order = [r for r in np.argsort(-sizes, kind="stable").tolist() if due[r]]
        kept = np.flatnonzero(~due).tolist()
        parts, done = {r: (old.appraisals.of_relation(r), old._lesson(r)) for r in kept}, 0
        # The products are small, and BLAS threads would only fight the workers for the cores.
        with Workers() as workers, threadpool_limits(1, "blas"):
            studied = workers.map(old._appraiser.studied, order)
            for relation, part in zip(order, studied, strict=True):
                parts[relation], done = part, done + sizes[relation]
                report(done / sizes[due].sum(), f"{len(parts):,} of {len(sizes):,} relations")
        rows, lessons = zip(*(parts[relation] for relation in sorted(parts)), strict=True)
        appraisals = Appraisals.joined(list(rows))
        arrays = appraisals.arrays() | {"digests": digests, "usual": usual_profiles(appraisals)}
        for name in lessons[0]:
            arrays[f"lesson-{name}"] = np.concatenate([lesson[name] for lesson in lessons])
            arrays[f"starts-{name}"] = offsets(np.array([len(each[name]) for each in lessons]))
        return cls(graph, further, arrays)

    def beside(self, embedding: Vectors | None) -> "FactModel":
        """With an embedding's view of the likeliest new facts. It has the known ones by heart."""
        rows, standing = self.appraisals, np.zeros(len(self.appraisals), np.float32)
        at = np.flatnonzero(~rows.known & (rows.log_odds > _WORTH_RANKING))
        at = at[np.argsort(-rows.log_odds[at], kind="stable")[:_MOST_RANKED]]
        if embedding and len(at):
            table = pl.DataFrame(embedding.standings(rows.facts[at], self.graph) * [-1, -1, 1, 1])
            each = (pl.all() - pl.all().mean()) / (pl.all().std(ddof=0) + 1e-3)
            within = table.select(each.over(pl.Series(rows.facts[at, 1])))
            standing[at] = within.mean_horizontal().clip(-3, 3)
        return replace(self, arrays={**self.arrays, "standing": standing})

    @cached_property
    def appraisals(self) -> Appraisals:
        """The studied facts and the candidates, sorted by relation, subject and object."""
        return Appraisals(*(self.arrays[each.name] for each in fields(Appraisals)))

    def appraise(self, graph: Graph, facts: IntArray) -> Appraisals:
        """Any facts, in their order. `graph` is the model's, with numbers for any further terms."""
        at = self.appraisals.positions(facts)
        if (at >= 0).all():
            return self.appraisals[at]
        sizes = [len(self.graph.entities), len(self.graph.relations), len(self.graph.entities)]
        lacking = facts >= sizes
        part_of = np.where(at >= 0, -2, np.where(lacking.any(axis=1), -1, facts[:, 1]))
        strange = part_of == -1
        parts = [self.appraisals[at[at >= 0]]]
        parts.append(self._of_strangers(graph, facts[strange], lacking[strange]))

        def of_relation(relation: int) -> Appraisals:
            return self._appraiser.of(relation, self._lesson(relation), facts[part_of == relation])

        relations = np.unique(part_of[part_of >= 0]).tolist()
        if (at < 0).sum() < _WORTH_THREADS:
            parts += map(of_relation, relations)
        else:
            with Workers() as workers, threadpool_limits(1, "blas"):
                parts += workers.map(of_relation, relations)
        return Appraisals.merged(parts, part_of)

    def design(self, rows: Appraisals, listing: FloatArray | None = None) -> Design:
        return Design.of(rows, self._usual, listing)

    def rules(self, rows: Appraisals) -> pl.Series:
        """The text of the best rule for each new fact, and against each known one; or null."""
        return spelt_reasons(self.graph, self.further, rows)

    def _of_strangers(self, graph: Graph, facts: IntArray, lacking: BoolArray) -> Appraisals:
        """The graph says nothing of these. Each new term is numbered by its text, below 0."""
        size, bodies = len(facts), np.full(len(facts), -1)
        if size:
            np.maximum.at(bodies, *bodies_between(graph, facts[:, ::2])[:2])
            terms = graph.decode(facts).to_numpy()[lacking]
            facts = facts.copy()
            facts[lacking] = [~(zlib.crc32(term.encode()) >> 1) for term in terms]
        return Appraisals(
            facts.astype(np.int32),
            known=np.zeros(size, np.bool_),
            log_odds=np.full(size, _OF_A_STRANGER, np.float32),
            profiles=np.tile(self._usual[0, 0], (size, 1)).astype(np.float16),
            empty=np.ones(size, np.bool_),
            reasons=np.full((size, 3), -1, np.int32),
            bodies=np.column_stack([bodies >> 32, bodies]).astype(np.int32),
            further=np.full(size, -1, np.int8),
            standing=np.zeros(size, np.float32),
        )

    def _lesson(self, relation: int) -> Lesson:
        names = (key.removeprefix("lesson-") for key in self.arrays if key.startswith("lesson-"))
        spans = {name: self.arrays[f"starts-{name}"][relation : relation + 2] for name in names}
        return {name: self.arrays[f"lesson-{name}"][slice(*span)] for name, span in spans.items()}

    @property
    def _usual(self) -> FloatArray:
        return self.arrays["usual"]

    @cached_property
    def _appraiser(self) -> Appraiser:
        return Appraiser(self.graph, self.further)
