import random
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom

import kgvet
from kgvet.validation.accuracy import Accuracy, weighted_share
from kgvet.validation.error_search import Search


class Opinionated(Search):
    """Has fixed `doubts` in place of a model."""

    def __init__(self, doubts):
        Accuracy.__init__(self, SimpleNamespace(facts=doubts), lambda: None)
        self._candidates, self._counts, self._violations = (
            np.arange(len(doubts)),
            np.ones(len(doubts)),
            [],
        )
        self.doubts, self.drawn = doubts, self.weights

    def _doubts(self):
        return self.doubts, self.doubts


WRONG = np.arange(1000) < 150


@pytest.mark.parametrize(
    "doubts",
    [np.where(WRONG, 0.9, 0.01), np.full(1000, 0.1), np.where(WRONG, 0.002, 0.5)],
    ids=["clairvoyant", "blind", "misled"],
)
def test_whatever_the_model_believes_the_estimate_is_fair_and_the_interval_covers(doubts):
    estimates = []
    for seed in range(1200):
        rng, unasked = np.random.default_rng(seed), np.ones(len(WRONG), bool)
        search = Opinionated(doubts * rng.uniform(0.5, 1, len(doubts)))
        for _ in range(100):
            unasked[fact := search.choose(unasked, rng)] = False
            search.observe(fact, not WRONG[fact])
        estimates.append(search.estimate())
    shares = [each.confidence for each in estimates]
    assert np.mean(shares) == pytest.approx(0.85, abs=0.007)
    assert np.mean([e.low <= 0.85 <= e.high for e in estimates]) >= 0.94


@pytest.mark.parametrize("hits", [1, 17, 39])
def test_with_equal_weights_the_interval_is_the_mid_p_one(hits):
    _, *ends = weighted_share(np.arange(40) < hits, np.ones(40))
    tails = binom.cdf(hits, 40, ends) - binom.pmf(hits, 40, ends) / 2
    assert tails == pytest.approx([0.975, 0.025])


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


def test_declared_violations_come_first_with_their_reason(tmp_path, make_town):
    town, odd = make_town(couples=1500), [(f"x{i}", "spouse", f"city{i}") for i in range(6)]
    types = [(f"city{i}", "type", "city") for i in range(8)]
    project = kgvet.Project.create(tmp_path, town.shown + odd + types)
    rule = project.decide('spouse(a, b) => b is not "city"', "accepted")
    asked = town.answer(project.audit(), 10)
    assert {question.fact for question in asked if question.rule == rule} == set(odd)
    assert project.patch().filter(rule=str(rule))["witnesses"].str.starts_with("type(").sum() == 6


def test_errors_that_only_answers_reveal_are_followed_up(tmp_path):
    """One source spelt its values in its own way, and got most of them wrong."""
    rng = random.Random(0)
    facts = [(f"e{i}", f"r{i % 40}", f"{'?? ' * (rng.random() < 0.08)}v{i}") for i in range(3000)]
    audit, found = kgvet.Project.create(tmp_path, facts).audit(), 0
    for _ in range(120):
        audit.answer(question := audit.ask(), true := not question.object.startswith("?"))
        found += not true
    assert found > 40


def test_the_estimate_outlives_mining_and_another_seed_and_process(spoiled):
    town, project, _ = spoiled
    for seed in range(12):
        question = project.audit(seed=seed).ask()
        project.audit(seed=seed).answer(question, question.fact in town.true)
    before = project.accuracy()
    project.mine()
    assert before.high - before.low < 0.9
    assert kgvet.Project.open(project.path).audit(seed=99).estimate() == before


def test_a_table_of_picked_facts_gives_no_estimate(spoiled):
    _, project, errors = spoiled
    audit = project.audit()
    assert len(list(audit.answer_from(dict.fromkeys(errors, False)))) == len(errors)
    assert audit.estimate().confidence is None
