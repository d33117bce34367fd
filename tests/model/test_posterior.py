"""The regressions, against Monte Carlo, plain matrices and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from kgvet.model import posterior
from kgvet.model.appraisals import Appraisals
from kgvet.model.design import Design
from kgvet.model.posterior import Posterior
from kgvet.model.regression import logistic_weights
from kgvet.model.totals import Sets


def made_up(size, rng):
    """A design with two dense columns and two kinds of effect, and the same as one matrix."""
    members = np.column_stack([rng.integers(3, size=size), 3 + rng.integers(4, size=size)])
    dense, loads = rng.normal(0, 0.6, (size, 2)), rng.uniform(0.4, 1, (size, 2))
    matrix = np.hstack([dense, (np.eye(7)[members] * loads[..., None]).sum(axis=1)])
    numbers = (each.astype(np.float32) for each in (rng.normal(size=size), dense, loads))
    return Design(next(numbers), next(numbers), members << 58, next(numbers)), matrix


@pytest.mark.parametrize("flip", [0, 0.15])
@pytest.mark.parametrize("most_joint", [200, 3])
def test_the_posterior_is_near_that_of_bayes_rule(monkeypatch, flip, most_joint):
    monkeypatch.setattr(posterior, "_FREEDOM", 1e6)
    monkeypatch.setattr(posterior, "_MOST_JOINT", most_joint)
    design, matrix = made_up(40, rng := np.random.default_rng(0))
    truths = rng.random(12) < 0.8
    true = expit(design.log_odds + rng.normal(size=(400_000, 9)) @ matrix.T)
    said = np.where(truths, true[:, :12], 1 - true[:, :12])
    weights = (flip + (1 - 2 * flip) * said).prod(axis=1)

    found = Posterior(design[:12], truths, np.full(12, flip))
    expected = np.average(true[:, 12:], axis=0, weights=weights)
    assert np.abs(expected - true[:, 12:].mean(axis=0)).max() > 0.15
    assert found.scores(design[12:]).probabilities() == pytest.approx(expected, abs=0.05)


def test_a_total_varies_as_the_sum_of_its_facts_does():
    design, matrix = made_up(60, rng := np.random.default_rng(1))
    design, matrix = (
        Design(design.log_odds, design.dense / 3, design.effects, design.loads / 3),
        matrix / 3,
    )
    owners, unanswered = np.arange(60) // 30, Posterior(design[:0], np.zeros(0, bool), np.zeros(0))
    totals = Sets(design, owners, 2).totals(unanswered, np.ones(60))
    true = rng.random((100_000, 60)) < expit(
        design.log_odds + rng.normal(size=(100_000, 9)) @ matrix.T
    )
    sums = true.reshape(-1, 2, 30).sum(axis=2)
    assert totals.sums == pytest.approx(sums.mean(axis=0), abs=0.1)
    assert totals.variances + totals.noise == pytest.approx(sums.var(axis=0), rel=0.05)
    covariances = ((true - true.mean(axis=0)) * sums[:, owners]).mean(axis=0)
    assert totals.covariances == pytest.approx(covariances, abs=0.04)


def test_the_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2000, 3))
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    labels = features @ [1, -2, 0] + rng.logistic(size=2000) > 1
    theirs = LogisticRegression(alpha=10, tol=1e-8).fit(features, labels)
    expected = np.r_[theirs.intercept_, theirs.coef_[0]]
    assert logistic_weights(features, labels, ridge=10) == pytest.approx(expected, abs=0.01)


def test_noes_among_the_best_facts_do_not_raise_the_worst():
    rows = replace(Appraisals.blank(400), log_odds=np.linspace(-6, 4, 400, dtype=np.float32))
    rows.facts[:, ::2] = np.arange(400)[:, None]
    design, asked = Design.of(rows), np.flatnonzero(rows.log_odds > 0.5)
    learnt = Posterior(design[asked], rows.log_odds[asked] < 2, np.zeros(len(asked)))
    true = learnt.scores(design).probabilities()
    assert (true[-1] < 0.1, true[asked[0]] > 0.9) == (True, True)
    assert true[rows.log_odds < -4].max() < 0.5
