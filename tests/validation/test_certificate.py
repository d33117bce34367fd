import random
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import kgvet
from kgvet.project import repairs
from kgvet.validation.betting import outcome


def simulated(size, right, precision, runs, alpha=0.025):
    rng = np.random.default_rng(0)
    draws = ((rng.permutation(size)[:300] < right).tolist() for _ in range(runs))
    return [outcome(each, size, precision, alpha) for each in draws]


@pytest.mark.parametrize(
    ("size", "precision"), [(1000, 0.9), (100_000, 0.95), (60, 0.9), (500, 0.6)]
)
def test_a_set_just_below_the_precision_is_seldom_certified(size, precision):
    """The test stops as soon as it can certify, which is the most favourable stopping rule."""
    outcomes = simulated(size, round(size * precision) - 1, precision, 2000, alpha=0.05)
    assert np.mean([o.status == "certified" for o in outcomes]) <= 0.06


@pytest.mark.parametrize("alpha", [0.05, 0.3])
def test_over_all_orders_of_a_small_set_the_level_holds_exactly(alpha):
    for wrong in (4, 5):
        orders = [[at not in bad for at in range(16)] for bad in combinations(range(16), wrong)]
        assert np.mean([outcome(o, 16, 0.8, alpha).status == "certified" for o in orders]) <= alpha
    orders = [[at not in bad for at in range(16)] for bad in combinations(range(16), 3)]
    assert np.mean([outcome(o, 16, 0.8, alpha).status == "certified" for o in orders]) >= 0.95


@pytest.mark.parametrize("wrong", [30, 36, 40])
def test_the_claim_holds_for_the_facts_that_were_not_drawn(wrong):
    """A lucky sample leaves the errors to the rest, which may then be worse than the whole."""
    outcomes = simulated(400, 400 - wrong, 0.9, 1000, alpha=0.05)
    rests = [(wrong - o.drawn + o.confirmed, 400 - o.drawn, o.status) for o in outcomes]
    assert np.mean([s == "certified" and errors > 0.1 * size for errors, size, s in rests]) <= 0.05


def test_a_good_set_passes_quickly_and_a_poor_one_fails_quickly():
    good, poor = simulated(10_000, 9900, 0.9, 300), simulated(10_000, 6000, 0.9, 300)
    assert np.mean([o.status == "certified" for o in good]) >= 0.98
    assert np.median([o.drawn for o in good]) <= 45
    assert {o.status for o in poor} == {"rejected"}
    assert np.median([o.drawn for o in poor]) <= 20


FACTS = [(f"p{i}", "likes", "tea") for i in range(400)]


def play(certification, is_true, most=1000):
    while most and (question := certification.ask()):
        certification.answer(question, is_true(question.fact))
        most -= 1
    return certification.status


def test_an_attempt_goes_on_after_a_break_and_covers_its_frozen_set_only(project, town):
    first = project.certify(FACTS[:300])
    assert play(first, lambda _: True, most=20) == "open"
    assert set(project.patch()["basis"]) == {"confirmed"}
    second = kgvet.Project.open(project.path).certify(FACTS[299::-1])
    assert second.ask() == first.ask()
    assert (play(second, lambda _: True), first.status, first.ask()) == ("certified",) * 2 + (None,)

    denied = next(f for f in FACTS if f not in project.verdicts()[:, :3].rows())
    project.import_verdicts([(*denied, False)])
    assert set(project.patch()[:, :3].rows()) == set(FACTS[:300]) - {denied}
    assert project.certificates().select("status", "attempt", "in_patch").rows() == [
        ("certified", 1, True)
    ]

    project.load(town.shown[1:])
    assert set(project.patch()[:, :3].rows()) == set(FACTS[:300]) - {denied}
    assert project.certificates().select("stale", "in_patch").row(0) == (True, True)


def test_earlier_yeses_lend_nothing_to_the_rest_of_a_list(project):
    project.import_verdicts([(*fact, True) for fact in FACTS[20:]], new_terms=True)
    certification = project.certify(FACTS)
    assert certification.size == 20
    assert play(certification, lambda _: False) == "rejected"
    assert set(project.patch()[:, :3].rows()) == set(FACTS[20:])


@pytest.mark.parametrize("taken_up", [5, 150, 230])
def test_a_certificate_outlives_a_dump_or_is_topped_up(project, town, taken_up):
    certification = project.certify(FACTS, budget=45)
    assert play(certification, lambda _: True) == "certified"
    errors = project.patch()["risk"].sum()
    applied = certification.certificate.facts[-taken_up:, :3].rows()
    project.load(town.shown, applied)
    if taken_up == 5:
        assert "is kept" in project.notices()[0]
        assert project.patch()["risk"].sum() == pytest.approx(errors)
    else:
        assert "needs topping up" in project.notices()[0]
        assert "certified" not in project.patch()["basis"]
        assert play(project.certification(certification.certificate.id), bool) == "certified"
    assert set(project.patch()[:, :3].rows()) == set(FACTS) - set(applied)
    assert "certified" in project.patch()["basis"]
    assert not project.certificates()["lapsed"].any()
    project.load(town.shown)
    assert not set(project.patch()[:, :3].rows()) & set(applied)
    assert any("certified, but dropped upstream" in each for each in project.notices())


