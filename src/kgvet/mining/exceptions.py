"""Adds to a closed rule the negated atoms that best explain its wrong predictions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.graph.graph import Graph
from kgvet.mining.effects import exception_effects, places
from kgvet.mining.executor import Executor
from kgvet.mining.hybrid import Found, Scoring
from kgvet.mining.table import EXCEPTION_CONFIDENCE, NEW, instance_counts, measured
from kgvet.mining.thresholds import meets_thresholds
from kgvet.rules.counting.strategies import counter_for
from kgvet.rules.sampling import sample_instances
from kgvet.rules.shape import Shape
from kgvet.settings import MiningSettings

LEAST_CONFIDENCE = 0.01
"""No exception saves a rule below this, and its many instances are costly to count."""

_SAMPLE = np.array([300, 1000])
"""Of each rule's new instances, and of its known ones."""

_RULES_A_TASK = 64
_TYPE, _BINARY, _CONSTANT = range(3)


class ExceptionMiner:
    """Picks exceptions on a sample of each rule's instances, and then counts them exactly."""

    def __init__(
        self, executor: Executor, settings: MiningSettings, type_role: int | None, scoring: Scoring
    ) -> None:
        self._graph, self._settings, self._scoring = executor.graph, settings, scoring
        self._type_role, self._executor = -1 if type_role is None else type_role, executor

    def rules(self, shape: Shape, rows: IntArray, parents: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The rules that improve on `parents`, which are the scored rules of the rows."""
        sizes, settings = instance_counts(parents), self._settings
        open_ = np.flatnonzero(
            (sizes[:, 0] > 0) & (parents["confidence"] >= LEAST_CONFIDENCE).to_numpy()
        )
        tasks = max(len(open_) // _RULES_A_TASK, 4 * self._executor.width)
        parts = (open_[turn::tasks] for turn in range(min(tasks, len(open_))))
        job = partial(_picks, shape, settings, self._type_role)
        if not (
            found := list(self._executor.run(job, ((at, rows[at], sizes[at]) for at in parts)))
        ):
            return
        picks, improved = pl.concat(found), []
        for (place,), own in picks.group_by("place"):
            ends = places(shape)[place]
            roles, constants = np.hsplit(rows[own["row"]], [shape.roles])
            role, constant = own.select("role", "constant").to_numpy().T
            more = [roles, role, constants, *([constant] if ends[1] < 0 else [])]
            revised = replace(shape, exceptions=(ends,)), np.column_stack(more).astype(np.int32)
            improved.append(self._improved(*revised, own, parents[own["row"]]))
        if improved and not self._executor.out_of_time:
            rules = pl.concat(improved).sort("score", "rule", descending=[True, False])
            yield _first(rules, settings.max_exceptions).drop("row", "kind")

    def _improved(
        self, shape: Shape, rows: IntArray, picks: pl.DataFrame, parents: pl.DataFrame
    ) -> pl.DataFrame:
        settings, parts = self._settings, np.array_split(rows, 4 * self._executor.width)
        counts = list(self._executor.run(partial(_counts, shape), parts))
        if self._executor.out_of_time:
            return pl.DataFrame()
        before = parents.select(improves="rule", new_before=NEW)
        rules = measured(self._graph, shape, rows, np.concatenate(counts))
        rules = rules.with_columns(*before, *picks.select("row", "kind"))
        rules = rules.with_columns(EXCEPTION_CONFIDENCE).drop("new_before")

        removed = instance_counts(parents) - instance_counts(rules)
        size, support = (parents[column].to_numpy() for column in ("body_size", "support"))
        keep = (
            meets_thresholds(rules, self._graph, settings)
            & (rules["exception_confidence"].to_numpy() >= settings.min_exception_confidence)
            & (removed[:, 1] <= settings.exception_tolerance * support + 1e-9)
        )
        chances = by_chance(removed[keep, 1], removed[keep].sum(axis=1), support[keep], size[keep])
        keep[keep] = chances <= settings.max_exception_chance
        to_beat = parents["score"].to_numpy()[keep] + settings.min_gain
        rules = self._scoring(Found(shape, rows[keep], rules.filter(keep)), to_beat)
        return rules.filter(pl.col("score") > to_beat, settings.min_new <= NEW)


def _picks(
    shape: Shape,
    settings: MiningSettings,
    type_role: int,
    graph: Graph,
    halt: BoolArray,
    task: tuple[IntArray, IntArray, IntArray],
) -> pl.DataFrame:
    """For some rows, twice as many atoms as will be kept, each with its own effect."""
    part, rows, sizes = task
    wanted = np.tile(_SAMPLE, (len(part), 1))
    sample = sample_instances(graph, shape, rows, sizes, wanted, settings.seed, halt)
    seen = np.bincount(2 * sample.rule + sample.known, minlength=wanted.size).reshape(-1, 2)
    shares = seen * [settings.min_exception_confidence, settings.exception_tolerance]
    bounds = np.column_stack([np.ceil(shares[:, 0] - 1e-9), shares[:, 1] + 1e-9]).astype(int)
    atoms = exception_effects(graph, shape, rows, sample, bounds, halt)

    binary, role = atoms["place"].to_numpy() >= len(shape.variables), atoms["role"].to_numpy()
    holders = np.diff(graph.spans(atoms["constant"].to_numpy(), role ^ 1))[:, 0]
    left = seen[atoms["row"]] - atoms.select("new", "known").to_numpy()
    atoms = atoms.with_columns(
        row=part[atoms["row"]],
        kind=np.select([binary, role == type_role], [_BINARY, _TYPE], _CONSTANT),
        holders=np.where(binary, graph.relation_sizes[role >> 1], holders),
        confidence=left[:, 1] / np.maximum(left.sum(axis=1), 1),
    )
    # A constant that one entity alone has only names that entity.
    atoms = atoms.filter(binary | (holders > 1)).sort(
        "confidence", "kind", "holders", "place", "role", "constant",
        descending=[True, False, True, False, False, False],
    )  # fmt: skip
    atoms = atoms.unique(["row", "effect"], keep="first", maintain_order=True)
    return _first(atoms, 2 * settings.max_exceptions)


def _counts(shape: Shape, graph: Graph, halt: BoolArray, rows: IntArray) -> IntArray:
    return counter_for(graph, shape, halt).counts(rows)


def by_chance(
    lost: ArrayLike, removed: ArrayLike, support: ArrayLike, size: ArrayLike
) -> FloatArray:
    """How often so many instances, removed at random, cost no more known ones: Fisher's test."""
    from scipy.stats import hypergeom

    return np.asarray(hypergeom.cdf(lost, size, support, removed))


def _first(table: pl.DataFrame, count: int) -> pl.DataFrame:
    """Of each kind, for each row."""
    return table.filter(pl.int_range(pl.len()).over("row", "kind") < count)
