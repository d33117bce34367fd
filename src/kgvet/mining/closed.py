"""The exact search for closed rules: support first, and sizes only for the survivors."""

from functools import partial

import numpy as np

from kgvet.arrays import distinct_rows
from kgvet.compute import BoolArray, IntArray
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.mining.executor import Executor, Job
from kgvet.mining.shapes import MAX_REPEATS
from kgvet.rules.counting.general import Counter
from kgvet.rules.counting.strategies import counter_for
from kgvet.rules.counting.tally import too_many_rules
from kgvet.rules.shape import Shape
from kgvet.settings import MiningSettings

MAX_CANDIDATES = 16_000_000
"""Of one shape, with enough support."""

MAX_STEPS = 2e10
"""For one partial rule: a minute or two. Only a hub takes a rule past it."""

_TASKS_A_THREAD = 8


class ClosedSearch:
    """For some head relations. A shape's rows grow from those of the shape one atom shorter."""

    def __init__(
        self,
        executor: Executor,
        settings: MiningSettings,
        relations: IntArray,
        thresholds: IntArray,
        type_role: int | None,
    ) -> None:
        """`thresholds` is each relation's least support. A `type_role` alone has constants."""
        self._graph, self._settings, self._executor = executor.graph, settings, executor
        self._relations, self._thresholds, self._type_role = relations, thresholds, type_role
        self._supported: dict[Shape, IntArray] = {}
        self.any_supported = self.any_confident = False
        """Whether a closed rule has met the thresholds of support; and then of PCA confidence."""

    def rules(self, shape: Shape) -> tuple[IntArray, IntArray]:
        """The rows that meet every threshold, and their support, body size and PCA body size."""
        settings, supported = self._settings, self._with_support(shape)
        least = max(settings.min_pca_confidence, settings.min_confidence)
        table = self._in_parallel(partial(_with_pca_size, shape, least), supported, body_of=shape)
        self.any_supported |= len(supported) > 0
        self.any_confident |= len(table) > 0
        table = self._in_parallel(partial(_with_body_size, shape), table, body_of=shape)
        table = table[table[:, -3] / table[:, -1] >= settings.min_confidence]
        return table[:, :-3].astype(np.int32), table[:, [-3, -1, -2]]

    def _with_support(self, shape: Shape) -> IntArray:
        """The shape's rows that have enough support, with that as a last column."""
        if shape in self._supported:
            return self._supported[shape]
        if len(shape.atoms) == 1:
            return self._heads(shape)
        counter = counter_for(self._graph, shape, self._executor.halt)
        table = self._with_support(counter.parent)
        if self._settings.time_limit is None:
            self._refuse_hubs(counter, table)
        job = partial(_extended, shape, self._thresholds, self._type_role)
        table = self._in_parallel(job, table)
        if len(shape.atoms) < self._settings.max_atoms:
            self._supported[shape] = table
        return table

    def _refuse_hubs(self, counter: Counter, parents: IntArray) -> None:
        steps = counter.steps_to_extend(parents[:, :-1], parents[:, -1], self._type_role)
        if len(heads := np.unique(parents[steps > MAX_STEPS, 0] >> 1)):
            raise KgvetError(
                "a hub makes these rules too costly for the heads "
                f"{', '.join(self._graph.relations.terms(heads))}.\nPut those in exclude_heads, "
                "lower max_atoms, turn constants off, or set a time_limit."
            )

    def _heads(self, shape: Shape) -> IntArray:
        graph, relations = self._graph, self._relations
        if not shape.constants:
            return np.column_stack(
                [graph.functional_roles[relations], graph.relation_sizes[relations]]
            )
        # A slot of edges that leave an entity is the facts of one head with it as the constant.
        index = graph.index
        sizes, relation = np.diff(index.slot_edges), index.slot_role >> 1
        least = np.maximum(self._thresholds, self._settings.min_head_size)
        slots = np.flatnonzero(np.isin(relation, relations) & (sizes >= least[relation]))
        constants = np.searchsorted(index.entity_slots, slots, side="right") - 1
        heads = np.column_stack([index.slot_role[slots] ^ 1, constants, sizes[slots]])
        return heads[_allowed(shape, heads, self._type_role)]

    def _in_parallel(
        self, job: Job[IntArray, IntArray], table: IntArray, body_of: Shape | None = None
    ) -> IntArray:
        """The job's results for the table. Rows with one `body_of` their shape share a task.

        With no shape, the rows with most support, which cost most, are dealt out evenly and first.
        """
        count = _TASKS_A_THREAD * self._executor.width
        if body_of:
            turns = distinct_rows(table[:, 1 : body_of.roles])[1] % count
        else:
            turns = np.argsort(np.argsort(-table[:, -1], kind="stable")) % count
        results: list[IntArray] = []
        for result in self._executor.run(job, [table[turns == turn] for turn in np.unique(turns)]):
            results.append(result)
            if sum(map(len, results)) > MAX_CANDIDATES:
                raise too_many_rules()
        return np.concatenate(results or [job(self._graph, self._executor.halt, table[:0])])


def _extended(
    shape: Shape,
    thresholds: IntArray,
    type_role: int | None,
    graph: Graph,
    halt: BoolArray,
    table: IntArray,
) -> IntArray:
    parents, least = table[:, :-1].astype(np.int32, "C"), thresholds[table[:, 0] >> 1]
    counter = counter_for(graph, shape, halt)
    rows, support = counter.extend(parents, least, MAX_CANDIDATES // 2, type_role)
    return np.column_stack([rows, support])[_allowed(shape, rows, type_role)]


def _with_pca_size(
    shape: Shape, least: float, graph: Graph, halt: BoolArray, table: IntArray
) -> IntArray:
    """Only the rows whose PCA confidence is `least` or more."""
    rows, support = table[:, :-1].astype(np.int32), table[:, -1]
    limits = np.minimum(support / max(least, 1e-30), 2.0**62).astype(np.int64) + 1
    sizes = counter_for(graph, shape, halt).pca_body_sizes(rows, limits)
    return np.column_stack([table, sizes])[support / np.maximum(sizes, 1) >= least]


def _with_body_size(shape: Shape, graph: Graph, halt: BoolArray, table: IntArray) -> IntArray:
    sizes = counter_for(graph, shape, halt).body_sizes(table[:, :-2].astype(np.int32))
    return np.column_stack([table, sizes])


def _allowed(shape: Shape, rows: IntArray, type_role: int | None) -> BoolArray:
    """Whether the last atom is new to its rule, and in order among those with the same ends."""

    def label(atom: int) -> IntArray:
        y = shape.atoms[atom][1]
        constant = rows[:, shape.roles + ~y] if y < 0 else 0
        return rows[:, atom].astype(np.int64) << 32 | constant

    last, relations = len(shape.atoms) - 1, rows[:, : shape.roles] >> 1
    allowed: BoolArray = (relations == relations[:, last:]).sum(axis=1) <= MAX_REPEATS
    ends = [(x, max(y, -1)) for x, y in shape.atoms]
    for atom in (atom for atom in range(last) if ends[atom] == ends[last]):
        allowed &= label(atom) < label(last) if atom else label(atom) != label(last)
    if type_role is not None and ends[last][1] < 0:
        allowed &= rows[:, last] == type_role
    return allowed
