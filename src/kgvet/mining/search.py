"""Mining as a whole: which heads and shapes to search, in what order, and what to say of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from kgvet.embedding.scorers import Judge
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.graph.schema import Selection
from kgvet.mining.closed import ClosedSearch
from kgvet.mining.constraints import mine_constraints
from kgvet.mining.exceptions import ExceptionMiner
from kgvet.mining.executor import Executor
from kgvet.mining.hybrid import Found, Scoring
from kgvet.mining.negative import negative_rules
from kgvet.mining.pruning import prune
from kgvet.mining.quality import Quality
from kgvet.mining.shapes import closed_shapes
from kgvet.mining.table import by_counts, measured, ranked
from kgvet.mining.thresholds import head_relations, least_supports, left_out
from kgvet.mining.why_none import lacks_patterns, why_none
from kgvet.progress import Report, silent
from kgvet.rules.atoms import Constant
from kgvet.rules.counting.tally import too_many_rules
from kgvet.rules.rule import Rule
from kgvet.settings import MiningSettings

MAX_RULES = 5_000_000
_BATCHES_UNDER_A_LIMIT = 8


@dataclass(frozen=True)
class Mined:
    rules: pl.DataFrame
    """Best first."""
    constraints: list[Rule]
    partial: bool
    """Whether the time limit ended the search. The rules that it found are exact all the same."""
    remark: str | None
    """What the user should know: that the result is partial, or which threshold left no rule."""
    judged: bool
    """Whether the scores include μ2."""


def mine(
    graph: Graph,
    settings: MiningSettings,
    type_relation: str | None = None,
    judge: Judge | None = None,
    report: Report = silent,
    new_executor: Callable[[Graph, MiningSettings], Executor] = Executor,
) -> Mined:
    """Short rules come first, so a time limit costs the long ones. A `judge` gives μ2."""
    omitted, in_vain = left_out(graph, settings), lacks_patterns(graph, type_relation)
    # Only whole relations are taken out for the search, so that other rules keep their counts.
    graph = Selection(graph, omitted.relations).rest if len(omitted.classes) else omitted.rest
    heads, thresholds = head_relations(graph, settings), least_supports(graph, settings)
    heads = heads[
        graph.relation_sizes[heads] >= np.maximum(settings.min_head_size, thresholds[heads])
    ]
    type_role = _type_role(graph, settings, type_relation)
    shapes = closed_shapes(
        settings.max_atoms, settings.constants or settings.types, settings.bindings
    )
    # Only what is finished can be returned, so under a time limit the heads go in small batches.
    batches = 1 if settings.time_limit is None else _BATCHES_UNDER_A_LIMIT
    by_size = heads[np.argsort(graph.relation_sizes[heads], kind="stable")]

    found: list[Found] = []
    with new_executor(graph, settings) as executor:
        only = None if settings.constants else type_role
        searches = [
            ClosedSearch(executor, settings, batch, thresholds, only)
            for batch in np.array_split(by_size, batches)
        ]
        steps = len(shapes) * batches + bool(judge) + settings.exceptions + settings.negative
        for shape, search in product(shapes, searches):
            stage, count = f"rules of {len(shape.atoms)} atoms", sum(len(f.rows) for f in found)
            report(len(found) / steps, f"{stage}; {count:,} found so far")
            rows, counts = search.rules(shape)
            if count + len(rows) > MAX_RULES:
                raise too_many_rules()
            found.append(Found(shape, rows, measured(graph, shape, rows, counts)))
            if executor.out_of_time:
                break

        if judge and not executor.out_of_time:
            report(len(found) / steps, stage := "embedding's ranks")
        scoring, pruned = _scored(executor, settings, found, judge)
        kept = [each.rules for each in pruned]

        if settings.exceptions and not executor.out_of_time:
            report(1 - (1 + settings.negative) / steps, stage := "exceptions")
            revising = ExceptionMiner(executor, settings, type_role, scoring)
            kept += [rules for parents in pruned for rules in revising.rules(*parents)]
        if settings.negative and not executor.out_of_time:
            report(1 - 1 / steps, stage := "negative rules")
            kept += [
                by_counts(rules, settings.measure)
                for rules in negative_rules(executor, settings, by_size)
            ]
        constraints: list[Rule] = []
        if settings.constraints and not settings.min_new and not executor.out_of_time:
            stage, job = "constraints", partial(mine_constraints, omitted, heads)
            constraints = next(executor.map(job, [executor.halt]), [])
        cut_short = executor.out_of_time

    rules = pl.concat(kept, how="diagonal")
    if settings.max_atoms > 3 and (settings.constants or settings.types):
        rules = rules.unique("rule")  # A cycle through a head's one variable is found both ways.
    if len(omitted.classes):
        named = [f", {Constant(term)})" for term in graph.entities.terms(omitted.classes)]
        rules = rules.filter(~pl.col("rule").str.contains_any(named))
    rules = ranked(rules, settings.top_k)
    if settings.top_k:
        constraints = constraints[: settings.top_k - len(rules)]
    remark, judged = None, scoring.quality is not None
    if cut_short:
        remark = (
            f"The result is partial: time_limit={settings.time_limit:g} ended the search among the "
            f"{stage}. The rules that were found have exact counts"
        ) + (", and are ranked by those alone." if judge and not judged else ".")
    elif rules.is_empty():
        any_passed = any(len(each.rows) for each in found)
        remark = in_vain or why_none(graph, settings, searches, any_passed)
    return Mined(rules, constraints, cut_short, remark, judged)


def _scored(
    executor: Executor, settings: MiningSettings, found: list[Found], judge: Judge | None
) -> tuple[Scoring, list[Found]]:
    """The rules worth keeping: by the hybrid score if there is time, and else by their counts."""
    if judge and not executor.out_of_time:
        quality = Quality(executor, judge, settings.seed)
        hybrid = Scoring(settings, quality).calibrated(found)
        pruned = prune(executor.graph, found, hybrid)
        if not executor.out_of_time:
            return hybrid, pruned
    plain = Scoring(settings, None)
    return plain, prune(executor.graph, found, plain)


def _type_role(graph: Graph, settings: MiningSettings, type_relation: str | None) -> int | None:
    if type_relation is not None:
        return 2 * int(graph.relations.numbers([type_relation])[0])
    if settings.types and not settings.constants:
        raise KgvetError("the graph has no type relation. Name it with type_relation when loading.")
    return None
