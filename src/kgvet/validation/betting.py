"""A sequential test of a finite set's precision, valid whenever it is stopped.

After Waudby-Smith and Ramdas, "Confidence sequences for sampling without replacement" (arXiv
2006.04347). A gambler bets on each draw at the odds that would be fair if the claim only just
failed. If it does fail, his capital is a supermartingale, so by Ville's inequality it ever reaches
1 / α with a probability of at most α.
"""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

Status = Literal["open", "certified", "rejected"]

_BOLDEST, _TIMIDEST = 0.95, 0.1
"""The share of the capital that one bet may lose."""

_RISK_OF_REJECTION = 0.05


class Outcome(NamedTuple):
    status: Status
    drawn: int
    """How many draws it took; or, while it is open, how many there are."""
    confirmed: int
    progress: float
    """From 0 to 1: how far the capital has come towards a certificate, on a log scale."""


def outcome(draws: Iterable[bool], size: int, precision: float, alpha: float) -> Outcome:
    """From whether each fact of a uniform sample without replacement was confirmed."""
    needed = math.ceil(round(precision * size, 9))
    slack = 1 - needed / size + 1 / size
    for_it = _Gambler(size, needed - 1, 1 - slack / 10, 3 / slack)
    against_it = _Gambler(size, size - needed, min(3 * slack, 0.9), 10)
    drawn = confirmed = 0
    for drawn, hit in enumerate(draws, start=1):
        confirmed += hit
        for_it.bet(hit)
        against_it.bet(not hit)
        if for_it.log_capital >= -math.log(alpha):
            return Outcome("certified", drawn, confirmed, 1.0)
        if against_it.log_capital >= -math.log(_RISK_OF_REJECTION):
            return Outcome("rejected", drawn, confirmed, 0.0)
    return Outcome("open", drawn, confirmed, max(for_it.log_capital / -math.log(alpha), 0.0))


class _Gambler:
    """Bets that more than `most` of `size` facts are hits."""

    def __init__(self, size: int, most: int, hope: float, stubbornness: float) -> None:
        """He expects the share `hope` of hits, as if he had seen `stubbornness` draws of that."""
        self._left, self._allowed = size, most
        self._hits, self._draws = hope * stubbornness, stubbornness
        self.log_capital = 0.0

    def bet(self, hit: bool) -> None:
        fair = self._allowed / self._left
        if hit and not self._allowed:
            self.log_capital = math.inf
        elif 0 < fair < 1:
            kelly = (self._hits / self._draws - fair) / (1 - fair)
            stake = min(max(kelly, _TIMIDEST), _BOLDEST)
            self.log_capital += math.log1p(stake * (hit / fair - 1))
        self._left, self._allowed = self._left - 1, self._allowed - hit
        self._hits, self._draws = self._hits + hit, self._draws + 1
