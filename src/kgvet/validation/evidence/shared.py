"""One model for many rules, and the question that teaches most across them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array
from scipy.special import expit, ndtr, ndtri

from kgvet.compute import BoolArray, FloatArray, IntArray
from kgvet.embedding.vectors import Vectors
from kgvet.progress import Report
from kgvet.settings import ReviewSettings
from kgvet.validation import strategies
from kgvet.validation.evidence.hierarchy import Hierarchy, Spreads
from kgvet.validation.evidence.panel import Panel, described
from kgvet.validation.evidence.process import Latent, chance_right, normal_draws
from kgvet.validation.rule_set import RuleSet
from kgvet.validation.validator import Estimate, Validator

# Prior spreads, on the probit scale: of the level of the new facts and of that of the known ones;
# then how the other weights' spreads scale those of a review of one rule.
_FOR_THE_GRAPH, _FOR_A_RELATION, _FOR_A_RULE = (0.4, 1.2, 0.6), (0.5, 0.3), (0.6, 0.8, 1.1)
_WITHOUT_EXCEPTIONS = 0.005
"""The prior odds that every instance of a rule is true; and as high, that none is."""

_DRAWS = normal_draws(400)
_CANDIDATES, _BATCH = 64, 1 << 15


class _Posterior:
    """What the answers so far imply for the panel. Arrays start with an axis for the rules."""

    def __init__(self, panel: Panel, model: Hierarchy, counts: FloatArray) -> None:
        """`counts` says how many unanswered facts each row stands for."""
        self.weights, self.covariance = model.weights()
        self.latent = _latent(panel.features, panel.means, self.weights, self.covariance)
        self.true, self.slopes = self.latent.probabilities(), self.latent.slopes()
        pulls = (panel.sides * (counts * self.slopes)[..., None]).astype(np.float32)
        self.gradients = pulls.mT @ panel.features
        """Of the number of true new facts and of true known ones, by the weights."""
        self.variances = ((self.gradients @ self.covariance) * self.gradients).sum(axis=2)
        self.sums = ((counts * self.true)[:, None] @ panel.sides)[:, 0]
        own = self.true * (1 - self.true) - self.latent.variance * self.slopes**2
        self.noise = (counts * np.maximum(own, 0)).sum(axis=1)
        """The variance of the number of true facts that would remain if the weights were known."""


class SharedValidator(Validator):
    """Rules are numbered as the task's members are."""

    def __init__(
        self, task: RuleSet, embedding: Vectors | None, settings: ReviewSettings, report: Report
    ) -> None:
        self._task, self._settings, self._members = task, settings, list(task.members.values())
        self._panel = panel = Panel.of(task, embedding, settings.seed, report)
        self._negative = np.array([rule.negative for rule in task.members])
        self.groups = panel.groups(self._negative)
        self._sizes = np.array([member.sizes for member in self._members])
        self._importance = 1 / np.bincount(self.groups)[self.groups]
        self._heads = np.unique([m.task.facts[0, 1] for m in self._members], return_inverse=True)[1]
        self._in_rules = _by_fact([member.positions for member in self._members], len(task.facts))
        self._in_panel = _by_fact([row[row >= 0] for row in panel.positions], len(task.facts))
        self._beyond_panel: dict[tuple[int, int], tuple[FloatArray, float]] = {}
        self._described: dict[int, tuple[IntArray, FloatArray, FloatArray]] = {}
        self.reset()

    def reset(self) -> None:
        self._answers: dict[int, bool] = {}
        self._truths: dict[int, float] = {}
        rest = self._panel.priors[0].dense_spreads
        graph, rule = (np.r_[own[:2], own[2] * rest] for own in (_FOR_THE_GRAPH, _FOR_A_RULE))
        spreads = Spreads(graph, np.array(_FOR_A_RELATION), rule)
        self._model = Hierarchy(self._heads, spreads)
        self._unanswered = self._panel.positions >= 0
        self._outside = self._sizes - self._panel.sides.sum(axis=1)
        """Each rule's unanswered new and known instances that the panel lacks."""
        self._tallies = np.zeros((len(self._members), 5))
        """Each rule's answers: how many, their true ones, their doubt, sure yeses and sure nos."""
        self._foreseen = np.zeros(len(self._members))
        """The log of the probability that the model gave each rule's answers."""
        self._forget()

    def observe(self, fact: int, true: bool) -> None:
        self._answers[fact] = true  # Learnt when next needed, so that stored answers go in bulk.
        self._forget()

    def probabilities(self, at_least: float = 0) -> FloatArray:
        """By each fact's home rule. A rule that has no new fact near `at_least` gives zeros."""
        posterior, probabilities = self._posterior, np.zeros(len(self._task.facts))
        best = (posterior.true * self._panel.sides[..., 0]).max(axis=1)
        at_home = np.bincount(self._task.home, minlength=len(best)) > 0
        for rule in np.flatnonzero(at_home & (best >= at_least - 0.1)).tolist():
            positions, features, means = self._at_home(rule)
            latent = _latent(features, means, posterior.weights[rule], posterior.covariance[rule])
            probabilities[positions] = latent.probabilities()
        probabilities[list(self._truths)] = list(self._truths.values())
        return probabilities

    def probability(self, fact: int) -> float:
        posterior, (rule, place) = self._posterior, next(_entries(self._in_rules, fact))
        prior = self._panel.priors[rule]
        given = *described(prior, prior.of(np.array([place]))), posterior.weights[rule]
        return float(_latent(*given, posterior.covariance[rule]).probabilities()[0])

    def estimate(self) -> Estimate:
        """The mean of the rules' confidences, and of the ends of their intervals."""
        return Estimate(*self.estimates.mean(axis=0).tolist())

    @cached_property
    def estimates(self) -> FloatArray:
        """Each rule's true confidence, and the ends of its 95% interval.

        The true share of a rule's unanswered new facts is taken as Φ of a normal variable, and so
        is that of its known ones. That keeps their skew near 0 and 1.
        """
        posterior, sides, totals = self._posterior, self._panel.sides, self._sizes.sum(axis=1)
        count, answered, doubt, yeses, nos = self._tallies.T
        rows = sides.sum(axis=1)
        left = (self._unanswered[:, None] @ sides)[:, 0] + self._outside
        share = np.where(rows > 0, posterior.sums / np.maximum(left, 1), 0.5).clip(1e-9, 1 - 1e-9)
        middle = ndtri(share)
        linear = posterior.variances / np.maximum(left, 1) ** 2 * 2 * np.pi * np.exp(middle**2)
        linear = np.where(rows > 0, np.minimum(linear, 0.95), 0.5)[..., None]
        shares = ndtr((middle[..., None] + np.sqrt(linear) * _DRAWS[:2]) / np.sqrt(1 - linear))
        sampling = (self._outside**2 * share * (1 - share) / np.maximum(rows, 1)).sum(axis=1)
        noise = np.sqrt(posterior.noise + doubt + sampling)
        draws = answered[:, None] + (left[:, None] @ shares)[:, 0] + noise[:, None] * _DRAWS[2]
        low, high = np.quantile(draws, [0.025, 0.975], axis=1)
        mean = answered + (left * share).sum(axis=1)
        # Answers that all agree, against the model's odds, speak for a rule with no exceptions.
        agree = (count > 0) & (np.maximum(yeses, nos) == count)
        simple = agree * expit(np.log(_WITHOUT_EXCEPTIONS) - self._foreseen)
        mean += simple * (totals * (yeses > 0) - mean)
        low = np.where((simple > 0.025) & (nos > 0), 0, low)
        high = np.where((simple > 0.025) & (yeses > 0), totals, high)
        counts = (
            mean,
            np.minimum(np.floor(low + 0.01), mean),
            np.maximum(np.ceil(high - 0.01), mean),
        )
        true: FloatArray = (np.clip(counts, yeses, totals - nos) / totals).T
        return np.where(self._negative[:, None], 1 - true[:, [0, 2, 1]], true)

    def answered(self) -> IntArray:
        """How many yeses and nos each rule has."""
        self._learn()
        return self._tallies[:, 0].astype(int)

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        """Settled rules wait until the others have nothing left to ask."""
        positions = self._panel.positions
        strategy = self._settings.strategy
        posterior = self._posterior
        free, (_, low, high) = unasked[positions] & (positions >= 0), self.estimates.T
        undecided = (low < self._settings.good_above) & (high > self._settings.bad_below)
        if not free.any():
            return strategies.at_random(unasked, rng)
        if not free[undecided].any():
            undecided[:] = True
        free &= undecided[:, None]
        if strategy == "random":
            worth = rng.random(free.shape) ** free.sum(axis=1, keepdims=True)
        elif strategy == "uncertainty":
            worth = strategies.uncertainty(posterior.true)
        elif strategy == "ucb":
            mean, variance = posterior.latent.mean, posterior.latent.variance
            worth = strategies.upper_bound(mean, variance, len(unasked), len(self._answers))
        else:
            worth = self._narrowing(free, self._importance * undecided)
        return int(positions.ravel()[strategies.best(worth.ravel(), free.ravel(), rng)])

    def _narrowing(self, free: BoolArray, importance: FloatArray) -> FloatArray:
        """How far an answer would shrink the sum of the rules' standard deviations.

        Each row is weighed for its own rule, and the best ones for all other rules too.
        """
        posterior = self._posterior
        features = self._panel.features
        flip = self._settings.reviewer_error
        gradients, true = posterior.gradients.sum(axis=1), posterior.true
        deviations = np.sqrt(posterior.variances.sum(axis=1) + posterior.noise + 1e-9)
        value = importance / (deviations * self._sizes.sum(axis=1))
        directions = posterior.covariance @ gradients[..., None]
        covariances = posterior.slopes * (features @ directions)[..., 0] + true * (1 - true)
        yes = flip + (1 - 2 * flip) * true
        spread = yes * (1 - yes) + 1e-6
        worth = value[:, None] * covariances**2 / spread * free

        best = (worth[..., None] * self._panel.sides).argmax(axis=1).ravel()
        rules = np.arange(len(best)) // 2
        top = np.argsort(-worth[rules, best], kind="stable")[:_CANDIDATES]
        rules, best = rules[top], best[top]
        across = self._model.across(gradients, rules, features[rules, best]) ** 2
        across[rules, np.arange(len(rules))] = 0
        worth[rules, best] += value @ across * (posterior.slopes**2 / spread)[rules, best]
        return np.asarray(worth)

    def _at_home(self, rule: int) -> tuple[IntArray, FloatArray, FloatArray]:
        """The positions, features and prior means of the facts that have this home rule."""
        if rule not in self._described:
            panel, home, positions = self._panel, self._task.home, self._members[rule].positions
            prior, sampled = panel.priors[rule], panel.positions[rule]
            rows = (sampled >= 0) & (home[sampled] == rule)
            parts = [(sampled[rows], panel.features[rule, rows], panel.means[rule, rows])]
            others = np.flatnonzero((home[positions] == rule) & ~np.isin(positions, sampled))
            for batch in (others[at : at + _BATCH] for at in range(0, len(others), _BATCH)):
                parts.append((positions[batch], *described(prior, prior.of(batch))))
            positions, features, means = map(np.concatenate, zip(*parts, strict=True))
            self._described[rule] = positions, features, means
        return self._described[rule]

    def _forget(self) -> None:
        for cached in ("_posterior", "estimates"):
            self.__dict__.pop(cached, None)

    @cached_property
    def _posterior(self) -> _Posterior:
        self._learn()
        each = self._outside / np.maximum(self._panel.sides.sum(axis=1), 1)
        counts = self._unanswered + (self._panel.sides @ each[..., None])[..., 0]
        return _Posterior(self._panel, self._model, counts)

    def _learn(self) -> None:
        """A fact teaches the rules that it stands for in the panel; if there are none, all."""
        fresh, flip = list(self._answers)[len(self._truths) :], self._settings.reviewer_error
        self._describe([fact for fact in fresh if not any(_entries(self._in_panel, fact))])
        for fact in fresh:
            true, side, lessons = self._answers[fact], int(self._task.known[fact]), {}
            rules = [rule for rule, _ in _entries(self._in_rules, fact)]
            self._outside[rules, side] -= 1
            for rule, row in _entries(self._in_panel, fact):
                self._unanswered[rule, row] = False
                self._outside[rule, side] += 1
                lessons[rule] = self._panel.features[rule, row], self._panel.means[rule, row]
            lessons = lessons or {rule: self._beyond_panel[rule, fact] for rule in rules}
            chances = [
                self._model.observe(rule, *lesson, true, flip, echo=turn > 0)
                for turn, (rule, lesson) in enumerate(lessons.items())
            ]
            self._foreseen[list(lessons)] += chances
            right = chance_right(np.exp(chances[0]), flip)
            self._truths[fact] = truth = right if true else 1 - right
            self._tallies[rules] += 1, truth, truth * (1 - truth), truth == 1, truth == 0

    def _describe(self, facts: list[int]) -> None:
        wanted = defaultdict(list)
        for fact in facts:
            for rule, place in _entries(self._in_rules, fact):
                if (rule, fact) not in self._beyond_panel:
                    wanted[rule].append(place)
        for rule, places in wanted.items():
            prior, positions = self._panel.priors[rule], self._members[rule].positions[places]
            lessons = zip(*described(prior, prior.of(np.array(places))), strict=True)
            keys = ((rule, fact) for fact in positions.tolist())
            self._beyond_panel.update(zip(keys, lessons, strict=True))


def _latent(
    features: FloatArray, means: FloatArray, weights: FloatArray, covariance: FloatArray
) -> Latent:
    """For one rule's facts, or for every rule's at once."""
    variance = np.einsum("...w,...w->...", features @ covariance, features)
    moved = features @ weights[..., None].astype(np.float32)
    return Latent(means + moved[..., 0], np.maximum(variance, 0, dtype=np.float64))


def _by_fact(positions: list[IntArray], facts: int) -> csc_array:
    """Holds, for a rule and a fact, one more than the fact's place among the rule's positions."""
    rules = np.repeat(np.arange(len(positions)), [len(own) for own in positions])
    places = np.concatenate([np.arange(1, len(own) + 1) for own in positions])
    return csc_array((places, (rules, np.concatenate(positions))), (len(positions), facts))


def _entries(table: csc_array, fact: int) -> Iterator[tuple[int, int]]:
    """Each rule that has the fact, in order, and the fact's place there."""
    own = slice(*table.indptr[fact : fact + 2])
    return zip(table.indices[own].tolist(), (table.data[own] - 1).tolist(), strict=True)