def test_a_table_with_no_answer_to_the_sample_leaves_the_attempt_open(project):
    certification = project.certify(FACTS)
    assert list(certification.answer_from({certification.certificate.sample[9]: True})) == []
    assert (certification.status, len(project.verdicts())) == ("open", 0)


def test_a_dispute_in_the_sample_takes_the_certificate_back(project):
    certification = project.certify(FACTS)
    fact = certification.ask().fact
    assert play(certification, lambda _: True) == "certified"
    project.import_verdicts([(*fact, False)], reviewer="sceptic")
    assert certification.status == project.certificates()["status"].item() == "open"
    assert set(project.patch()["basis"]) == {"confirmed"}


def test_verdicts_outside_the_sample_can_disprove_a_certificate(project):
    certification = project.certify(FACTS)
    assert play(certification, lambda _: True) == "certified"
    unasked = certification.certificate.facts[-41:, :3].rows()
    for denied, status in ((unasked[:5], "certified"), (unasked, "rejected")):
        project.import_verdicts([(*fact, False) for fact in denied])
        assert certification.status == project.certificates()["status"].item() == status
    assert "no longer holds" in project.notices()[0]


def test_unsure_counts_against_and_a_spent_budget_rejects(project):
    assert play(project.certify(FACTS, persist=False), lambda _: None) == "rejected"
    short = project.certify(FACTS, budget=10)
    assert (play(short, lambda _: True), short.answered) == ("rejected", 10)
    assert play(project.certify(FACTS), lambda _: True) == "certified"
    assert len(project.certificates()) == 1


def test_each_attempt_on_overlapping_facts_has_a_fresh_sample_and_half_the_risk(project):
    attempts = [project.certify(FACTS[:200], seed=seed).certificate for seed in range(3)]
    attempts += [project.certify(facts).certificate for facts in (FACTS[199:300], FACTS[300:])]
    assert [round(0.05 / each.alpha) for each in attempts] == [2, 4, 8, 16, 2]
    assert len({tuple(each.sample[:5]) for each in attempts}) == 5


def test_a_set_with_known_facts_is_certified_but_not_patched(project, town):
    certification = project.certify([*town.shown, *FACTS[:5]])
    assert play(certification, lambda _: True) == "certified"
    assert "certified" not in project.patch()["basis"]


def test_removals_are_confirmed_by_no(project, town):
    assert play(project.certify(town.shown[:200], removals=True), lambda _: False) == "certified"
    assert project.patch()["action"].to_list() == ["remove"] * 200


def test_the_models_own_set_is_unanswered_new_and_right(tmp_path, make_town):
    town = make_town(couples=600)
    project = kgvet.Project.create(tmp_path, town.shown)
    project.mine()
    asked = {question.fact for question in town.answer(project.review(), 60)}
    certification = project.certify()
    frozen = set(certification.facts.rows())
    assert len(frozen) > 60
    assert not frozen & (asked | set(town.shown))
    assert certification.ask().witnesses
    assert play(certification, town.true.__contains__) == "certified"
    assert town.share_true(project.patch().filter(action="add")) >= 0.9


def test_a_wrong_model_gets_no_certificate_however_often_it_tries(tmp_path, monkeypatch):
    """It is surest of every fact, and one in seven is false."""
    table = pl.DataFrame(FACTS, ["subject", "relation", "object"], orient="row")
    monkeypatch.setattr(
        repairs, "proposals", lambda *_, **__: table.with_columns(probability=0.999)
    )
    wrongly = 0
    for seed in range(4):
        true = set(random.Random(seed).sample(FACTS, 343))
        project, sizes = kgvet.Project.create(tmp_path / str(seed), [("a", "r", "b")]), []
        for _ in range(4):
            certification = project.certify(seed=seed, budget=60)
            sizes.append(certification.size)
            if play(certification, true.__contains__) == "certified":
                wrongly += np.mean([fact in true for fact in certification.facts.rows()]) < 0.9
                break
        assert sizes == [400, 200, 100, 50][: len(sizes)]
    assert wrongly == 0


def test_the_models_set_keeps_to_its_limits_and_a_flawless_one_costs_what_was_said(
    tmp_path, make_town
):
    town = make_town(couples=400, together=0.95)
    project = kgvet.Project.create(tmp_path, town.shown)
    project.mine()
    town.answer(project.review(), 40)
    narrow = 'spouse(a, c) & livesIn(c, "city0") => livesIn(a, "city0")'
    assert set(project.certify(precision=0.8, rules=narrow).facts["object"]) == {"city0"}
    assert project.certify(precision=0.8).facts["object"].n_unique() == 8
    with pytest.raises(kgvet.KgvetError, match="trusts no unanswered"):
        project.certify(heads="spouse")

    said = (certification := project.certify(FACTS)).certificate.expected_answers()
    assert (play(certification, bool), certification.answered) == ("certified", said)
