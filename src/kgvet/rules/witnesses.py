"""Whether, and in how many ways, a body yields given pairs."""

import numpy as np

from kgvet.compute import BoolArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.rules.join import Join, count_matches, first_matches, new_join
from kgvet.rules.plan import make_plan
from kgvet.rules.shape import Shape


def witness_join(graph: Graph, shape: Shape, halt: BoolArray) -> tuple[Join, dict[int, int]]:
    """The body's join for `with_ends` rows, and the register of each variable and constant."""
    plan = make_plan(shape.body(), given=shape.constants + shape.head_variables)
    return new_join(graph, plan, shape.roles, halt), dict(plan.registers)


def with_ends(shape: Shape, rows: IntArray, ends: IntArray) -> IntArray:
    """For each of the head's `ends`, its row (or the one row), and its variables' values."""
    columns = [shape.atoms[0].index(variable) for variable in shape.head_variables]
    rows = np.broadcast_to(rows, (len(ends), rows.shape[-1]))
    return np.ascontiguousarray(np.hstack([rows, ends[:, columns]]), np.int32)


def witness_counts(
    graph: Graph, shape: Shape, row: IntArray, ends: IntArray, most: int, halt: BoolArray
) -> IntArray:
    """For any pairs as the head's two ends, counted up to `most`."""
    head, fits = shape.atoms[0], np.ones(len(ends), np.bool_)
    for column, end in enumerate(head):
        if end < 0 or head[0] == head[1]:
            fits &= ends[:, column] == (row[shape.roles + ~end] if end < 0 else ends[:, 0])
    counts, rows = np.zeros(len(ends), np.int64), with_ends(shape, row, ends[fits])
    if len(rows):
        join, found = witness_join(graph, shape, halt)[0], counts[: len(rows)].copy()
        count_matches(graph.index, join, rows, np.full(len(rows), most - 1), found)
        counts[fits] = found
    return counts


def first_witnesses(graph: Graph, shape: Shape, rows: IntArray, instances: IntArray) -> IntArray:
    """The body's facts in one way that each row's rule yields its instance; or entities of -1.

    The shape is (instances, atoms, 3). Every role must lead from subject to object.
    """
    join, registers = witness_join(graph, shape, np.zeros(1, np.bool_))
    wanted = np.array([registers[end] for ends in shape.atoms[1:] for end in ends])
    out = np.full((len(rows), len(wanted)), -1, np.int32)
    first_matches(graph.index, join, with_ends(shape, rows, instances[:, ::2]), wanted, out)
    ends = out.reshape(len(rows), -1, 2)
    return np.stack([ends[..., 0], rows[:, 1 : len(shape.atoms)] >> 1, ends[..., 1]], axis=2)


def yielded(graph: Graph, shape: Shape, row: IntArray, ends: IntArray, halt: BoolArray) -> IntArray:
    return np.asarray(ends[witness_counts(graph, shape, row, ends, 1, halt) > 0])
