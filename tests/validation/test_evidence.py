import random

import numpy as np
import polars as pl
import pytest

import kgvet
from kgvet.validation import instance_sample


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
    rng, people = random.Random(1), [f"p{i}" for i in range(600)]
    born, covered = [(person, "bornIn", f"city{i % 40}") for i, person in enumerate(people)], []
    for turn, known_share in enumerate([0, 0.02, 0.9] * 5):
        lives = [(s, "livesIn", o) for s, _, o in born if rng.random() < known_share]
        project = kgvet.Project.create(tmp_path / str(turn), born, lives)
        for true_share in np.linspace(0.05, 0.95, 10):
            true = {person for person in people if rng.random() < true_share}
            review = project.review("bornIn(a, b) => livesIn(a, b) [new]", persist=False)
            for _ in range(30):
                review.answer(review.ask(), review.ask().subject in true)
            estimate = review.estimate()
            covered.append(estimate.low <= len(true) / len(people) <= estimate.high)
    assert np.mean(covered) >= 0.9


def test_the_evidence_tells_true_new_facts_from_false_ones_before_any_answer(project, town):
    new = project.review(town.RULE).predictions().filter(~pl.col("known"))
    right = sum((row[4] >= 0.5) == (row[:3] in town.true) for row in new.rows())
    assert right / len(new) > 0.85


def test_a_pool_larger_than_the_sample_is_estimated_and_finished(project, town, monkeypatch):
    monkeypatch.setattr(instance_sample, "MOST_OF_A_RULE", 90)
    review = project.review(town.RULE, persist=False)
    town.answer(review, 20)
    table, estimate = review.predictions(), review.estimate()
    truth = town.share_true(table)
    assert estimate.low <= truth <= estimate.high
    assert table["probability"].mean() == pytest.approx(estimate.confidence, abs=0.06)
    town.answer(review, 10_000)
    assert review.estimate() == kgvet.Estimate(truth, truth, truth)
