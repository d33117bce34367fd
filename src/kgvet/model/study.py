"""What one relation's known facts teach about its missing and its wrong ones, with no label.

If facts go missing at random, a new fact's odds of being true are a constant times the odds that a
fact with its evidence is known. And a known fact is likelier to be wrong the more it looks like a
mismatched pair. A frozen network guesses both odds, and a regression on this relation corrects it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.model.evidence import Counts, Evidence, RelationRules
from kgvet.model.prior import Network
from kgvet.model.regression import logistic_weights

_RIDGE, _MOST_EXAMPLES, _BOUND = 40.0, 3000, 8.0
_TOPS = np.array([0.03, 0.15, 0.5])


class Examples(NamedTuple):
    known: Evidence
    candidates: Evidence
    mismatches: Evidence
    least: float
    """The confidence that it took to be a candidate."""
    counts: Counts

    @classmethod
    def of(cls, rules: RelationRules, share: float) -> Examples:
        counts, known, candidates, least = rules.counted(share)
        new = rules.evidence(np.concatenate([candidates, rules.mismatches(known.pairs)]), counts)
        spans = slice(len(candidates)), slice(len(candidates), None)
        first, second = (Evidence._make(column[span] for column in new) for span in spans)
        return cls(known, first, second, least, counts)


@dataclass(frozen=True, eq=False)
class Study:
    corrections: FloatArray
    """To each of the likeness network's two outputs: an intercept, and weights on its `_layers`."""
    slots: IntArray
    rivals: FloatArray
    """As `_rivals` gives these two."""
    completeness: FloatArray
    """Signs of how much the relation lacks: where a slot has another value, and where not."""

    @classmethod
    def of(cls, examples: Examples, share: float, likeness: Network) -> Study:
        """The known examples are this `share` of the relation's facts."""
        known, candidates, _, least, _ = examples
        hidden = [_layers(likeness, each) for each in examples[:3]]
        found = known.confidence >= least  # These would be candidates, if they were missing.
        balance = (len(found) + 1) / (len(hidden[2]) + 1)
        corrections = np.array(
            [
                _correction(likeness, 0, hidden[0][found], hidden[1], np.log(share)),
                _correction(likeness, 1, hidden[0], hidden[2], np.log(balance)),
            ]
        )
        of_known, of_new = (_log_odds(likeness, corrections, each) for each in hidden[:2])
        slots = np.concatenate([_slots(candidates.pairs)[:, :2], _slots(known.pairs)[:, 2:]])
        rivals = _rivals(slots.ravel(), np.repeat(np.r_[of_new[:, 2], of_known[:, 3]], 2))

        scores = np.r_[of_known[found, 2], of_new[:, 2]]
        is_known = np.arange(len(scores)) < found.sum()
        empty = np.r_[known.values[found, 0], candidates.values[:, 0]] == 0
        order = np.argsort(-scores, kind="stable")
        cases = order, order[~empty[order]], order[empty[order]]
        overall, *by_slot = (_ceilings(is_known[each], share) for each in cases)
        sizes = np.log([(found.sum() + 1) / (len(found) + 2), least, min(len(found), 2000) + 1])
        completeness = np.array([np.r_[overall, own, sizes] for own in by_slot], np.float32)
        return cls(corrections, *rivals, completeness)

    def context(self, evidence: Evidence, studied: bool, likeness: Network) -> FloatArray:
        """The inputs of the prior's networks for truth. `studied` facts are among the rivals."""
        log_odds = _log_odds(likeness, self.corrections, _layers(likeness, evidence))
        slots, own = _slots(evidence.pairs), log_odds[:, [2, 2, 3, 3]]
        at = np.searchsorted(self.slots[:-1], slots)
        best, second, total = self.rivals[np.where(self.slots[at] == slots, at, -1)].T.mT
        if studied:
            among = evidence.known[:, None] == [False, False, True, True]
            best = np.where(among & (own >= best - 1e-4), second, best)
            total = total - among * np.exp(own)
        rivals = np.stack([best, np.log(total.clip(0) + 0.01)], axis=2).reshape(len(slots), 8)
        completeness = self.completeness[(evidence.values[:, 0] == 0).astype(int)]
        return np.hstack([log_odds, rivals, completeness, evidence.features], dtype=np.float32)


def _layers(network: Network, evidence: Evidence) -> FloatArray:
    """Its inputs, and its last hidden layer."""
    return np.hstack([evidence.features, network.hidden(evidence.features)])


def _correction(
    network: Network, output: int, known: FloatArray, new: FloatArray, offset: float
) -> FloatArray:
    """`offset` is what the numbers of examples alone add to the log odds."""
    strides = [1 + len(each) // _MOST_EXAMPLES for each in (known, new)]
    hidden = np.concatenate([known[:: strides[0]], new[:: strides[1]]])
    start = network.outputs(hidden)[:, output] + offset + np.log(strides[1] / strides[0])
    labels = np.arange(len(hidden)) < len(known[:: strides[0]])
    return logistic_weights(hidden, labels, _RIDGE, start)


def _log_odds(network: Network, corrections: FloatArray, hidden: FloatArray) -> FloatArray:
    """Both of the network's, and both as corrected."""
    guesses = network.outputs(hidden)
    corrected = guesses + hidden @ corrections[:, 1:].T + corrections[:, 0]
    return np.hstack([guesses, corrected], dtype=np.float32).clip(-_BOUND, _BOUND)


def _slots(pairs: IntArray) -> IntArray:
    """Each pair's places among the candidates at either end, and among the known facts."""
    return np.asarray(4 * np.tile(pairs, 2).astype(np.int64) + np.arange(4))


def _rivals(slots: IntArray, log_odds: FloatArray) -> tuple[IntArray, FloatArray]:
    """The distinct slots; and of those that compete for each, the two best log odds and the sum of
    the odds. A last row stands for a slot that has none."""
    order = np.lexsort((-log_odds, slots))
    distinct, starts, sizes = np.unique(slots[order], return_index=True, return_counts=True)
    ranked = np.r_[log_odds[order], -_BOUND]
    second = np.where(sizes > 1, ranked[starts + 1], -_BOUND)
    totals = np.add.reduceat(np.exp(ranked[:-1]), starts) if len(starts) else starts
    rows = np.column_stack([ranked[starts], second, totals])
    return np.r_[distinct, -1], np.append(rows, [[-_BOUND, -_BOUND, 0]], axis=0).astype(np.float32)


def _ceilings(known: BoolArray, share: float) -> FloatArray:
    """The log odds of being known, in ever longer top parts of a ranking.

    Where nearly all of the top is true, that is the odds that a true fact is in the graph.
    """
    counts = np.r_[0, np.cumsum(known)]
    tops = np.minimum((_TOPS * counts[-1]).astype(int) + 20, len(known))
    return np.asarray(np.log((counts[tops] / share + 1) / (tops - counts[tops] + 1)))
