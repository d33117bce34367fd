import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression

import kgvet
from kgvet.graph.graph import fact_table
from kgvet.model.regression import Logistic
from kgvet.validation.evidence import validator
from kgvet.validation.evidence.peers import peer_evidence
from kgvet.validation.evidence.process import Features, Process
from tests.oracles import graph_of, graphs


@pytest.mark.parametrize("flip", [0, 0.2])
def test_an_answer_moves_the_process_as_bayes_rule_does(flip):
    rng = np.random.default_rng(0)
    features = Features(rng.normal(size=(4, 2)), np.array([[2, 4], [3, 4], [2, 5], [3, 5]]), 6)
    matrix = np.hstack([features.dense, np.eye(6)[features.groups].sum(axis=1)[:, 2:]])
    mean, spreads = rng.normal(size=4), rng.uniform(0.3, 1, 6)
    process = Process(features, mean, spreads)
    log_chance = process.observe(features[[1]], mean[1], False, flip)

    scores = mean + rng.normal(size=(1_000_000, 6)) * spreads @ matrix.T
    weights = flip + (1 - 2 * flip) * ndtr(-scores[:, 1])
    expected = np.average(scores, axis=0, weights=weights)
    variance = np.average((scores - expected) ** 2, axis=0, weights=weights)
    assert np.exp(log_chance) == pytest.approx(weights.mean(), abs=0.002)
    for latent in (process.latent, process.predict(features, mean)):
        assert latent.mean == pytest.approx(expected, abs=0.01)
        assert latent.variance == pytest.approx(variance, rel=0.02)


def test_the_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2000, 3))
    labels = features @ [1, -2, 0] + rng.logistic(size=2000) > 1
    ours = Logistic.fit(features, labels, ridge=10)
    theirs = LogisticRegression(C=0.1, tol=1e-8).fit(ours.scale(features), labels)
    assert ours(features) == pytest.approx(theirs.decision_function(ours.scale(features)), abs=0.01)


@given(graphs())
@settings(max_examples=50)
def test_peers_say_the_same_of_a_fact_whether_or_not_it_is_known(facts):
    fact = min(facts)
    if fact[0] == fact[2]:
        return

    def evidence(facts):
        graph = graph_of(facts).including(fact[::2], fact[1:2])
        s, r, o = graph.encode(fact_table([fact])).T
        return peer_evidence(graph, s, 2 * int(r[0]), o)

    assert evidence(facts) == pytest.approx(evidence(facts - {fact}))


def outcomes(tmp_path, towns, answers, wrong=0.0):
    """The error, and whether the interval holds the truth, in each town."""
    rows, rng = [], random.Random(0)
    for number, town in enumerate(towns):
        project = kgvet.Project.create(tmp_path / str(number), town.shown)
        review = project.review(town.RULE, reviewer_error=wrong, persist=False)
        for _ in range(answers):
            question = review.ask()
            review.answer(question, (question.fact in town.true) != (rng.random() < wrong))
        truth, estimate = town.share_true(review.predictions()), review.estimate()
        rows.append((abs(estimate.confidence - truth), estimate.low <= truth <= estimate.high))
    return np.mean(rows, axis=0)


@pytest.mark.parametrize(("wrong", "most_error"), [(0, 0.04), (0.1, 0.07)])
def test_twenty_answers_beat_sampling_with_honest_intervals(tmp_path, make_town, wrong, most_error):
    towns = [
        make_town(together=0.2 + 0.03 * i, kept=0.3 + 0.1 * (i % 7), seed=i) for i in range(25)
    ]
    error, coverage = outcomes(tmp_path, towns, 20, wrong)
    assert error < most_error  # Uniform sampling is about 0.08 off, with right answers.
    assert coverage >= 0.88


@pytest.mark.parametrize("together", [0, 1])
def test_a_rule_that_is_always_right_or_wrong_is_seen_to_be(tmp_path, make_town, together):
    error, coverage = outcomes(
        tmp_path, [make_town(together=together, seed=i) for i in range(5)], 20
    )
    assert (error < 0.03, coverage) == (True, 1)


def test_answers_overrule_a_graph_that_says_nothing_of_the_truth(tmp_path):
    """The intervals cover about 87% of such cases. 300 of them show that to within 2 points."""
    rng, people = random.Random(1), [f"p{i}" for i in range(600)]
    born, covered = [(person, "bornIn", f"city{i % 40}") for i, person in enumerate(people)], []
    for turn, known_share in enumerate([0, 0.02, 0.9] * 10):
        lives = [(s, "livesIn", o) for s, _, o in born if rng.random() < known_share]
        project = kgvet.Project.create(tmp_path / str(turn), born, lives)
        for true_share in np.linspace(0.05, 0.95, 10):
            true = {person for person in people if rng.random() < true_share}
            review = project.review("bornIn(a, b) => livesIn(a, b) [new]", persist=False)
            for _ in range(30):
                review.answer(review.ask(), review.ask().subject in true)
            estimate = review.estimate()
            covered.append(estimate.low <= len(true) / len(people) <= estimate.high)
    assert np.mean(covered) >= 0.82


def test_the_evidence_tells_true_new_facts_from_false_ones_before_any_answer(project, town):
    new = project.review(town.RULE).predictions().filter(~pl.col("known"))
    right = sum((row[4] >= 0.5) == (row[:3] in town.true) for row in new.rows())
    assert right / len(new) > 0.85


def test_a_task_larger_than_the_sample_is_estimated_and_finished(project, town, monkeypatch):
    monkeypatch.setattr(validator, "SAMPLE", 90)
    review = project.review(town.RULE, persist=False)
    town.answer(review, 20)
    table, estimate = review.predictions(), review.estimate()
    truth = town.share_true(table)
    assert estimate.low <= truth <= estimate.high
    assert table["probability"].mean() == pytest.approx(estimate.confidence, abs=0.06)
    town.answer(review, 10_000)
    assert review.estimate() == kgvet.Estimate(truth, truth, truth)
