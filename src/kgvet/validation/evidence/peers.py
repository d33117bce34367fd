"""What an entity's *peers* say about a fact: the entities that share one of its edges or links.

For "s has r to o", each edge of s is a small rule, "what has this edge has r to o", whose counts
can be read off the graph. They always leave s and o out, so a known fact does not vouch for itself.
"""

import numpy as np

from kgvet.compute import FloatArray, IntArray, inline, kernel
from kgvet.graph.graph import Graph
from kgvet.graph.index import Index, edges, sources

_MOST_GROUPS, _MOST_EDGES, _EDGES_A_GROUP = 48, 144, 12
_RUNS, _RUN = 12, 16
"""A large set of peers is polled in runs, since neighbours in memory cost little more than one."""

_HAS_LINK, _AGREES = 1, 2
_BY_SAME_LINK, _BY_OTHER_LINK, _BY_ROLE = range(3)
_SETS, _BEST, _BEST_PCA, _SUM_PCA, _SUM_LIFT, _WORST_LIFT = range(6)
_BEST_HAS, _SUM_HAS, _WORST_HAS = range(6, 9)


def peer_evidence(graph: Graph, entities: IntArray, link: int, targets: IntArray) -> FloatArray:
    """Evidence that `link` leads from each entity to its target, shape (facts, features)."""
    sums = np.zeros((len(entities), 3, 9))
    marks = graph.has_link(link) * np.uint8(_HAS_LINK)
    pairs = np.column_stack([entities, targets]).astype(np.int32)
    _poll_peers(graph.index, pairs, np.argsort(targets), link, marks, sums)

    def log(share: FloatArray) -> FloatArray:
        return np.asarray(np.log(share + 0.01))

    sets = np.maximum(sums[..., _SETS], 1)
    columns = [
        log(sums[..., _BEST]),
        sums[..., _BEST_PCA],
        log(sums[..., _SUM_PCA] / sets),
        sums[..., _SUM_LIFT] / np.sqrt(sets),
        sums[..., _WORST_LIFT],
        log(sums[:, _BY_OTHER_LINK:, _BEST_HAS]),
        log((sums[..., _SUM_HAS] / sets)[:, _BY_OTHER_LINK:]),
        sums[:, _BY_OTHER_LINK:, _WORST_HAS],
    ]
    return np.hstack(columns)


@kernel
def _poll_peers(
    index: Index, pairs: IntArray, order: IntArray, link: int, marks: IntArray, sums: FloatArray
) -> None:
    """Poll a bounded sample of each entity's sets of peers. `order` groups the pairs by target."""
    holders = index.link_sources[link + 1] - index.link_sources[link]
    low = high = 0
    for turn in range(len(order)):
        pair = pairs[order[turn]]
        entity, target = pair[0], pair[1]
        if turn == 0 or target != pairs[order[turn - 1], 1]:
            for peer in index.target[low:high]:
                marks[peer] = _HAS_LINK
            low, high = edges(index, target, link ^ 1)
            for peer in index.target[low:high]:
                marks[peer] = _HAS_LINK | _AGREES
        known = marks[entity] >> 1
        usual = (high - low - known + 0.5) / (holders - (marks[entity] & _HAS_LINK) + 1)
        out = sums[order[turn]]
        first, last = index.entity_groups[entity], index.entity_groups[entity + 1]
        stride = 1 + (last - first) // _MOST_GROUPS
        most = min(_MOST_EDGES * stride // max(last - first, 1), _EDGES_A_GROUP)
        for group in range(first, last, stride):
            own = index.group_link[group]
            start, end = index.group_edges[group], index.group_edges[group + 1]
            if own != link:
                peers_low, peers_high = sources(index, own)
                _poll(index.source[peers_low:peers_high], pair, marks, usual, out[_BY_ROLE])
            for shared in index.target[
                start : end : 1 + (end - start) // (_EDGES_A_GROUP if own == link else most)
            ]:
                if own != link or shared != target:
                    peers_low, peers_high = edges(index, shared, own ^ 1)
                    kind = _BY_SAME_LINK if own == link else _BY_OTHER_LINK
                    _poll(index.target[peers_low:peers_high], pair, marks, usual, out[kind])


@inline
def _poll(peers: IntArray, pair: IntArray, marks: IntArray, usual: float, out: FloatArray) -> None:
    """Add one set of peers to the sums. `usual` is the share of holders with this target."""
    asked = hold = agree = 0
    for start in range(0, len(peers), max(1 + len(peers) // _RUNS, _RUN)):
        for peer in peers[start : start + _RUN]:
            if peer != pair[0] and peer != pair[1]:
                mark = marks[np.uint32(peer)]
                asked, hold, agree = asked + 1, hold + (mark & _HAS_LINK), agree + (mark >> 1)
    if asked == 0:
        return
    lift = np.log((agree + 1.0) / (hold * usual + 1.0))
    out[_SETS] += 1
    out[_BEST] = max(out[_BEST], agree / (asked + 2))
    out[_BEST_PCA] = max(out[_BEST_PCA], agree / (hold + 2))
    out[_SUM_PCA] += agree / (hold + 1)
    out[_SUM_LIFT] += lift
    out[_WORST_LIFT] = min(out[_WORST_LIFT], lift)
    out[_BEST_HAS] = max(out[_BEST_HAS], hold / (asked + 2))
    out[_SUM_HAS] += hold / (asked + 1)
    out[_WORST_HAS] = min(out[_WORST_HAS], np.log((hold + 1.0) / (asked + 1.0)))
