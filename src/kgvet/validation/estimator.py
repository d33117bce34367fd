"""The default method: sums up the model for each rule under review, and chooses the questions."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import scipy

from kgvet.arrays import offsets
from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.settings import ReviewSettings
from kgvet.validation import strategies
from kgvet.validation.belief import Belief, Heard
from kgvet.validation.instance_sample import InstanceSample
from kgvet.validation.pool import Member, Pool
from kgvet.validation.shares import Answered, Shares, by_rule
from kgvet.validation.validator import Believing, Estimate

_FOR_DOUBT, _FOR_LIKELY_GAPS, _FOR_VARIETY = 0.05, 0.2, 0.8
"""Variety keeps the questions from gathering on a few odd facts, which say little of the rest."""


class Estimator(Believing):
    """Each member is a rule's instances, or any other set of the pool's facts."""

    def __init__(
        self,
        pool: Pool,
        members: Sequence[Member],
        belief: Belief,
        settings: ReviewSettings,
        negative: Sequence[bool] | bool = False,
        importance: FloatArray | float = 1.0,
    ) -> None:
        """A `negative` member's estimate is its share of false facts."""
        super().__init__(pool, lambda: belief)
        self._settings, self._negative = settings, np.array(negative)
        self._importance = np.broadcast_to(importance, len(members))
        self._sample = InstanceSample.of(pool, members, belief.model, settings.seed)
        self._sizes = np.concatenate([member.sizes for member in members])
        positions = np.concatenate([member.positions for member in members])
        rules = np.repeat(np.arange(len(members)), [len(member.positions) for member in members])
        entries = np.ones(len(rules)), (positions, 2 * rules + pool.known[positions])
        self._in_samples = scipy.sparse.csr_array(entries, (len(pool.facts), len(self._sizes)))
        self._sampled = {at: member.sampled for at, member in enumerate(members) if member.sampled}
        self._sides: dict[int, set[int]] = {}
        self.reset()

    def reset(self) -> None:
        self._answers: dict[int, bool] = {}
        self._last: tuple[Heard, Shares] | None = None

    def observe(self, fact: int, true: bool) -> None:
        self._answers[fact], self._last = true, None

    def estimate(self) -> Estimate:
        """The mean of the members' estimates, and of the ends of their intervals."""
        return Estimate(*self.estimates().mean(axis=0).tolist())

    def estimates(self) -> FloatArray:
        """Rows of the posterior mean of each member's share, and its central 95% interval."""
        true = self._shares().estimates
        return np.where(self._negative[..., None], 1 - true[:, [0, 2, 1]], true)

    def answered(self) -> IntArray:
        """How many yeses and nos each member has."""
        return by_rule(self._shares().answered).astype(int)

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        """Settled rules wait until the others have nothing left to ask."""
        sample, settings, totals = self._sample, self._settings, self._shares().totals
        if not (free := unasked[sample.positions]).any():
            return strategies.at_random(unasked, rng)
        rules, (_, low, high) = sample.sides // 2, self.estimates().T
        is_open = ((low < settings.good_above) & (high > settings.bad_below))[rules]
        free = free & is_open if (free & is_open).any() else free
        if settings.strategy == "random":
            worth: FloatArray = rng.random(len(free)) ** np.bincount(rules, free)[rules]
        elif settings.strategy == "uncertainty":
            worth = strategies.uncertainty(totals.true)
        elif settings.strategy == "ucb":
            mean, shared, own = totals.scores
            worth = strategies.upper_bound(mean, shared + own, len(unasked), len(self._answers))
        else:
            free, worth = self._balanced(free)
            worth += _FOR_VARIETY * rng.random(len(worth))
        return int(sample.positions[strategies.best(worth, free, rng)])

    def _balanced(self, free: BoolArray) -> tuple[BoolArray, FloatArray]:
        """The rows of the rule whose standard deviation an answer would shrink most; and their
        worth: mostly by that, and partly by what they would settle."""
        shares, (rules, known) = self._shares(), np.divmod(self._sample.sides, 2)
        narrowing = free * self._importance[rules] * shares.narrowing(self._settings.reviewer_error)
        best, true = np.flatnonzero(free)[narrowing[free].argmax()], shares.totals.true
        settling = _FOR_DOUBT * strategies.uncertainty(true) + _FOR_LIKELY_GAPS * true * (1 - known)
        return free & (rules == rules[best]), narrowing / (narrowing[best] + 1e-300) + settling

    def _shares(self) -> Shares:
        """A verdict on the pool's facts counts once it is observed, so history can be replayed."""
        heard = self.belief().heard()
        if self._last is None or self._last[0] is not heard:
            at, answered = self._pool.positions(heard.facts), np.array([*self._answers], np.int64)
            counting = (at < 0) | np.isin(at, answered)
            posterior = heard.beside(self._pool).only(counting).posterior
            learnt = zip(posterior.truths, posterior.foreseen, strict=True)
            beliefs = dict(zip(at[counting].tolist(), learnt, strict=True))
            each = [beliefs.get(fact, (true, 1.0)) for fact, true in self._answers.items()]
            said = Answered(answered, self._sides_of(answered), *np.reshape(each, (-1, 2)).T)
            self._last = heard, Shares(self._sample, self._sizes, posterior, said)
        return self._last[1]

    def _sides_of(self, facts: IntArray) -> scipy.sparse.csr_array:
        """A sampled rule may have a fact that was drawn only for another."""
        news, pool = np.array([f for f in facts.tolist() if f not in self._sides], int), self._pool
        found = {fact: set(self._in_samples[[fact]].indices.tolist()) for fact in news.tolist()}
        heads = set(pool.facts[news, 1].tolist())
        for rule, grounding in self._sampled.items():
            if grounding.row[0] >> 1 in heads:
                for fact in news[grounding.yields(pool.facts[news])].tolist():
                    found[fact].add(2 * rule + int(pool.known[fact]))
        self._sides |= found
        own = [sorted(self._sides[fact]) for fact in facts.tolist()]
        sides, starts = np.array([*chain(*own)], int), offsets(np.array([*map(len, own)], int))
        return scipy.sparse.csr_array(
            (np.ones(len(sides)), sides, starts), (len(own), len(self._sizes))
        )
