"""Operations on arrays that NumPy lacks, or has only in a slow form."""

import math

import numpy as np
from numpy.typing import ArrayLike

from kgvet.compute import BoolArray, FloatArray, IntArray


def offsets(counts: IntArray) -> IntArray:
    """Where each of runs of these lengths starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def sums_by(owners: IntArray, values: FloatArray | BoolArray, count: int) -> FloatArray:
    """The sum of each of `count` owners' values, as floats even if there are none."""
    return np.bincount(owners.ravel(), values.ravel(), count).astype(np.float64, copy=False)


def spanned(spans: IntArray) -> tuple[IntArray, IntArray]:
    """For each position within rows of (start, end): its row, and the position."""
    sizes = spans[:, 1] - spans[:, 0]
    rows = np.repeat(np.arange(len(spans)), sizes)
    return rows, np.arange(len(rows)) + (spans[:, 0] - offsets(sizes)[:-1])[rows]


def distinct_rows(rows: IntArray) -> tuple[IntArray, IntArray]:
    """The distinct rows, and where each row is among them."""
    order = _order_of(rows)
    ordered = rows[order]
    new = np.ones(len(rows), np.bool_)
    new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    back = np.empty(len(rows), np.int64)
    back[order] = np.cumsum(new) - 1
    return ordered[new], back


def find_rows(ordered: IntArray, wanted: IntArray) -> IntArray:
    """Where each wanted row stands among rows in lexicographic order, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    row = np.dtype([("", np.int32)] * ordered.shape[1])
    own, sought = (np.ascontiguousarray(a, np.int32).view(row).ravel() for a in (ordered, wanted))
    at = np.minimum(np.searchsorted(own, sought), len(own) - 1)
    return np.where(own[at] == sought, at, -1)


def _order_of(rows: IntArray) -> IntArray:
    """By the last column first. Rows that fit one word sort many times more quickly as such."""
    sizes = [int(column.max(initial=0)) + 2 for column in rows.T]
    if math.prod(sizes) >= 2**63 or rows.min(initial=0) < -1:
        return np.lexsort(rows.T)
    words = np.zeros(len(rows), np.int64)
    for column, size in zip(rows.T[::-1], sizes[::-1], strict=True):
        words = words * size + column
    return np.argsort(words)


def rows_among(rows: IntArray, others: IntArray) -> IntArray:
    """Where each row stands among some others, or -1. Neither need be sorted."""
    found, order = np.full(len(rows), -1), np.lexsort(others.T[::-1])
    may_be = np.flatnonzero(np.isin(rows[:, 0], others[:, 0]))
    if len(may_be):
        found[may_be] = np.append(order, -1)[find_rows(others[order], rows[may_be])]
    return found


def spread(rows: IntArray, most: int | None) -> IntArray:
    """At most so many of the rows, at even steps."""
    if most is None or len(rows) <= most:
        return rows
    return np.take(rows, (2 * np.arange(most) + 1) * len(rows) // (2 * most), axis=0)


def expit(log_odds: ArrayLike) -> FloatArray:
    """The probability that has these log odds. SciPy's would add its slow import to each start."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(np.negative(log_odds))))


def logit(probability: ArrayLike) -> FloatArray:
    """The log odds of a probability, which are infinite for 0 and 1."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probability) - np.log1p(np.negative(probability)))
