import polars as pl
import pytest

import kgvet
from kgvet.settings import STRATEGIES

FACT = ("subject", "relation", "object")
EVERY_WAY = [(method, strategy) for method, names in STRATEGIES.items() for strategy in names]


def test_a_question_repeats_until_answered_and_shows_its_grounds(project, town):
    review = project.review(town.RULE)
    for _ in range(10):
        question = review.ask()
        assert review.ask() == question
        (person, _, partner), home = question.witnesses
        assert (person, home) == (question.subject, (partner, "livesIn", question.object))
        assert set(question.objects) == {
            o for s, r, o in town.shown if (s, r) == (person, "livesIn")
        }
        review.answer(question, True)
        assert review.ask() != question


def test_a_review_opened_later_stands_where_this_one_does(project, town):
    review = project.review(town.RULE)
    asked = town.answer(review, 12)
    review.answer(asked[3], None)
    review.undo()
    review.undo()
    review.answer(review.ask(), None)
    later = kgvet.Project.open(project.path).review(town.RULE)
    assert (later.ask(), later.estimate()) == (review.ask(), review.estimate())
    assert later.predictions().equals(review.predictions())


def test_undo_goes_back_answer_by_answer_also_after_a_return(project, town):
    review, states = project.review(town.RULE), []
    for _ in range(4):
        states.append((review.ask(), review.estimate()))
        town.answer(review, 1)
    later = project.review(town.RULE)
    for question, estimate in reversed(states):
        assert later.undo() == question
        assert (later.ask(), later.estimate()) == (question, estimate)
    assert later.undo() is None
    assert project.verdicts().is_empty()


def test_a_repeated_answer_counts_once_and_a_changed_one_replaces(project, town):
    review, fresh = project.review(town.RULE), project.review(town.RULE, persist=False)
    question = review.ask()
    review.answer(question, True)
    once = review.estimate()
    review.answer(question, True)
    assert review.estimate() == once
    review.answer(question, False)
    fresh.answer(question, False)
    assert review.estimate() == fresh.estimate()
    assert project.verdicts().select("verdict", "reviewer").rows() == [(False, "tester")]
    review.undo()
    assert review.estimate() == once


def test_unsure_is_recorded_teaches_nothing_and_is_left_to_others(project, town):
    review = project.review(town.RULE)
    question, before = review.ask(), review.estimate()
    review.answer(question, None)
    assert (review.estimate(), project.verdicts()["verdict"].to_list()) == (before, [None])
    assert review.ask() != question
    assert project.review(town.RULE, reviewer="other").ask() == question


def test_a_verdict_counts_under_every_rule_and_a_negative_rule_mirrors(project, town):
    denial = project.review(town.RULE.replace("=>", "=> not"))
    town.answer(project.review(town.RULE), 10_000)
    assert denial.ask() is None
    assert denial.estimate().confidence == pytest.approx(1 - town.share_true(denial.predictions()))


def test_without_persist_the_log_is_neither_read_nor_written(project, town):
    town.answer(project.review(town.RULE), 3)
    review = project.review(town.RULE, persist=False)
    assert review.answered == 0
    town.answer(review, 5)
    assert len(project.verdicts()) == 3


@pytest.mark.parametrize(("method", "strategy"), EVERY_WAY)
def test_every_method_ends_at_the_truth_on_a_list_with_strangers(embedded, town, method, strategy):
    facts = [
        *embedded.instances(town.RULE).select(FACT).rows()[:9],
        ("who", "livesIn", "where"),
        ("x1", "?", "y1"),
    ]
    review = embedded.review(facts=facts * 2, method=method, strategy=strategy, persist=False)
    assert sorted(question.fact for question in town.answer(review, 99)) == sorted(facts)
    table, estimate = review.predictions(), review.estimate()
    assert table["probability"].to_list() == [row[:3] in town.true for row in table.rows()]
    assert table["verdict"].equals(table["probability"].cast(pl.Boolean))
    assert estimate.confidence == pytest.approx(town.share_true(table))
    assert estimate.low == estimate.high == (estimate.confidence if method == "evidence" else None)


def test_mistakes_are_refused_and_record_nothing(project, town):
    review = project.review(town.RULE)
    mistakes = {
        "True, False or None": lambda: review.answer(review.ask(), "no"),
        "not one of this review's facts": lambda: review.answer(
            kgvet.Question("a", "r", "b"), True
        ),
        "no instances": lambda: project.review("livesIn(a, c) & spouse(c, b) => spouse(a, b)"),
        "either rules, or a list": lambda: project.review(town.RULE, facts=[("a", "r", "b")]),
        "needs an embedding": lambda: project.review(town.RULE, method="colt-gp"),
        "unknown svm strategy": lambda: project.review(town.RULE, method="svm", strategy="ucb"),
        "reviewer_error must be": lambda: project.review(town.RULE, reviewer_error=0.5),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(kgvet.KgvetError, match=message):
            mistake()
    assert project.verdicts().is_empty()


def test_a_rule_with_billions_of_instances_is_reviewed_on_a_sample(tmp_path, caplog):
    facts = [(f"p{i}", "livesIn", "Utopia") for i in range(60_000)] + [("p0", "understands", "p1")]
    project, rule = (
        kgvet.Project.create(tmp_path, facts),
        "livesIn(a, c) & livesIn(b, c) => understands(a, b)",
    )
    review = project.review(rule)
    assert review.sampled_from == pytest.approx(3.6e9, rel=0.01)
    assert "uniform sample" in caplog.text
    for _ in range(60):
        review.answer(question := review.ask(), int(question.subject[1:]) % 10 < 3)
    assert review.estimate().low < 0.3 < review.estimate().high
    assert project.review([rule]).estimates()["answered"].item() == 60
    with pytest.raises(kgvet.KgvetError, match="more than 20,000,000 instances"):
        project.instances(rule)
