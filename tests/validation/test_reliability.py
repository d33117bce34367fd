"""Reviewers' error rates, learnt where they overlap."""

import random

import pytest

import kgvet
from kgvet.validation.reliability import reliability
from kgvet.validation.verdicts import Answer

RATES = {"ann": (0.02, 0.02), "bob": (0.3, 0.03), "cy": (0.05, 0.2)}


def says(name, true, rng):
    false_yes, false_no = RATES[name]
    return rng.random() >= false_no if true else rng.random() < false_yes


def test_each_reviewers_two_rates_are_recovered():
    rng = random.Random(0)
    answers = [
        Answer(0, (str(at), "r", "o"), says(name, true, rng), name, "", None, None)
        for at, true in enumerate(rng.random() < 0.6 for _ in range(4000))
        for name in RATES
    ]
    for name, own in reliability(answers).items():
        assert (own.false_yes, own.false_no) == pytest.approx(RATES[name], abs=0.025)


def test_those_who_always_agree_or_never_meet_are_not_doubted():
    answers = [
        Answer(0, (s, "r", "o"), True, name, "", None, None) for s, name in ("xa", "xb", "yc")
    ]
    assert reliability(answers) == dict.fromkeys("ab", (1, 1, 0, 0))


def test_a_lenient_reviewer_raises_the_patchs_risk_and_is_allowed_for_in_the_audit(tmp_path):
    rng = random.Random(1)
    facts = {(f"a{at}", "r", f"b{at % 50}"): rng.random() < 0.6 for at in range(600)}
    project = kgvet.Project.create(tmp_path, list(facts))
    shared = {(f"a{at}", "r", f"b{(at + 1) % 50}"): rng.random() < 0.5 for at in range(400)}
    for name in RATES:
        project.import_verdicts([(*f, says(name, true, rng)) for f, true in shared.items()], name)
    project.import_verdicts([("b1", "r", "b7", True)], "ann")
    project.import_verdicts([("b2", "r", "b7", True)], "bob")
    risks = dict(project.patch().filter(object="b7").select("reviewer", "risk").rows())
    assert risks["ann"] < 0.05
    assert risks["bob"] == pytest.approx(0.3 / (0.3 + 0.97), abs=0.05)

    audit = project.audit(reviewer="bob")
    project.import_verdicts([(*f, says("bob", true, rng)) for f, true in facts.items()], "bob")
    seen, true = 1 - audit.denied / 600, sum(facts.values()) / 600
    assert abs(audit.estimate().confidence - true) < (seen - true) / 2
    assert audit.estimate().low <= true <= audit.estimate().high


@pytest.mark.parametrize("kind", ["audit", "curate", "review"])
def test_a_share_of_the_questions_is_repeated_from_another_reviewer(project, town, kind):
    project.mine()
    town.answer(getattr(project, kind)(reviewer="ann"), 12)
    town.answer(getattr(project, kind)(reviewer="bob", repeats=0.25), 20)
    assert project.status()["reviewers"]["bob"]["compared"] == 5
    assert len(project.verdicts()) == 32


def test_a_majority_errs_less_than_its_voters_and_one_dissent_teaches_nothing(tmp_path):
    rng = random.Random(0)
    facts = {(f"a{at}", "r", f"b{at % 50}"): rng.random() < 0.85 for at in range(2000)}
    project = kgvet.Project.create(tmp_path, list(facts))
    project.import_verdicts(
        [(*fact, true != (rng.random() < 0.15)) for fact, true in facts.items()], "ann"
    )
    first, alone = project.verdicts().row(0), project.accuracy()
    project.import_verdicts([(*first[:3], not first[3])], "dee")
    assert project.accuracy().low == pytest.approx(alone.low, abs=0.001)
    for name in ("bob", "cy"):
        project.import_verdicts(
            [(*f, true != (rng.random() < 0.15)) for f, true in facts.items()], name
        )
    assert project.accuracy().low <= sum(facts.values()) / 2000 <= project.accuracy().high


def test_repeats_come_on_top_of_a_curations_budget(project, town):
    town.answer(project.curate(10, reviewer="ann"), 99)
    town.answer(project.curate(10, reviewer="bob", repeats=0.5), 99)
    assert len(project.verdicts().unique(["subject", "relation", "object"])) == 20
    assert len(project.verdicts()) > 25


def test_a_colleagues_repeats_leave_the_certificate_to_its_reviewer(tmp_path, make_town):
    town = make_town(couples=700, together=1)
    project = kgvet.Project.create(tmp_path, town.shown)
    town.answer(work := project.curate(80, reviewer="ann"), 99)
    assert (certified := work.progress().certified) > 50
    review, first = (
        project.curate(40, reviewer="bob", repeats=0.5),
        set(project.verdicts()[:, :3].rows()),
    )
    for _ in range(30):
        question = review.ask()
        review.answer(question, (question.fact in town.true) != (question.fact in first))
    assert project.status()["disputed"] == 15
    assert len(project.patch().filter(basis="certified")) >= certified - 15
