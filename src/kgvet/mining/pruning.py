"""Drops the rules that add nothing to a shorter one."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.mining.shapes import is_closed
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import spell
from kgvet.settings import MiningSettings


def worth_keeping(
    graph: Graph,
    shape: Shape,
    rows: IntArray,
    rules: pl.DataFrame,
    shorter: list[pl.DataFrame],
    settings: MiningSettings,
) -> BoolArray:
    """Which `rules` to keep, given the `shorter` rules that met the thresholds."""
    subsets = list(_closed_subsets(shape))

    def of_sub_rules(column: str, subsets: list[tuple[int, ...]]) -> list[pl.Series]:
        texts = (spell(graph, *_sub_rules(shape, rows, atoms)).to_frame() for atoms in subsets)
        known = pl.concat(shorter).select("rule", column)
        joined = (text.join(known, "rule", "left", maintain_order="left") for text in texts)
        return [table[column].fill_null(-1.0) for table in joined]

    if settings.prune == "none" or not subsets or not len(rows):
        return np.ones(len(rows), np.bool_)
    if settings.prune == "no_gain":
        best = np.max(of_sub_rules(settings.measure, subsets), axis=0)
        return np.asarray(rules[settings.measure].to_numpy() > best)
    # AMIE does not refine a perfect rule, so it misses a rule that only perfect ones lead to.
    keep = rules["pca_confidence"].to_numpy() < 1
    rows = rows[~keep]
    largest = [s for s in subsets if not any(set(s) < set(other) for other in subsets)]
    keep[~keep] = np.min(of_sub_rules("pca_confidence", largest), axis=0) < 1
    return keep


def _closed_subsets(shape: Shape) -> Iterator[tuple[int, ...]]:
    """The atoms, head included, of each shorter closed rule within the shape."""
    for size in range(1, len(shape.atoms) - 1):
        for body in combinations(range(1, len(shape.atoms)), size):
            if is_closed(tuple(shape.atoms[atom] for atom in (0, *body))):
                yield 0, *body


def _sub_rules(shape: Shape, rows: IntArray, atoms: tuple[int, ...]) -> tuple[Shape, IntArray]:
    kept = [shape.atoms[atom] for atom in atoms]
    constants = [y for _, y in kept if y < 0]
    ends = tuple((x, ~constants.index(y) if y < 0 else y) for x, y in kept)
    return replace(shape, atoms=ends), rows[:, [*atoms, *(shape.links + ~y for y in constants)]]
