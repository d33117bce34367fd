"""The counts behind a negative rule's measures, as RuDiK defines them (Ortona et al., 2018).

A *counter-example* of a relation is a pair of two entities that the graph roles in some other way,
that lacks the relation, and whose subject or object has it with something else.
"""

import numpy as np

from kgvet.compute import BoolArray, IntArray, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, all_edges, edges, first_from, sources
from kgvet.rules.measures import RuleCounter, path_of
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
    counts = np.zeros((len(rows), 3), np.int64)
    counts[:, 1] = RuleCounter(graph, shape, halt).body_sizes(rows)
    body, linked = None, None
    for at in np.lexsort(rows.T):
        row, relation = rows[at], rows[at, 0] >> 1
        if body != tuple(row[1:]):
            body, linked = tuple(row[1:]), _linked_instances(graph, shape, row, halt)
        if linked is None:
            kinds = counter_examples(graph, relation), graph.pairs_of(2 * relation)
            support, known = (len(_covered(graph, shape, row, pairs, halt)) for pairs in kinds)
        else:
            subject, object_ = (graph.have(linked[:, end], 2 * relation + end) for end in (0, 1))
            both = linked[subject & object_]
            held = both[graph.knows(np.insert(both, 1, relation, axis=1))]
            near = ((subject | object_) & (linked[:, 0] != linked[:, 1])).sum()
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


def _linked_instances(
    graph: Graph, shape: Shape, row: IntArray, halt: BoolArray
) -> IntArray | None:
    """The instances whose ends the graph roles, if the body is one role or a path of two."""
    distinct = shape.bindings == "distinct"
    if shape.atoms in (((0, 1), (0, 1)), ((0, 1), (1, 0))) and shape.roles == 2:
        if shape.comparisons:
            return None
        pairs = graph.pairs_of(row[1] ^ shape.atoms[1][0])
        return pairs[pairs[:, 0] != pairs[:, 1]] if distinct else pairs
    if len(path := path_of(shape)) != 2:
        return None
    first, second = (int(row[atom] ^ reverse) for atom, reverse in path)
    found, size = np.empty(0, np.int64), 1 << 18
    while size > len(found):
        found = np.empty(size, np.int64)
        size = _list_linked(graph.index, first ^ 1, second, distinct, found, halt)
    found = np.sort(found[:size])
    found = found[np.diff(found, prepend=-1) != 0]
    return np.column_stack([found >> 32, found & 0xFFFFFFFF])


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


@kernel
def _list_linked(
    index: Index, to_x: int, to_y: int, distinct: bool, out: IntArray, halt: BoolArray
) -> int:
    """Count the linked pairs that one entity reaches by the two roles, once for each such entity.

    Those that fit go to `out` as x << 32 | y. Each member of the smaller side is intersected with
    the larger, by leaps, so a hub between them costs far less than its pairs.
    """
    count, (first, last) = 0, sources(index, to_x)
    for middle in index.source[first:last]:
        few, many = edges(index, middle, to_x), edges(index, middle, to_y)
        swapped = few[1] - few[0] > many[1] - many[0]
        if swapped:
            few, many = many, few
        for x in index.target[few[0] : few[1]]:
            near, end = all_edges(index, x)
            at = many[0]
            while near < end and at < many[1] and not halt[0]:
                y = index.target[at]
                if index.near[near] < y:
                    near = first_from(index.near, near, end, y)
                elif index.near[near] > y:
                    at = first_from(index.target, at, many[1], index.near[near])
                else:
                    if count < len(out):
                        out[count] = np.int64(y) << 32 | x if swapped else np.int64(x) << 32 | y
                    count += not distinct or (x != y and x != middle and y != middle)
                    at += 1
    return count
