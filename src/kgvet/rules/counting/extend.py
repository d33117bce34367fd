"""Support, in general: adds one atom to partial rules, counting all its labels at once."""

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, all_edges, edges, first_at_least
from kgvet.rules.counting.tally import Tally, add, must_stop, settle, tally_rows
from kgvet.rules.join import START, Join, advance, load, new_join
from kgvet.rules.plan import make_plan
from kgvet.rules.shape import Shape

_NEW_VARIABLE, _CONSTANT = -1, -2


def extend(
    graph: Graph,
    shape: Shape,
    rows: IntArray,
    thresholds: IntArray,
    most: int,
    halt: BoolArray,
    only_role: int = -1,
) -> tuple[IntArray, IntArray]:
    """The rows of `shape` that extend `rows` by its last atom and have enough support; and that.

    After an atom with a new variable the support is an upper bound, as distinctness is not checked
    for it yet. Such a rule is not closed, so it gets another atom and an exact count. With an
    `only_role`, an atom with a constant has that role.
    """
    before, (x, y) = shape.without_last_atom(), shape.atoms[-1]
    head = before.head_variables
    plan = make_plan([before.head(), *before.body()], given=before.constants, first=head)
    join = new_join(graph, plan, before.roles, halt)
    y_register = _CONSTANT if y < 0 else plan.registers.get(y, _NEW_VARIABLE)
    registers = np.array([plan.registers[x], y_register, len(head), only_role])

    def count(tally: Tally, first: int) -> int:
        return _count_last_atoms(graph.index, join, rows, registers, thresholds, tally, first)

    parent, key, support = tally_rows(count, len(rows), most, halt).T
    roles, constants = np.hsplit(rows[parent], [before.roles])
    more = [roles, key >> 32, constants, *([key & 0xFFFFFFFF] if y < 0 else [])]
    return np.column_stack(more).astype(np.int32), support


def steps_to_extend(graph: Graph, shape: Shape, rows: IntArray, support: IntArray) -> FloatArray:
    """Roughly how many edges `extend` reads for each row, where it fans out from a variable.

    It does so for a constant, and to close an atom that has just brought in a new variable.
    """
    before = shape.without_last_atom()
    if shape.atoms[-1][1] < 0:
        variable = shape.atoms[-1][0]
    elif len(before.atoms) > 1 and before.variables != before.without_last_atom().variables:
        variable = before.atoms[-1][0]
    else:
        return np.zeros(len(rows))
    atom = next(atom for atom, ends in enumerate(before.atoms) if variable in ends)
    role = rows[:, atom] ^ (before.atoms[atom][0] == variable)
    return np.asarray(support * graph.target_degrees[role])


@kernel
def _count_last_atoms(
    index: Index,
    join: Join,
    rows: IntArray,
    registers: IntArray,
    thresholds: IntArray,
    tally: Tally,
    first: int,
) -> int:
    """For every match of every row, tally the edges that could be its next atom.

    `registers` gives the atom's two ends, the head's last variable, and the only role that may
    have a constant, or -1. Keys are role << 32 | constant.
    """
    for row in range(first, len(rows)):
        load(join, rows[row])
        level = START
        while not must_stop(tally) and advance(index, join, level):
            level = join.resume
            fact = np.int64(join.registers[1]) << 32 | join.registers[registers[2]]
            x = join.registers[registers[0]]
            if registers[1] >= 0:
                y = join.registers[registers[1]]
                low, high = all_edges(index, x)
                at = first_at_least(index.near, low, high, y)
                while at < high and index.near[at] == y:
                    add(tally, np.int64(index.near_role[at]) << 32, fact)
                    at += 1
                continue
            if registers[1] == _CONSTANT and registers[3] >= 0:
                low, high = edges(index, x, registers[3])
                for constant in index.target[low:high]:
                    add(tally, registers[3] << 32 | constant, fact)
                continue
            for slot in range(index.entity_slots[x], index.entity_slots[x + 1]):
                key = np.int64(index.slot_role[slot]) << 32
                if registers[1] == _NEW_VARIABLE:
                    add(tally, key, fact)
                else:
                    for edge in range(index.slot_edges[slot], index.slot_edges[slot + 1]):
                        add(tally, key | index.target[edge], fact)
        if not settle(tally, row, thresholds[row]):
            return row
    return len(rows)
