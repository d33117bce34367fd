"""Counts, for one partial rule at a time, how many head facts each way to go on would keep."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, IntArray, inline
from kgvet.errors import KgvetError

NO_LIMIT = np.iinfo(np.int64).max
KEY, COUNT, FACT = range(3)
_FIRST_CELLS, _MAX_CELLS = 1 << 14, 1 << 24


class Tally(NamedTuple):
    cells: IntArray
    """A hash table with rows of (key, count, the last fact counted). A count of 0 is empty."""
    used: IntArray
    """The cells in use: at most half of them."""
    found: IntArray
    """Rows of (partial rule, key, count) that have met their threshold."""
    sizes: IntArray
    """How much of `used` and of `found` is filled."""
    halt: BoolArray


def new_tally(cells: int, halt: BoolArray) -> Tally:
    table, found = np.zeros((cells, 3), np.int64), np.empty((cells + (1 << 16), 3), np.int64)
    return Tally(table, np.empty(cells // 2, np.int64), found, np.zeros(2, np.int64), halt)


@inline
def cell_of(tally: Tally, key: int | np.int64) -> np.uint64:
    """The cell that holds a key, or the empty one where it would go."""
    last = np.uint64(len(tally.cells) - 1)
    cell = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) & last
    while tally.cells[cell, KEY] != key and tally.cells[cell, COUNT] != 0:
        cell = (cell + np.uint64(1)) & last
    return cell


@inline
def add(tally: Tally, key: int | np.int64, fact: int | np.int64) -> None:
    """Count `fact` for `key`, once. The calls for one fact must come together."""
    cell = cell_of(tally, key)
    if tally.cells[cell, COUNT] != 0:
        tally.cells[cell, COUNT] += tally.cells[cell, FACT] != fact
        tally.cells[cell, FACT] = fact
    elif tally.sizes[0] < len(tally.used):
        tally.cells[cell, KEY], tally.cells[cell, COUNT], tally.cells[cell, FACT] = key, 1, fact
        tally.used[tally.sizes[0]] = cell
        tally.sizes[0] += 1


@inline
def must_stop(tally: Tally) -> bool:
    """Whether the table is full, so that counts may be missing, or the search was halted."""
    return bool(tally.sizes[0] == len(tally.used) or tally.halt[0])


@inline
def settle(tally: Tally, row: int, threshold: int) -> bool:
    """Move the keys that met the threshold to `found`, and empty the table; or fail to."""
    if must_stop(tally) or tally.sizes[0] + tally.sizes[1] > len(tally.found):
        return False
    for cell in tally.used[: tally.sizes[0]]:
        if tally.cells[cell, COUNT] >= threshold:
            out = tally.found[tally.sizes[1]]
            out[0], out[1], out[2] = row, tally.cells[cell, KEY], tally.cells[cell, COUNT]
            tally.sizes[1] += 1
        tally.cells[cell, COUNT] = 0
    tally.sizes[0] = 0
    return True


def tally_rows(
    count: Callable[[Tally, int], int], rows: int, most: int, halt: BoolArray
) -> IntArray:
    """Everything that `count` finds, as rows of (partial rule, key, count).

    `count(tally, first)` settles rows from `first` on and returns the first that it could not;
    that one is tried again with a fresh table, and a larger one if need be.
    """
    found: list[IntArray] = [np.empty((0, 3), np.int64)]
    first, cells = 0, _FIRST_CELLS
    while first < rows and not halt[0]:
        tally = new_tally(cells, halt)
        first = count(tally, first)
        found.append(tally.found[: tally.sizes[1]].copy())
        if tally.sizes[0] == len(tally.used):
            cells *= 4
        if cells > _MAX_CELLS or sum(map(len, found)) > most:
            raise too_many_rules()
    return np.concatenate(found)


def too_many_rules() -> KgvetError:
    return KgvetError(
        "these settings give many millions of rules. Raise min_support or min_head_coverage, "
        "lower max_atoms, or choose fewer heads."
    )
