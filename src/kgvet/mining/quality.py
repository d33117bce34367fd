"""RuLES's μ2: how plausible an embedding finds the new facts that a rule yields."""

from functools import partial
from itertools import pairwise, starmap

import numpy as np

from kgvet.arrays import distinct_rows
from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.embedding.scorers import Judge
from kgvet.graph.graph import Graph
from kgvet.mining.executor import Executor
from kgvet.rules.sampling import sample_instances
from kgvet.rules.shape import Shape

_RULES_A_TASK, _FACTS_AT_ONCE = 2048, 1 << 14


class Quality:
    """Each fact is judged once, whichever rules yield it."""

    def __init__(self, executor: Executor, judge: Judge, seed: int) -> None:
        self._executor, self._judge, self._seed = executor, judge, seed
        self._judged: dict[int, tuple[IntArray, FloatArray]] = {}
        """For each relation, its judged pairs as subject << 32 | object, ascending; and how."""

    def of(self, shape: Shape, rows: IntArray, sizes: IntArray, wanted: IntArray) -> FloatArray:
        """The mean over about `wanted` new instances of each row; NaN if time ran out.

        `sizes` has the numbers of new and of known instances.
        """
        wanted = np.column_stack([wanted, np.zeros_like(wanted)])
        # The rules of one head stay together, since only they can share ranks.
        order, width = np.argsort(rows[:, 0] >> 1, kind="stable"), self._executor.width
        sums, counts = np.zeros((2, len(rows)))
        for batch in np.array_split(order, 1 + len(order) // (_RULES_A_TASK * width)):
            shares = (batch[turn :: 4 * width] for turn in range(min(4 * width, len(batch))))
            tasks = ((at, rows[at], sizes[at], wanted[at]) for at in shares)
            drawn = list(self._executor.run(partial(_draw, shape, self._seed), tasks))
            if self._executor.out_of_time or not drawn:
                break
            rule, facts = map(np.concatenate, zip(*drawn, strict=True))
            np.add.at(sums, rule, self._plausibilities(facts))
            np.add.at(counts, rule, 1)
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)

    def _plausibilities(self, facts: IntArray) -> FloatArray:
        facts, back = distinct_rows(facts[:, [2, 0, 1]])
        facts = facts[:, [1, 2, 0]]  # Now by relation, and then by subject and object.
        pairs, found = facts[:, 0].astype(np.int64) << 32 | facts[:, 2], np.full(len(facts), np.nan)
        relations, starts = np.unique(facts[:, 1], return_index=True)
        slices = starmap(slice, pairwise([*starts, len(facts)]))
        spans = dict(zip(relations.tolist(), slices, strict=True))
        for relation in spans.keys() & self._judged.keys():
            (judged, values), own = self._judged[relation], spans[relation]
            at = np.searchsorted(judged, pairs[own]).clip(max=len(judged) - 1)
            found[own] = np.where(judged[at] == pairs[own], values[at], np.nan)

        # A judge is far quicker with many facts at once, so the relations share their batches.
        missing = np.flatnonzero(is_new := np.isnan(found))
        for start in range(0, len(missing), _FACTS_AT_ONCE):
            if not self._executor.out_of_time:
                batch = missing[start : start + _FACTS_AT_ONCE]
                found[batch] = self._judge(facts[batch])

        for relation, own in spans.items():
            judged, values = self._judged.get(relation, (pairs[:0], found[:0]))
            new_pairs, new_values = pairs[own][is_new[own]], found[own][is_new[own]]
            at = np.searchsorted(judged, new_pairs)
            self._judged[relation] = (
                np.insert(judged, at, new_pairs),
                np.insert(values, at, new_values),
            )
        return found[back]


def _draw(
    shape: Shape, seed: int, graph: Graph, halt: BoolArray, task: tuple[IntArray, ...]
) -> tuple[IntArray, IntArray]:
    """Some rules' sampled new instances, each with the place of its rule."""
    places, rows, sizes, wanted = task
    sample = sample_instances(graph, shape, rows, sizes, wanted, seed, halt)
    return places[sample.rule], sample.facts(rows)
