"""The counts behind a negative rule's measures, as RuDiK defines them (Ortona et al., 2018)."""

from functools import cached_property

import numpy as np

from kgvet.compute import BoolArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.graph.index import spanned
from kgvet.rules.join import count_matches, new_join
from kgvet.rules.measures import Counter
from kgvet.rules.plan import make_plan
from kgvet.rules.shape import Shape


class Examples:
    """A relation's facts and counter-examples, as pairs of subject and object.

    A *counter-example* is a pair of two entities that the graph links in some other way, that
    lacks the relation, and whose subject or object has it with something else.
    """

    def __init__(self, graph: Graph, relation: int, halt: BoolArray) -> None:
        self._graph, self._relation, self._halt = graph, relation, halt
        self.facts = graph.facts_of(relation)[:, ::2]

    @cached_property
    def counter_examples(self) -> IntArray:
        graph, packed = self._graph, []
        for side in range(2):
            ends = graph.sources(2 * self._relation + side)
            rows, edges = spanned(graph.edge_spans(ends))
            own, other = ends[rows].astype(np.int64), graph.index.near[edges].astype(np.int64)
            packed.append((other << 32 | own if side else own << 32 | other)[own != other])
        pairs = np.sort(np.concatenate(packed))
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        facts = np.column_stack(
            [pairs >> 32, np.full(len(pairs), self._relation), pairs & 0xFFFFFFFF]
        )
        return facts[~graph.knows(facts), ::2].astype(np.int32)

    def covered(self, shape: Shape, row: IntArray, pairs: IntArray) -> BoolArray:
        """Whether the body of a rule with the head variables 0 and 1 yields each pair."""
        graph, possible = self._graph, np.ones(len(pairs), np.bool_)
        for link, ends in zip(row[1:], shape.atoms[1:], strict=False):
            for end, own_link in zip(ends, (link, link ^ 1), strict=True):
                if end in (0, 1):
                    possible &= graph.has_link(own_link)[pairs[:, end]]
        plan = make_plan(shape.body(), given=[*shape.constants, 0, 1])
        rows = np.hstack([np.tile(row, (possible.sum(), 1)), pairs[possible]]).astype(np.int32, "C")
        counts, join = np.zeros(len(rows), np.int64), new_join(graph, plan, shape.links, self._halt)
        count_matches(graph.index, join, rows, np.zeros(len(rows), np.int64), counts)
        possible[possible] = counts > 0
        return possible

    def counts(self, shape: Shape, row: IntArray) -> tuple[int, int, int, int]:
        """A negative rule's support, body size, PCA body size and head size.

        Its support is the counter-examples that it covers, out of a head size of all of them. Its
        PCA body adds the known facts that it contradicts.
        """
        support = int(self.covered(shape, row, self.counter_examples).sum())
        contradicted = int(self.covered(shape, row, self.facts).sum())
        (size,) = Counter(self._graph, shape, self._halt).body_sizes(row[None])
        return support, size, support + contradicted, len(self.counter_examples)
