import math

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from kgvet.settings import ReviewSettings
from kgvet.validation import strategies
from kgvet.validation.colt.baselines import Baseline
from kgvet.validation.colt.coverage import MaximumCoverage
from kgvet.validation.colt.deep_kernel import DeepKernel

RNG = np.random.default_rng(0)
CLUSTERS = RNG.integers(4, size=400)
VECTORS = (RNG.normal(size=(4, 16))[CLUSTERS] + 0.4 * RNG.normal(size=(400, 16))).astype(np.float32)
TRUE = CLUSTERS < 2
METHODS = {"colt-gp": DeepKernel, "colt-mc": MaximumCoverage, "logistic": Baseline, "svm": Baseline}


def interview(method, answers, strategy=None):
    validator = METHODS[method](VECTORS, ReviewSettings(method, strategy))
    unasked, asked, rng = np.ones(len(TRUE), bool), [], np.random.default_rng(1)
    for _ in range(answers):
        asked.append(fact := validator.choose(unasked, rng))
        unasked[fact] = False
        validator.observe(fact, bool(TRUE[fact]))
    return validator, asked


@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_clusters_from_a_few_answers(method):
    validator, _ = interview(method, 20, "random")
    assert ((validator.probabilities() >= 0.5) == TRUE).mean() > 0.95
    assert validator.estimate().confidence == (validator.probabilities() >= 0.5).mean()


def test_lazy_coverage_equals_plain_greedy_and_nearest_neighbour():
    validator, asked = interview("colt-mc", 15)
    unit = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    similarity, covered = unit @ unit.T, np.zeros(len(unit))
    for fact in asked:
        gains = np.maximum(similarity - covered, 0).sum(axis=1)
        assert gains[fact] == pytest.approx(gains.max(), rel=1e-5)
        covered = np.maximum(covered, similarity[fact])
    nearest = KNeighborsClassifier(1, metric="cosine").fit(VECTORS[asked], TRUE[asked])
    assert (validator.probabilities() == nearest.predict(VECTORS)).all()


def test_the_svm_is_scikit_learns_default_one():
    validator, asked = interview("svm", 12)
    margins = np.delete(SVC().fit(VECTORS[asked], TRUE[asked]).decision_function(VECTORS), asked)
    assert np.delete(validator.probabilities(), asked) == pytest.approx(
        1 / (1 + np.exp(-margins)), abs=1e-3
    )


def test_the_upper_bound_follows_the_papers_schedule():
    beta = 2 * math.log(500 * 3**2 * math.pi**2 / 0.6)
    bound = strategies.upper_bound(np.array([0.2]), np.array([4.0]), facts=500, answers=2)
    assert bound == pytest.approx([0.2 + math.sqrt(beta) * 2])
