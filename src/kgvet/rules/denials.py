"""The counts behind a negative rule's measures, as RuDiK defines them (Ortona et al., 2018).

A *counter-example* of a relation is a pair of two entities that some other relation connects,
that lacks the relation, and whose subject or object has it with something else.
"""

import numpy as np

from kgvet.compute import BoolArray, IntArray, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, all_edges, edges, sources
from kgvet.rules.counting.strategies import counter_for
from kgvet.rules.shape import Shape
from kgvet.rules.witnesses import yielded


def counter_examples(graph: Graph, relation: int) -> IntArray:
    """As rows of subject and object. The cost is the degrees of the relation's entities."""
    ends = np.concatenate([graph.sources(2 * relation + side) for side in (0, 1)])
    pairs = np.empty((np.diff(graph.edge_spans(ends)).sum(), 2), np.int32)
    return pairs[
        : _list_counter_examples(graph.index, relation, graph.has_role(2 * relation), pairs)
    ]


def denial_counts(graph: Graph, shape: Shape, rows: IntArray, halt: BoolArray) -> IntArray:
    """Each negative rule's support, body size and PCA body size. Rules share work by body.

    Its support is the counter-examples that it covers. Its PCA body adds the known facts that it
    contradicts.
    """
    counts, counter = np.zeros((len(rows), 3), np.int64), counter_for(graph, shape, halt)
    counts[:, 1] = counter.body_sizes(rows)
    body, connected = None, None
    for at in np.lexsort(rows.T):
        row, relation = rows[at], rows[at, 0] >> 1
        if body != tuple(row[1:]):
            body, connected = tuple(row[1:]), counter.connected_instances(row)
        if connected is None:
            kinds = counter_examples(graph, relation), graph.pairs_of(2 * relation)
            support, known = (len(_covered(graph, shape, row, pairs, halt)) for pairs in kinds)
        else:
            subject, object_ = (graph.have(connected[:, end], 2 * relation + end) for end in (0, 1))
            both = connected[subject & object_]
            held = both[graph.knows(np.insert(both, 1, relation, axis=1))]
            near = ((subject | object_) & (connected[:, 0] != connected[:, 1])).sum()
            support, known = near - (held[:, 0] != held[:, 1]).sum(), len(held)
        counts[at, ::2] = support, support + known
    return counts


def _covered(
    graph: Graph, shape: Shape, row: IntArray, pairs: IntArray, halt: BoolArray
) -> IntArray:
    """The pairs that the body yields. Most lack a role that it needs, which is quicker to see."""
    head = shape.atoms[0]
    for role, ends in zip(row[1:], shape.atoms[1:], strict=False):
        for end, own_role in zip(ends, (role, role ^ 1), strict=True):
            if end >= 0 and end in head:
                pairs = pairs[graph.have(pairs[:, head.index(end)], own_role)]
    return yielded(graph, shape, row, pairs, halt)


@kernel
def _list_counter_examples(
    index: Index, relation: int, is_subject: BoolArray, out: IntArray
) -> int:
    """The neighbours of each subject that are not its objects; then those of each object that
    are no subjects, since the others are listed by then."""
    count = 0
    for side in range(2):
        first, last = sources(index, 2 * relation + side)
        for entity in index.source[first:last]:
            (low, high), (own, end) = all_edges(index, entity), edges(index, entity, 2 * relation)
            previous = -1
            for other in index.near[low:high]:
                is_fact = own < end and index.target[own] == other
                own += is_fact
                out[count, side], out[count, 1 - side] = entity, other
                listed = is_subject[other] if side else is_fact
                count += other != previous and other != entity and not listed
                previous = other
    return count
