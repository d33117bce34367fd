"""The exact search for closed rules: shape by shape, support first, and sizes for the survivors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, IntArray, Workers
from kgvet.graph.graph import Graph
from kgvet.mining.extend import extend
from kgvet.mining.pruning import worth_keeping
from kgvet.mining.shapes import closed_shapes, without_last_atom
from kgvet.mining.table import ranked
from kgvet.mining.triangles import TRIANGLE, triangles
from kgvet.progress import Report, silent
from kgvet.rules.measures import Counter, with_measures
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import spell
from kgvet.settings import MiningSettings

MAX_CANDIDATES = 20_000_000
_MAX_REPEATS = 3


@dataclass(frozen=True)
class Mined:
    rules: pl.DataFrame
    """Best first."""
    remark: str | None
    """What the user should know: which threshold left no rule."""


def mine(graph: Graph, settings: MiningSettings, report: Report = silent) -> Mined:
    with Workers(settings.threads) as workers:
        return _Search(graph, settings, workers).run(report)


class _Search:
    def __init__(self, graph: Graph, settings: MiningSettings, workers: Workers) -> None:
        self.graph, self.settings, self.workers = graph, settings, workers
        self.min_support = settings.min_support or int(np.clip(len(graph.facts) // 1000, 2, 10))
        covering = np.ceil(settings.min_head_coverage * graph.relation_sizes).astype(np.int64)
        self.thresholds = np.maximum(covering, self.min_support)
        self.frequent: dict[Shape, tuple[IntArray, IntArray]] = {}
        self.passed_pca = 0

    def run(self, report: Report) -> Mined:
        settings = self.settings
        shapes = closed_shapes(settings.max_atoms, False, settings.bindings)
        measured: list[pl.DataFrame] = []
        kept = []
        for done, shape in enumerate(shapes):
            report(done / len(shapes), f"rules of {len(shape.atoms)} atoms")
            rows, rules = self._measured(shape)
            shorter = pl.concat(measured or [rules])
            kept.append(
                rules.filter(worth_keeping(self.graph, shape, rows, rules, shorter, settings))
            )
            measured.append(rules)
        rules = ranked(pl.concat(kept), settings.measure)
        return Mined(rules, self._why_none() if rules.is_empty() else None)

    def _heads(self) -> IntArray:
        large = self.graph.relation_sizes >= np.maximum(
            self.settings.min_head_size, self.thresholds
        )
        return self.graph.functional_links[large][:, None]

    def _frequent(self, shape: Shape) -> tuple[IntArray, IntArray]:
        """The shape's rows that have enough support, and that support."""
        if shape not in self.frequent:
            if shape.atoms == TRIANGLE:
                grow, parents = triangles, self._heads()
            else:
                before = without_last_atom(shape)
                grow = extend
                parents = self._heads() if len(before.atoms) == 1 else self._frequent(before)[0]

            def task(rows: IntArray) -> IntArray:
                thresholds = self.thresholds[rows[:, 0] >> 1]
                rows, support = grow(
                    self.graph, shape, rows, thresholds, MAX_CANDIDATES, self.workers.halt
                )
                return np.column_stack([rows, support])[_allowed(shape, rows)]

            table = self._in_parallel(task, parents)
            self.frequent[shape] = table[:, :-1].astype(np.int32), table[:, -1]
        return self.frequent[shape]

    def _measured(self, shape: Shape) -> tuple[IntArray, pl.DataFrame]:
        """The shape's rows that meet every threshold, and their text and measures."""
        settings = self.settings
        counter = Counter(self.graph, shape, self.workers.halt)
        least = max(settings.min_pca_confidence, settings.min_confidence, 1e-9)

        def with_pca(table: IntArray) -> IntArray:
            rows, support = table[:, :-1].astype(np.int32), table[:, -1]
            sizes = counter.pca_body_sizes(rows, (support / least).astype(np.int64) + 1)
            return np.column_stack([table, sizes])[support / sizes >= least]

        def with_body(table: IntArray) -> IntArray:
            return np.column_stack([table, counter.body_sizes(table[:, :-2].astype(np.int32))])

        table = self._in_parallel(with_pca, np.column_stack(self._frequent(shape)))
        self.passed_pca += len(table)
        table = table[np.lexsort(table[:, 1:-2].T)]  # Rules with one body go to one task.
        table = self._in_parallel(with_body, table, together=True)
        table = table[table[:, -3] / table[:, -1] >= settings.min_confidence]
        rows = table[:, :-3].astype(np.int32)
        counts = {
            "rule": spell(self.graph, shape, rows),
            "support": table[:, -3],
            "pca_body_size": table[:, -2],
            "body_size": table[:, -1],
            "head_size": self.graph.relation_sizes[rows[:, 0] >> 1],
        }
        return rows, with_measures(pl.DataFrame(counts))

    def _in_parallel(
        self, task: Callable[[IntArray], IntArray], table: IntArray, together: bool = False
    ) -> IntArray:
        count = max(1, min(len(table), 8 * self.workers.threads))
        parts = (
            np.array_split(table, count) if together else [table[i::count] for i in range(count)]
        )
        return np.concatenate(list(self.workers.map(task, map(np.ascontiguousarray, parts))))

    def _why_none(self) -> str:
        settings, largest = self.settings, self.graph.relation_sizes.max()
        if largest < settings.min_head_size:
            cause = (
                f"no relation has min_head_size={settings.min_head_size} facts "
                f"(the largest has {largest})"
            )
        elif not any(len(rows) for rows, _ in self.frequent.values()):
            cause = (
                f"no rule reaches both min_support={self.min_support} and "
                f"min_head_coverage={settings.min_head_coverage:g}"
            )
        elif self.passed_pca or settings.min_confidence > settings.min_pca_confidence:
            cause = (
                f"no rule with enough support reaches min_confidence={settings.min_confidence:g}"
            )
        else:
            cause = (
                "no rule with enough support reaches "
                f"min_pca_confidence={settings.min_pca_confidence:g}"
            )
        return f"No rules were found: {cause}. Lower it and mine again."


def _allowed(shape: Shape, rows: IntArray) -> BoolArray:
    """Whether the last atom is new to its rule, and in order among those with the same ends."""

    def label(atom: int) -> IntArray:
        y = shape.atoms[atom][1]
        return rows[:, atom].astype(np.int64) << 32 | (rows[:, shape.links + ~y] if y < 0 else 0)

    last = len(shape.atoms) - 1
    relations = rows[:, : shape.links] >> 1
    allowed: BoolArray = (relations == relations[:, last:]).sum(axis=1) <= _MAX_REPEATS
    ends = [(x, max(y, -1)) for x, y in shape.atoms]
    for atom in (atom for atom in range(last) if ends[atom] == ends[last]):
        allowed &= label(atom) < label(last) if atom else label(atom) != label(last)
    return allowed
