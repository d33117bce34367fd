"""What one relation's known facts teach about its missing and its wrong ones, with no label.

If facts go missing at random, a new fact's odds of being true are a constant times the odds that a
fact with its evidence is known. And a known fact is likelier to be wrong the more it looks like a
mismatched pair. A frozen network guesses both odds, and a regression on this relation corrects it.
"""

from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.model.evidence import Evidence, RelationRules
from kgvet.model.prior import Network
from kgvet.model.regression import Logistic

_RIDGE, _MOST_EXAMPLES, _BOUND = 20.0, 4000, 8.0
_TOPS = np.array([0.03, 0.15, 0.5])


class Examples(NamedTuple):
    known: Evidence
    candidates: Evidence
    mismatches: Evidence
    least: float
    """The confidence that it took to be a candidate."""

    @classmethod
    def of(cls, rules: RelationRules) -> "Examples":
        candidates, least = rules.candidates()
        new = rules.evidence(np.concatenate([candidates, rules.mismatches()]))
        parts = slice(len(candidates)), slice(len(candidates), None)
        first, second = (Evidence._make(column[part] for column in new) for part in parts)
        return cls(rules.evidence(rules.studied), first, second, least)


class Study:
    def __init__(self, examples: Examples, share: float, network: Network) -> None:
        """The known examples are this `share` of the relation's facts."""
        self._network, (known, candidates, _, least) = network, examples
        hidden = [network.hidden(each.features) for each in examples[:3]]
        found = known.confidence >= least  # These would be candidates, if they were missing.
        self._corrections = [
            self._correction(0, hidden[0][found], hidden[1], np.log(min(share, 1))),
            self._correction(
                1, hidden[0], hidden[2], np.log((len(found) + 1) / (len(hidden[2]) + 1))
            ),
        ]
        self._of_examples = [self._log_odds(each) for each in hidden[:2]]
        of_known, of_new = self._of_examples
        self._rivals = [
            _Rivals(each.pairs[:, side], log_odds)
            for each, log_odds in ((candidates, of_new[:, 2]), (known, of_known[:, 3]))
            for side in (0, 1)
        ]
        scores = np.r_[of_known[found, 2], of_new[:, 2]]
        is_known = np.arange(len(scores)) < found.sum()
        empty = np.r_[known.values[found, 0], candidates.values[:, 0]] == 0
        order = np.argsort(-scores, kind="stable")
        cases = order, order[~empty[order]], order[empty[order]]
        overall, *by_slot = (_ceilings(is_known[each], share) for each in cases)
        sizes = np.log([(found.sum() + 1) / (len(found) + 2), least, min(len(found), 2000) + 1])
        self._of_relation = np.array([np.r_[overall, own, sizes] for own in by_slot], np.float32)

    def context(self, evidence: Evidence, examples: int | None = None) -> FloatArray:
        """The inputs of the prior's network for truth.

        `examples` is 0 or 1 if these are the known examples or the candidates, and so are among
        their own rivals.
        """
        if examples is None:
            log_odds = self._log_odds(self._network.hidden(evidence.features))
        else:
            log_odds = self._of_examples[examples]
        rivals = (
            each.of(evidence.pairs[:, at % 2], log_odds[:, 2 + at // 2], examples == 1 - at // 2)
            for at, each in enumerate(self._rivals)
        )
        of_relation = self._of_relation[(evidence.values[:, 0] == 0).astype(int)]
        return np.hstack([log_odds, *rivals, of_relation, evidence.features], dtype=np.float32)

    def _correction(
        self, output: int, known: FloatArray, new: FloatArray, offset: float
    ) -> Logistic:
        """`offset` is what the numbers of examples alone add to the log odds."""
        strides = [1 + len(each) // _MOST_EXAMPLES for each in (known, new)]
        hidden = np.concatenate([known[:: strides[0]], new[:: strides[1]]])
        start = self._network.outputs(hidden)[:, output] + offset + np.log(strides[1] / strides[0])
        labels = np.arange(len(hidden)) < len(known[:: strides[0]])
        return Logistic.fit(hidden, labels, _RIDGE, start)

    def _log_odds(self, hidden: FloatArray) -> FloatArray:
        """Both of the network's, and both as corrected."""
        guesses = self._network.outputs(hidden)
        corrected = guesses + np.column_stack([each(hidden) for each in self._corrections])
        return np.hstack([guesses, corrected], dtype=np.float32).clip(-_BOUND, _BOUND)


class _Rivals:
    """The facts that share an end, and so compete for its slot."""

    def __init__(self, ends: IntArray, log_odds: FloatArray) -> None:
        order = np.lexsort((-log_odds, ends))
        self._ends, starts, sizes = np.unique(ends[order], return_index=True, return_counts=True)
        ranked = np.r_[log_odds[order], -_BOUND]
        second = np.where(sizes > 1, ranked[starts + 1], -_BOUND)
        totals = np.add.reduceat(np.exp(ranked), starts) if len(starts) else starts
        none = [[-_BOUND, -_BOUND, 0]]
        self._slots = np.vstack([np.column_stack([ranked[starts], second, totals]), none])

    def of(self, ends: IntArray, log_odds: FloatArray, among_them: bool) -> FloatArray:
        """The best rival's log odds, and the log of the odds of all together."""
        at = np.searchsorted(self._ends, ends)
        best, second, total = self._slots[np.where(np.r_[self._ends, -1][at] == ends, at, -1)].T
        if among_them:
            best, total = np.where(log_odds < best, best, second), total - np.exp(log_odds)
        return np.column_stack([best, np.log(total.clip(0) + 0.01)])


def _ceilings(known: BoolArray, share: float) -> FloatArray:
    """The log odds of being known, in ever longer top parts of a ranking.

    Where nearly all of the top is true, that is the odds that a true fact is in the graph.
    """
    counts = np.r_[0, np.cumsum(known)]
    tops = np.minimum((_TOPS * counts[-1]).astype(int) + 20, len(known))
    return np.asarray(np.log((counts[tops] / min(share, 1) + 1) / (tops - counts[tops] + 1)))
