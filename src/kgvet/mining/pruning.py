"""Drops the rules that add nothing to a shorter one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.mining.hybrid import Found, Scoring
from kgvet.mining.shapes import is_closed
from kgvet.mining.table import instance_counts
from kgvet.rules.shape import Shape
from kgvet.rules.spelling import spell
from kgvet.settings import MiningSettings


def prune(graph: Graph, found: Sequence[Found], scoring: Scoring) -> list[Found]:
    """The rules that are worth keeping, with their scores. `found` has the shorter ones first."""
    shorter: list[pl.DataFrame] = []
    kept: list[Found] = []
    for each in found:
        shape, rows, settings = each.shape, each.rows, scoring.settings
        to_beat = _scores_to_beat(graph, shape, rows, shorter, [k.rules for k in kept], settings)
        rules = scoring(each, to_beat)
        keep = _worth_keeping(graph, shape, rows, rules, shorter, to_beat, settings)
        shorter.append(rules)
        kept.append(Found(shape, rows[keep], rules.filter(keep)))
    return kept


def _scores_to_beat(
    graph: Graph,
    shape: Shape,
    rows: IntArray,
    shorter: list[pl.DataFrame],
    kept: list[pl.DataFrame],
    settings: MiningSettings,
) -> FloatArray:
    """Given the `shorter` rules that met the thresholds, and the rules that were `kept` so far."""
    to_beat = np.full(len(rows), -0.5)
    if settings.prune == "no_gain":
        for scores in _of_sub_rules(graph, shape, rows, shorter, "score", _closed_subsets(shape)):
            to_beat = np.maximum(to_beat, scores + settings.min_gain)
    # An exception could still lift a rule that is outside the best.
    if settings.top_k and not settings.exceptions and sum(map(len, kept)) >= settings.top_k:
        so_far = pl.concat(rules.select("rule", "score") for rules in kept).unique("rule")
        if len(best := so_far["score"].top_k(settings.top_k).to_numpy()) == settings.top_k:
            to_beat = np.maximum(to_beat, np.nextafter(best.min(), -1))
    return to_beat


def _worth_keeping(
    graph: Graph,
    shape: Shape,
    rows: IntArray,
    rules: pl.DataFrame,
    shorter: list[pl.DataFrame],
    to_beat: FloatArray,
    settings: MiningSettings,
) -> BoolArray:
    keep = (rules["score"].to_numpy() > to_beat) & (
        instance_counts(rules)[:, 0] >= settings.min_new
    )
    if settings.prune == "perfect" and (subsets := _closed_subsets(shape)):
        # AMIE does not refine a perfect rule, so it misses a rule that only perfect ones lead to.
        perfect = rules["pca_confidence"].to_numpy() == 1
        largest = [s for s in subsets if not any(set(s) < set(other) for other in subsets)]
        values = _of_sub_rules(graph, shape, rows[perfect], shorter, "pca_confidence", largest)
        keep[perfect] &= np.min(values, axis=0) < 1
    return np.asarray(keep)


def _of_sub_rules(
    graph: Graph,
    shape: Shape,
    rows: IntArray,
    shorter: list[pl.DataFrame],
    column: str,
    subsets: list[tuple[int, ...]],
) -> list[FloatArray]:
    """For each subset of the atoms, the column's value for each row's sub-rule, or -1."""
    if not subsets or not len(rows):
        return [np.empty(0) for _ in subsets]
    known = pl.concat(rules.select("rule", column) for rules in shorter)
    texts = (spell(graph, *_sub_rules(shape, rows, atoms)).to_frame() for atoms in subsets)
    joined = (text.join(known, "rule", "left", maintain_order="left") for text in texts)
    return [table[column].fill_null(-1.0).to_numpy() for table in joined]


def _closed_subsets(shape: Shape) -> list[tuple[int, ...]]:
    """The atoms, head included, of each shorter closed rule within the shape."""
    body = range(1, len(shape.atoms))
    subsets = ((0, *atoms) for size in body[:-1] for atoms in combinations(body, size))
    return [s for s in subsets if is_closed(tuple(shape.atoms[atom] for atom in s))]


def _sub_rules(shape: Shape, rows: IntArray, atoms: tuple[int, ...]) -> tuple[Shape, IntArray]:
    kept = [shape.atoms[atom] for atom in atoms]
    constants = [y for _, y in kept if y < 0]
    ends = tuple((x, ~constants.index(y) if y < 0 else y) for x, y in kept)
    return replace(shape, atoms=ends), rows[:, [*atoms, *(shape.roles + ~y for y in constants)]]
