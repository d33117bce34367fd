"""Why mining found no rule."""

from contextlib import suppress
from dataclasses import replace

from kgvet.compute import IntArray
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.mining.closed import ClosedSearch
from kgvet.mining.executor import Executor
from kgvet.mining.shapes import closed_shapes
from kgvet.mining.thresholds import head_relations, least_supports, min_support
from kgvet.settings import MiningSettings

_TRIAL_SECONDS, _NEARLY_ALL = 3, 0.8


def lacks_patterns(graph: Graph, type_relation: str | None) -> str | None:
    """What to say of a graph in which nearly every edge has its own relation; else None."""
    edges = graph.relation_sizes[graph.relations.table["term"].ne_missing(type_relation).to_numpy()]
    share = graph.relation_sizes[graph.one_off_relations].sum() / max(edges.sum(), 1)
    if share < _NEARLY_ALL:
        return None
    return (
        f"There are no rules to find: {share:.0%} of the edges have a relation that is used only "
        "once or twice. `kgvet audit` needs none: it measures how much of the graph is true, and "
        "finds errors."
    )


def why_none(
    graph: Graph, settings: MiningSettings, searches: list[ClosedSearch], any_passed: bool
) -> str:
    """`any_passed` tells whether the searches had a rule that met the thresholds on its counts."""
    heads = head_relations(graph, settings)
    heads = heads[graph.relation_sizes[heads] >= max(settings.min_head_size, 1)]
    causes = [_threshold(graph, settings, searches, any_passed)]
    if len(heads) and not any_passed:
        wider = _wider_language(graph, settings, heads)
        lowest = replace(settings, min_support=1, min_head_coverage=0, min_confidence=0)
        if not any(search.any_supported for search in searches) and (
            _finds(graph, replace(lowest, min_pca_confidence=0), heads) is False
        ):
            causes = [
                f"no pattern of up to max_atoms={settings.max_atoms} atoms occurs even once, so "
                "lower thresholds would not help"
            ]
        if wider and "max_atoms" in wider:
            causes = [f"the graph's rules are longer than max_atoms={settings.max_atoms}"]
        causes += [f"There are some with {wider}"] * bool(wider)
    return f"No rules were found: {'. '.join(causes)}. `kgvet why-not RULE` explains one rule."


def _wider_language(graph: Graph, settings: MiningSettings, heads: IntArray) -> str | None:
    """The setting with which a brief search finds rules, at the same thresholds."""
    for length in range(settings.max_atoms + 1, 5):
        if _finds(graph, replace(settings, max_atoms=length), heads):
            return f"max_atoms={length}"
    with_constants = replace(settings, max_atoms=2, constants=True)
    if not settings.constants and _finds(graph, with_constants, heads):
        return "constants=True"
    return None


def _finds(graph: Graph, settings: MiningSettings, heads: IntArray) -> bool | None:
    """Whether the settings give any rule. None if a brief search cannot tell."""
    settings = replace(settings, time_limit=_TRIAL_SECONDS)
    with Executor(graph, settings) as executor, suppress(KgvetError):
        search = ClosedSearch(executor, settings, heads, least_supports(graph, settings), None)
        for shape in closed_shapes(settings.max_atoms, settings.constants, settings.bindings):
            if len(search.rules(shape)[0]):
                return True
            if executor.out_of_time:
                return None
        return False
    return None


def _threshold(
    graph: Graph, settings: MiningSettings, searches: list[ClosedSearch], any_passed: bool
) -> str:
    largest = graph.relation_sizes[head_relations(graph, settings)].max(initial=0)
    if not largest:
        return "the settings and the schema leave no head relation"
    if largest < settings.min_head_size:
        cause = (
            f"no head has min_head_size={settings.min_head_size} facts (the largest has {largest})"
        )
    elif not any(search.any_supported for search in searches):
        cause = (
            f"no rule reaches both min_support={min_support(graph, settings)} and "
            f"min_head_coverage={settings.min_head_coverage:g}"
        )
    elif settings.min_new and any_passed:
        cause = f"no rule that meets the thresholds yields min_new={settings.min_new} new facts"
    else:
        by_pca = not any(search.any_confident for search in searches)
        by_pca &= settings.min_pca_confidence >= settings.min_confidence
        name = "min_pca_confidence" if by_pca else "min_confidence"
        cause = f"no rule with enough support reaches {name}={getattr(settings, name):g}"
    return f"{cause}. Lower it and mine again"
