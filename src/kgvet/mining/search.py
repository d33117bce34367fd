"""Mining as a whole: which heads and shapes to search, in what order, and what to say of it."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from kgvet.compute import IntArray, Workers
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.mining.closed import ClosedSearch
from kgvet.mining.negative import NegativeMiner
from kgvet.mining.pruning import worth_keeping
from kgvet.mining.shapes import closed_shapes
from kgvet.mining.table import ranked
from kgvet.mining.tally import too_many_rules
from kgvet.progress import Report, silent
from kgvet.rules.measures import COUNTS, with_measures
from kgvet.rules.spelling import spell
from kgvet.settings import MiningSettings

MAX_RULES = 5_000_000
_BATCHES_UNDER_A_LIMIT = 8


@dataclass(frozen=True)
class Mined:
    rules: pl.DataFrame
    """Best first."""
    partial: bool
    """Whether the time limit ended the search. The rules that it found are exact all the same."""
    remark: str | None
    """What the user should know: that the result is partial, or which threshold left no rule."""


def mine(
    graph: Graph,
    settings: MiningSettings,
    type_relation: str | None = None,
    report: Report = silent,
) -> Mined:
    """Short rules come first, so a time limit costs the long ones."""
    heads, thresholds = head_relations(graph, settings), least_supports(graph, settings)
    heads = heads[
        graph.relation_sizes[heads] >= np.maximum(settings.min_head_size, thresholds[heads])
    ]
    type_link = _type_link(graph, settings, type_relation)
    shapes = closed_shapes(
        settings.max_atoms, settings.constants or settings.types, settings.bindings
    )
    # Only what is finished can be returned, so under a time limit the heads go in small batches.
    batches = 1 if settings.time_limit is None else _BATCHES_UNDER_A_LIMIT
    by_size = heads[np.argsort(graph.relation_sizes[heads], kind="stable")]

    passed: list[pl.DataFrame] = []
    kept: list[pl.DataFrame] = []
    with Workers(settings.threads, settings.time_limit) as workers:
        searches = [
            ClosedSearch(graph, settings, batch, thresholds, type_link, workers)
            for batch in np.array_split(by_size, batches)
        ]
        steps = len(shapes) * batches + settings.negative
        for step, (shape, search) in enumerate(product(shapes, searches)):
            stage = f"rules of {len(shape.atoms)} atoms"
            report(step / steps, f"{stage}; {sum(map(len, kept)):,} found so far")
            rows, counts = search.rules(shape)
            if sum(map(len, passed)) + len(rows) > MAX_RULES:
                raise too_many_rules()
            counts = np.column_stack([counts, graph.relation_sizes[rows[:, 0] >> 1]])
            rules = pl.DataFrame(counts, COUNTS, orient="row").with_columns(
                spell(graph, shape, rows)
            )
            passed.append(with_measures(rules))
            keep = worth_keeping(graph, shape, rows, passed[-1], passed[:-1], settings)
            kept.append(passed[-1].filter(keep))
            if workers.out_of_time:
                break
        if settings.negative and not workers.out_of_time:
            report(1 - 1 / steps, stage := "negative rules")
            miner = NegativeMiner(graph, settings, min_support(graph, settings), workers.halt)
            found = workers.map(lambda head: miner.rules(head, thresholds[head]), by_size.tolist())
            kept += [with_measures(rules, negative=True) for rules in found]
        partial = workers.out_of_time

    rules = pl.concat(kept, how="diagonal")
    if settings.max_atoms > 3 and (settings.constants or settings.types):
        rules = rules.unique("rule")  # A cycle through a head's one variable is found both ways.
    rules = ranked(rules, settings.measure, settings.top_k)
    if partial:
        remark = (
            f"The result is partial: time_limit={settings.time_limit:g} ended the search among the "
            f"{stage}. The rules that were found have exact counts."
        )
        return Mined(rules, True, remark)
    return Mined(rules, False, _why_none(graph, settings, searches) if rules.is_empty() else None)


def head_relations(graph: Graph, settings: MiningSettings) -> IntArray:
    everything = np.arange(len(graph.relations))
    wanted = graph.relations.numbers(settings.heads) if settings.heads else everything
    return np.setdiff1d(wanted[wanted >= 0], graph.relations.numbers(settings.exclude_heads))


def min_support(graph: Graph, settings: MiningSettings) -> int:
    return settings.min_support or int(np.clip(len(graph.facts) // 1000, 2, 10))


def least_supports(graph: Graph, settings: MiningSettings) -> IntArray:
    """The support that a rule needs, for each head relation."""
    # Rounded, since 0.07 * 100 is a little more than 7 in floating point.
    covering = np.ceil(np.round(settings.min_head_coverage * graph.relation_sizes, 9))
    return np.maximum(covering.astype(np.int64), min_support(graph, settings))


def _type_link(graph: Graph, settings: MiningSettings, type_relation: str | None) -> int | None:
    if settings.constants or not settings.types:
        return None
    if type_relation is None:
        raise KgvetError("the graph has no type relation. Name it with type_relation when loading.")
    return 2 * int(graph.relations.numbers([type_relation])[0])


def _why_none(graph: Graph, settings: MiningSettings, searches: list[ClosedSearch]) -> str:
    largest = graph.relation_sizes[head_relations(graph, settings)].max(initial=0)
    if not largest:
        return "No rules were found: heads and exclude_heads leave no head relation."
    if largest < settings.min_head_size:
        cause = (
            f"no head has min_head_size={settings.min_head_size} facts (the largest has {largest})"
        )
    elif not any(search.any_supported for search in searches):
        cause = (
            f"no rule reaches both min_support={min_support(graph, settings)} and "
            f"min_head_coverage={settings.min_head_coverage:g}"
        )
    else:
        by_pca = not any(search.any_confident for search in searches)
        by_pca &= settings.min_pca_confidence >= settings.min_confidence
        name = "min_pca_confidence" if by_pca else "min_confidence"
        cause = f"no rule with enough support reaches {name}={getattr(settings, name):g}"
    return f"No rules were found: {cause}. Lower it and mine again."
