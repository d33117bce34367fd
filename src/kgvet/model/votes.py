"""Sums up the rules that speak of one fact, whatever their kind.

A rule is counted apart for the instances whose *slot* (the head's relation at its first end) has no
other value, and for the others. Its counts leave out the fact that it speaks of, so a known fact is
described as if it alone had been hidden.
"""

import math

from kgvet.compute import FloatArray, inline

VOTES = (
    *("best", "second", "third", "best_overall", "best_pca", "support_of_best"),
    *("rules", "sum", "sum_pca", "sum_lift", "worst_lift"),
)
"""The first three are confidences among the instances whose slot is like the fact's."""

BEST, SECOND, THIRD, BEST_OVERALL, BEST_PCA, SUPPORT_OF_BEST = range(6)
RULES, SUM, SUM_PCA, SUM_LIFT, WORST_LIFT = range(6, len(VOTES))

LEAST_RATE = 0.01
"""A body is sized only until its rule's confidence is known to be below this."""

_DOUBT = 3
"""So many made-up wrong instances keep a rule with few from looking sure."""


@inline
def confidence(support: float, alone: float, size: float, pca_size: float, empty: bool) -> float:
    """A rule's confidence where the slot is `empty` or not. `alone` is support with no rival."""
    if empty:
        return alone / (size - pca_size + alone + _DOUBT)
    return (support - alone) / (pca_size - alone + _DOUBT)


@inline
def vote(
    votes: FloatArray,
    counts: tuple[float, float, float, float],
    empty: bool,
    known: bool,
    usual: float,
    wins_ties: bool = False,
) -> bool:
    """Add a rule with these `confidence` counts, and say whether it is the best so far.

    `usual` is the PCA confidence of a rule that knows nothing.
    """
    support, alone, size, pca_size = counts
    if known:
        support = max(support - 1, 0.0)
        if empty:
            alone, pca_size = max(alone - 1, 0.0), max(pca_size - 1, support)
    own, pca = confidence(support, alone, size, pca_size, empty), support / (pca_size + _DOUBT)
    lift = math.log((support + 0.5) / (usual * pca_size + 0.5))
    votes[RULES] += support > 0
    votes[SUM] += own
    votes[SUM_PCA] += pca
    votes[SUM_LIFT] += lift
    votes[WORST_LIFT] = min(votes[WORST_LIFT], lift)
    votes[BEST_OVERALL] = max(votes[BEST_OVERALL], support / (size + _DOUBT))
    votes[BEST_PCA] = max(votes[BEST_PCA], pca)
    votes[THIRD] = max(votes[THIRD], min(own, votes[SECOND]))
    votes[SECOND] = max(votes[SECOND], min(own, votes[BEST]))
    if own <= (votes[BEST] - 1e-6 if wins_ties and own > 0 else votes[BEST] + 1e-6):
        return False
    votes[BEST], votes[SUPPORT_OF_BEST] = own, support
    return True
