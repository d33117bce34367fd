"""A knowledge graph: its terms, its facts as integers, and their index."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from kgvet.arrays import spanned
from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.index import Index, find_edges, find_relations, mark_known, read_only
from kgvet.graph.provenance import Provenance
from kgvet.graph.taxonomy import Taxonomy
from kgvet.graph.vocabulary import Vocabulary

_MANY_RELATIONS = 50


def fact_table(triples: Iterable[Triple]) -> pl.DataFrame:
    return pl.DataFrame(list(triples), schema=dict.fromkeys(FACT, pl.String), orient="row")


def as_facts(sources: IntArray, roles: IntArray | int, targets: IntArray) -> IntArray:
    """The facts behind edges."""
    roles = np.broadcast_to(roles, len(sources))
    facts = np.column_stack([sources, roles >> 1, targets]).astype(np.int32)
    return np.where(roles[:, None] & 1, facts[:, ::-1], facts)


@dataclass(frozen=True, eq=False)
class Graph:
    entities: Vocabulary
    relations: Vocabulary
    facts: IntArray
    """Rows of (subject, relation, object), sorted by relation, subject and object."""
    index: Index
    fingerprint: str
    """Equal for two loaded graphs exactly when they hold the same facts; empty for others."""
    taxonomy: Taxonomy = field(default_factory=Taxonomy)
    provenance: Provenance | None = None

    @cached_property
    def one_off_relations(self) -> BoolArray:
        """Whether each has a fact or two, in a graph where many do, as when edges are phrases."""
        are_small = self.relation_sizes <= 2
        return np.asarray(are_small & (are_small.sum() >= _MANY_RELATIONS))

    def including(
        self, entities: Sequence[str] | pl.Series = (), relations: Sequence[str] | pl.Series = ()
    ) -> Graph:
        """The same facts, with numbers for further terms, which then have no edges."""
        more = self.entities.including(entities), self.relations.including(relations)
        if more == (self.entities, self.relations):
            return self
        index = self.index._replace(
            entity_slots=_padded(self.index.entity_slots, len(more[0]) + 1),
            role_sources=_padded(self.index.role_sources, 2 * len(more[1]) + 1),
        )
        return replace(self, entities=more[0], relations=more[1], index=read_only(index))

    def covering(self, table: pl.DataFrame) -> Graph:
        """The same facts, with numbers for all terms of a table of facts."""
        return self.including(pl.concat([table["subject"], table["object"]]), table["relation"])

    def encode(self, table: pl.DataFrame) -> IntArray:
        """A table of facts as rows of numbers, with -1 for a term that has none."""
        ends = self.entities.numbers(pl.concat([table["subject"], table["object"]])).reshape(2, -1)
        return np.column_stack([ends[0], self.relations.numbers(table["relation"]), ends[1]])

    def decode(self, facts: IntArray) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "subject": self.entities.terms(facts[:, 0]),
                "relation": self.relations.terms(facts[:, 1]),
                "object": self.entities.terms(facts[:, 2]),
            }
        )

    def triple(self, fact: IntArray) -> Triple:
        return self.entities[fact[0]], self.relations[fact[1]], self.entities[fact[2]]

    def knows(self, facts: IntArray) -> BoolArray:
        """Whether the graph holds each fact; never where a term's number is -1."""
        known = np.zeros(len(facts), np.bool_)
        mark_known(self.index, np.maximum(facts, 0, dtype=np.int32, order="C"), known)
        return known & (facts.min(axis=1) >= 0) if len(facts) else known

    def spans(self, entities: IntArray, roles: IntArray) -> IntArray:
        """Where in `index.target` each entity's role leads, as rows of (start, end)."""
        spans = np.empty((len(entities), 2), np.int64)
        find_edges(self.index, entities.astype(np.int32), roles.astype(np.int32), spans)
        return spans

    def edge_spans(self, entities: IntArray) -> IntArray:
        """Like `spans`, for all edges of each entity."""
        slots = self.index.entity_slots[entities[:, None] + np.arange(2)]
        return np.asarray(self.index.slot_edges[slots])

    def sources(self, role: int) -> IntArray:
        """The entities that have a role, ascending."""
        return self.index.source[self.index.role_sources[role] : self.index.role_sources[role + 1]]

    def has_role(self, role: int) -> BoolArray:
        """For each entity."""
        has = np.zeros(len(self.entities), np.bool_)
        has[self.sources(role)] = True
        return has

    def have(self, entities: IntArray, role: int) -> BoolArray:
        """Whether each has the role. A few entities are searched for; many, looked up."""
        if 32 * len(entities) >= len(sources := self.sources(role)):
            return self.has_role(role)[entities]
        return np.asarray(
            sources[np.searchsorted(sources[:-1], entities.astype(np.int32))] == entities
        )

    def are_subjects(self, entities: IntArray) -> BoolArray:
        """Whether each is the subject of some fact."""
        rows, slots = spanned(self.index.entity_slots[entities[:, None] + np.arange(2)])
        return np.bincount(rows[self.index.slot_role[slots] % 2 == 0], None, len(entities)) > 0

    def facts_of(self, relation: int) -> IntArray:
        return self.facts[self._relation_starts[relation] : self._relation_starts[relation + 1]]

    def pairs_of(self, role: int) -> IntArray:
        """The facts of a role's relation, as rows of the entities that it leads from and to."""
        return self.facts_of(role >> 1)[:, :: -2 if role & 1 else 2]

    @cached_property
    def _relation_starts(self) -> IntArray:
        starts = np.empty(len(self.relations) + 1, np.int64)
        find_relations(self.facts, starts)
        return starts

    @cached_property
    def relation_sizes(self) -> IntArray:
        return np.diff(self._relation_starts)

    @cached_property
    def source_counts(self) -> IntArray:
        """How many entities have each role."""
        return np.diff(self.index.role_sources)

    @cached_property
    def target_degrees(self) -> FloatArray:
        """For each role, the mean number of edges of the entities that its edges lead to."""
        degrees = np.diff(self.index.slot_edges[self.index.entity_slots])
        relations, size = self.facts[:, 1], len(self.relations)
        sums = [np.bincount(relations, degrees[self.facts[:, end]], size) for end in (2, 0)]
        return np.ravel(sums / np.maximum(self.relation_sizes, 1), order="F")

    @cached_property
    def functional_roles(self) -> IntArray:
        """Each relation's role from its more functional side: the subject's on a tie."""
        subjects, objects = self.source_counts[0::2], self.source_counts[1::2]
        return (2 * np.arange(len(subjects)) + (objects > subjects)).astype(np.int32)


def _padded(starts: IntArray, length: int) -> IntArray:
    return np.pad(starts, (0, length - len(starts)), mode="edge")
