"""Weighs the prior's hypotheses by the answers, and chooses the questions."""

import math

import numpy as np
from scipy.special import softmax

from kgvet.compute import BoolArray, FloatArray
from kgvet.embedding.vectors import Vectors
from kgvet.settings import ReviewSettings
from kgvet.validation import strategies
from kgvet.validation.evidence.prior import SAMPLE, Prior, Rows
from kgvet.validation.evidence.process import Latent, Process, chance_right, normal_draws
from kgvet.validation.task import Task
from kgvet.validation.validator import Estimate, Validator

_BATCH = 1 << 15
_RULED_OUT = math.log(1e-9)
_GRID = np.linspace(-3.3, 3.3, 9)
_DRAWS = normal_draws(1000)
_FOR_DOUBT, _FOR_LIKELY_GAPS, _FOR_VARIETY = 0.8, 0.3, 0.05


class EvidenceValidator(Validator):
    """One process for each hypothesis, averaged by how well each foresaw the answers."""

    def __init__(self, task: Task, embedding: Vectors | None, settings: ReviewSettings) -> None:
        rng, size = np.random.default_rng(settings.seed), len(task.facts)
        self._task, self._flip, self._strategy = task, settings.reviewer_error, settings.strategy
        self._sample = np.sort(rng.choice(size, min(size, SAMPLE), replace=False))
        self._prior = Prior(task, embedding, self._sample, rng, {})
        self._rows = self._prior.of_sample
        self.reset()

    def reset(self) -> None:
        prior, rows = self._prior, self._rows
        self._processes = {
            h: Process(rows.features, prior.means(h, rows), prior.spreads(h))
            for h in prior.hypotheses
        }
        self._log_chances = {h: math.log(h.chance) for h in prior.hypotheses}
        self._truths: dict[int, float] = {}
        self._unanswered = np.ones(len(self._sample), np.bool_)
        known = self._task.known.sum() - rows.known.sum()
        self._unsampled = np.array([len(self._task.facts) - len(self._sample) - known, known])

    def observe(self, fact: int, true: bool) -> None:
        at = int(np.searchsorted(self._sample, fact))
        if at < len(self._sample) and self._sample[at] == fact:
            rows = self._rows.only(at)
            self._unanswered[at] = False
        else:
            rows = self._prior.of(np.array([fact]))
            self._unsampled[int(rows.known[0])] -= 1

        before = self._chances()
        foreseen = 0.0
        for (hypothesis, process), chance in zip(self._processes.items(), before, strict=True):
            mean = float(self._prior.means(hypothesis, rows)[0])
            log_chance = process.observe(rows.features, mean, true, self._flip)
            self._log_chances[hypothesis] += log_chance
            foreseen += chance * math.exp(log_chance)
        right = chance_right(foreseen, self._flip)
        self._truths[fact] = right if true else 1 - right

        best = max(self._log_chances.values())
        for hypothesis, log_chance in list(self._log_chances.items()):
            if not hypothesis.trust and log_chance < best + _RULED_OUT:
                del self._processes[hypothesis], self._log_chances[hypothesis]

    def probabilities(self) -> FloatArray:
        probabilities = np.empty(len(self._task.facts))
        probabilities[self._sample] = self._chances() @ self._sample_probabilities()
        others = np.delete(np.arange(len(probabilities)), self._sample)
        for start in range(0, len(others), _BATCH):
            batch = others[start : start + _BATCH]
            probabilities[batch] = self._predict(self._prior.of(batch))
        probabilities[list(self._truths)] = list(self._truths.values())
        return np.clip(probabilities, 0, 1)

    def probability(self, fact: int) -> float:
        return float(self._predict(self._prior.of(np.array([fact])))[0])

    def estimate(self) -> Estimate:
        """The posterior mean of the share that is true, and its central 95% interval."""
        size, chances, counts = len(self._task.facts), self._chances(), self._counts()
        answered = np.array(list(self._truths.values()))
        mean = answered.sum() + chances @ self._sample_probabilities() @ counts
        doubt = float(answered @ (1 - answered))
        draws = np.concatenate([self._draws(p, counts, doubt) for p in self._processes.values()])
        weights = np.repeat(chances, _DRAWS.shape[1])
        low, high = answered.sum() + np.quantile(
            draws, [0.025, 0.975], weights=weights, method="inverted_cdf"
        )
        # A count is whole, and cannot contradict answers that are taken to be right.
        least, most = (answered == 1).sum(), size - (answered == 0).sum()
        low, high = np.clip([math.floor(low + 0.01), math.ceil(high - 0.01)], least, most)
        mean = np.clip(mean, least, most)
        return Estimate(
            float(mean / size), float(min(low, mean) / size), float(max(high, mean) / size)
        )

    def choose(self, unasked: BoolArray, rng: np.random.Generator) -> int:
        if self._strategy == "random" or not unasked[self._sample].any():
            return strategies.at_random(unasked, rng)
        chances, each = self._chances(), self._sample_probabilities()
        if self._strategy == "uncertainty":
            worth = strategies.uncertainty(chances @ each)
        elif self._strategy == "ucb":
            general = {h: p.latent for h, p in self._processes.items() if h.trust}
            latent = general[max(general, key=self._log_chances.__getitem__)]
            worth = strategies.upper_bound(
                latent.mean, latent.variance, len(unasked), len(self._truths)
            )
        else:
            worth = self._balanced(chances, each, unasked[self._sample])
            worth += _FOR_VARIETY * rng.random(len(worth))
        return int(self._sample[strategies.best(worth, unasked[self._sample], rng)])

    def _balanced(self, chances: FloatArray, each: FloatArray, unasked: BoolArray) -> FloatArray:
        """Mostly, how far an answer would narrow the estimate; partly, what it would settle."""
        counts, true = self._counts(), chances @ each
        totals = each @ counts
        covariance = (chances * (totals - chances @ totals)) @ each
        for chance, process, own in zip(chances, self._processes.values(), each, strict=True):
            slopes = process.latent.slopes()
            shared = slopes * process.covariances_with_sum(slopes * counts)[0]
            covariance += chance * (shared + own * (1 - own))
        yes = self._flip + (1 - 2 * self._flip) * true
        narrowing = covariance**2 / (yes * (1 - yes) + 1e-6)
        narrowing /= narrowing[unasked].max() + 1e-300
        likely_gap = true * ~self._rows.known
        return np.asarray(
            narrowing + _FOR_DOUBT * strategies.uncertainty(true) + _FOR_LIKELY_GAPS * likely_gap
        )

    def _draws(self, process: Process, counts: FloatArray, doubt: float) -> FloatArray:
        """Draws of how many unanswered facts are true, under one hypothesis.

        For the new facts and for the known ones, nearly all doubt lies along one direction of the
        weights. The count is followed exactly along it, which keeps its skew near 0 and 1.
        """
        latent, known = process.latent, self._rows.known
        true, slopes = latent.probabilities(), latent.slopes()
        variance = doubt + counts @ np.maximum(true * (1 - true) - latent.variance * slopes**2, 0)
        draws = np.zeros(_DRAWS.shape[1])
        for side, members in enumerate((~known, known)):
            if not members.any():
                variance += self._unsampled[side] ** 2 / 4
                continue
            variance += self._unsampled[side] ** 2 * true[members].var() / members.sum()
            covariances, of_sum = process.covariances_with_sum(slopes * counts * members)
            along = covariances[members] / math.sqrt(of_sum + 1e-30)
            rest = np.maximum(latent.variance[members] - along**2, 0)
            moved = Latent(latent.mean[members] + _GRID[:, None] * along, rest)
            draws += np.interp(_DRAWS[side], _GRID, moved.probabilities() @ counts[members])
        return np.asarray(draws + _DRAWS[2] * math.sqrt(variance))

    def _predict(self, rows: Rows) -> FloatArray:
        each = [
            process.predict(rows.features, self._prior.means(hypothesis, rows)).probabilities()
            for hypothesis, process in self._processes.items()
        ]
        return np.asarray(self._chances() @ np.array(each))

    def _counts(self) -> FloatArray:
        """How many unanswered facts each sampled fact stands for."""
        side = self._rows.known.astype(int)
        return np.asarray(self._unanswered + self._unsampled[side] / np.bincount(side)[side])

    def _chances(self) -> FloatArray:
        return np.asarray(softmax(list(self._log_chances.values())))

    def _sample_probabilities(self) -> FloatArray:
        """Shape (hypotheses, sampled facts)."""
        return np.array([process.latent.probabilities() for process in self._processes.values()])
