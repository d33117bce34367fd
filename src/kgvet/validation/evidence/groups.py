"""A weight of its own for each of the commonest subjects, relations and objects."""

from collections.abc import Sequence

import numpy as np

from kgvet.compute import FloatArray, IntArray
from kgvet.validation.evidence.process import Features

_MOST_GROUPS = 80


class Groups:
    def __init__(self, facts: IntArray, spreads: Sequence[float]) -> None:
        """`spreads` are the priors of a subject's weight, a relation's and an object's."""
        self._members = [_commonest(terms) for terms in facts.T]
        # The facts of all other terms share a last column, whose weight stays zero.
        each = ([s] * len(m) + [0.0] for s, m in zip(spreads, self._members, strict=True))
        self.spreads: FloatArray = np.concatenate(list(each))

    def beside(self, dense: FloatArray, facts: IntArray) -> Features:
        columns, width = [], dense.shape[1]
        for members, terms in zip(self._members, facts.T, strict=True):
            place = np.where(np.isin(terms, members), np.searchsorted(members, terms), len(members))
            columns.append(width + place)
            width += len(members) + 1
        return Features(dense, np.column_stack(columns), width)


def _commonest(terms: IntArray) -> IntArray:
    """Those of several facts, but not of all."""
    members, counts = np.unique(terms, return_counts=True)
    top = np.argsort(-counts, kind="stable")[:_MOST_GROUPS]
    return np.sort(members[top[(counts[top] > 1) & (counts[top] < len(terms))]])
