"""Counts the pairs that a path of two or three roles connects, without listing them.

Each of 64 start entities gets one bit, its *lane*, and the bits spread along the path together.
So a hub's edges are read once for 64 starts, and a sparse path costs no more than a plain walk.
"""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, IntArray, count_bits, inline, kernel
from kgvet.graph.index import Index, edges, first_from, has_edge, holds, sources

_START, _TWICE = 0, 4
_MIDDLES_TRIED, _MIDDLES_SAMPLED, _UNREACHABLE = 8, 32, 1 << 60


class Lanes(NamedTuple):
    bits: IntArray
    """For each entity: its own lane; the lanes that reach it in 1, 2 and 3 steps; and those that
    reach it in 2 steps by more than one way. All zero between batches."""
    reached: IntArray
    """For 0 to 3 steps, the entities whose bits are set."""
    sizes: IntArray
    """How many entities each row of `reached` lists."""
    distinct: bool
    widest: int
    """The most edges of one slot to spread along. Below the largest slot, counts are too low."""
    halt: BoolArray


def new_lanes(entities: int, distinct: bool, widest: int, halt: BoolArray) -> Lanes:
    bits, reached = np.zeros((5, entities), np.int64), np.empty((4, entities), np.int32)
    return Lanes(bits, reached, np.zeros(4, np.int64), distinct, widest, halt)


@kernel
def count_pairs(
    index: Index,
    lanes: Lanes,
    paths: IntArray,
    needs: IntArray,
    limits: IntArray,
    most_starts: IntArray,
    counts: IntArray,
) -> None:
    """Count each path's distinct (start, end) pairs, giving up somewhere past its limit.

    Only starts that have the role `needs[i]` count. Of more than `most_starts[i]`, evenly spaced
    ones are taken. The count is then an estimate, which allows for a pair among those passed over.
    """
    for i in range(len(paths)):
        path, total, pending = paths[i], 0, 0
        low, high = sources(index, path[0])
        other_low, other_high = sources(index, needs[i])
        if other_high - other_low < high - low:
            low, high, other_low, other_high = other_low, other_high, low, high
        stride = 1 + max(high - low - 1, 0) // most_starts[i]
        limit = limits[i] // stride
        for at in range(low, high, stride):
            start = index.source[at]
            if needs[i] != path[0]:
                other_low = first_from(index.source, other_low, other_high, start)
                if other_low == other_high or index.source[other_low] != start:
                    continue
            waiting = lanes.sizes[_START]
            total += _add_start(index, lanes, path, start, most_starts[i])
            if lanes.sizes[_START] > waiting and limit < _UNREACHABLE and len(path) == 2:
                pending += _fewest_ends(index, path, start)
            if total + pending > limit or lanes.halt[0]:
                total += pending
                _drop_batch(lanes)
                break
            if lanes.sizes[_START] == 64:
                total, pending = total + _finish_batch(index, lanes, path), 0
        counts[i] = (total + _finish_batch(index, lanes, path) + 1) * stride - 1


@inline
def _fewest_ends(index: Index, path: IntArray, start: int) -> int:
    """A lower bound, by the widest middle entity. It spares a hopeless rule a hub's edges."""
    fewest, (first, last) = 0, edges(index, start, path[0])
    for middle in index.target[first : min(last, first + _MIDDLES_TRIED)]:
        low, high = edges(index, middle, path[1])
        if middle != start:
            fewest = max(fewest, high - low - 2)
    return fewest


@inline
def _rough_ends(index: Index, path: IntArray, first: int, last: int) -> int:
    """From the walks through some of the middle entities in a span of `index.target`."""
    walks, stride = 0, 1 + (last - first) // _MIDDLES_SAMPLED
    for middle in index.target[first:last:stride]:
        low, high = edges(index, middle, path[1])
        walks += stride * (high - low)
    low, high = sources(index, path[1] ^ 1)
    return min(walks, high - low)


@inline
def _drop_batch(lanes: Lanes) -> None:
    for start in lanes.reached[_START, : lanes.sizes[_START]]:
        lanes.bits[_START, start] = 0
    lanes.sizes[_START] = 0


@inline
def _add_start(index: Index, lanes: Lanes, path: IntArray, start: int, most: int) -> int:
    """Give a start the next lane or, if it has one way to go on, count its pairs at once.

    With over `most` ways, estimate them.
    """
    low, high = edges(index, start, path[0])
    if high - low > most:
        return _rough_ends(index, path, low, high)
    if len(path) > 2 or high - low > 1:
        _reach(lanes, _START, start, 1 << lanes.sizes[_START])
        return 0
    middle = index.target[low]
    low, high = edges(index, middle, path[1])
    if not lanes.distinct:
        return high - low
    if middle == start:
        return 0
    repeats = holds(index.target, low, high, start) + holds(index.target, low, high, middle)
    return high - low - repeats


@inline
def _reach(lanes: Lanes, steps: int, entity: int, bits: int) -> None:
    if lanes.bits[steps, entity] == 0:
        lanes.reached[steps, lanes.sizes[steps]] = entity
        lanes.sizes[steps] += 1
    lanes.bits[steps, entity] |= bits


@kernel
def _finish_batch(index: Index, lanes: Lanes, path: IntArray) -> int:
    """Spread the lanes along the path, count those that arrive, and clear them."""
    for step in range(len(path)):
        for entity in lanes.reached[step, : lanes.sizes[step]]:
            low, high = edges(index, entity, path[step])
            for target in index.target[low : low + min(high - low, lanes.widest)]:
                bits = lanes.bits[step, entity]
                if lanes.distinct:
                    bits = _distinct_lanes(index, lanes, path, step, entity, target)
                if bits:
                    _reach(lanes, step + 1, target, bits)
    total = 0
    for step in range(len(path) + 1):
        for entity in lanes.reached[step, : lanes.sizes[step]]:
            if step == len(path):
                total += count_bits(lanes.bits[step, entity])
            elif step == 2:
                lanes.bits[_TWICE, entity] = 0
            lanes.bits[step, entity] = 0
        lanes.sizes[step] = 0
    return total


@inline
def _distinct_lanes(
    index: Index, lanes: Lanes, path: IntArray, step: int, entity: int, target: int
) -> int:
    """The lanes at `entity` that can go on to `target` without meeting an entity twice."""
    if target == entity:
        return 0
    bits: int = lanes.bits[step, entity] & ~lanes.bits[_START, target]
    if step == 1 and len(path) == 3:
        lanes.bits[_TWICE, target] |= lanes.bits[2, target] & bits
    elif step == 2:
        came_only_from_target = bits & lanes.bits[1, target] & ~lanes.bits[_TWICE, entity]
        if came_only_from_target and has_edge(index, target, path[1], entity):
            bits &= ~came_only_from_target
    return bits
