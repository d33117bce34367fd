import random
from itertools import permutations

import numpy as np
import pytest

import kgvet
from kgvet.validation.audit import AuditValidator, UniformDraws
from kgvet.validation.task import Task


class Clairvoyant(AuditValidator):
    """Finds an error with every question, which is the worst case for a naive estimate."""

    def __init__(self, wrong, seed):
        UniformDraws.__init__(self, Task(None, wrong), lambda: None, seed)
        self.wrong = wrong

    def _likeliest_error(self, unasked):
        return int(np.argmax(unasked * (1 + self.wrong)))


def audited(wrong, seed, answers, order=None):
    audit, unasked = Clairvoyant(wrong, seed), np.ones(len(wrong), bool)
    if order is not None:
        audit._order = np.array(order)
    for _ in range(answers):
        fact = audit.choose(unasked, None)
        audit.observe(fact, not wrong[fact])
        unasked[fact] = False
    return audit


def test_the_search_does_not_bias_the_estimate():
    wrong = np.arange(500) < 75
    estimates = [audited(wrong, seed, 100).estimate() for seed in range(400)]
    assert np.mean([e.confidence for e in estimates]) == pytest.approx(0.85, abs=0.007)
    assert np.mean([e.low <= 0.85 <= e.high for e in estimates]) >= 0.94


def test_over_all_orders_each_draw_counts_the_errors_exactly():
    wrong = np.array([1, 1, 1, 0, 0, 0], bool)
    draws = np.array([audited(wrong, 0, 5, order)._draws for order in permutations(range(6))])
    counts = draws[..., 0] + draws[..., 1] * draws[..., 2]
    assert counts.mean(axis=0) == pytest.approx([3, 3, 3])


@pytest.fixture
def spoiled(tmp_path, make_town):
    """Twenty people are given a second home, and twenty a parent who is also their child."""
    town, rng = make_town(couples=300, together=1, kept=1), random.Random(0)
    town.true |= {(f"x{i}", "parent", f"y{(i + d) % 300}") for i in range(300) for d in (1, 2, 3)}
    town.true |= {(f"y{i}", "parent", f"x{(i + d) % 300}") for i in range(300) for d in (5, 6, 7)}
    errors = {(f"x{i}", "livesIn", f"city{rng.randrange(8)}") for i in range(22)} - town.true
    errors |= {(f"y{i + 1}", "parent", f"x{i}") for i in range(100, 120)}
    return town, kgvet.Project.create(tmp_path, town.true | errors), errors


def test_errors_come_first_and_the_audit_goes_on_where_it_stopped(spoiled):
    town, project, errors = spoiled
    project.mine(negative=True)
    audit = project.audit()
    asked = town.answer(audit, 100)
    found = [question.relation for question in asked if question.fact in errors]
    assert len(found) / 100 > 10 * len(errors) / audit.size
    assert set(found) == {"livesIn", "parent"}
    assert audit.estimate().low <= 1 - len(errors) / audit.size <= audit.estimate().high
    assert (project.audit().estimate(), project.audit().ask()) == (audit.estimate(), audit.ask())
    assert set(project.patch().filter(action="remove")[:, :3].rows()) <= errors


def test_an_audit_of_a_relation_ends_exact_and_survives_doubts(tmp_path):
    facts = [(f"p{i}", relation, f"o{i % 3}") for i in range(12) for relation in "qr"]
    audit = kgvet.Project.create(tmp_path, facts).audit("q")
    audit.answer(doubt := audit.ask(), None)
    for question in [
        *iter(lambda: (q := audit.ask()) and (audit.answer(q, True), q)[1], None),
        doubt,
    ]:
        assert (question.relation, question.known) == ("q", True)
        audit.answer(question, question.object != "o0")
    assert audit.estimate() == kgvet.Estimate(*[pytest.approx(2 / 3)] * 3)


def test_one_reviewers_doubt_stalls_no_one_and_no_draw_gives_no_figure(project):
    ann, bo = (project.audit(reviewer=name) for name in ("ann", "bo"))
    assert ann.estimate().confidence is None
    ann.answer(ann.ask(), None)
    for _ in range(21):
        ann.answer(ann.ask(), True)
    assert ann.estimate() == bo.estimate() == project.accuracy()
    assert bo.estimate().confidence == 1


def test_a_reviewers_errors_are_taken_out_of_the_estimate_and_put_into_the_risk(tmp_path):
    project = kgvet.Project.create(tmp_path, [(f"p{i}", "r", f"o{i % 10}") for i in range(100)])
    audit = project.audit(reviewer_error=0.1)
    while question := audit.ask():
        audit.answer(question, question.object > "o2")
    assert audit.estimate().confidence == pytest.approx((0.7 - 0.1) / 0.8)
    assert project.patch()["risk"].to_list() == pytest.approx([0.1] * 30)
