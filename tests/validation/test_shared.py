import random

import numpy as np
import polars as pl
import pytest

import kgvet
from kgvet.validation import rule_set
from kgvet.validation.evidence import panel
from kgvet.validation.evidence.hierarchy import Hierarchy, Spreads
from kgvet.validation.evidence.process import Features, Process


@pytest.mark.parametrize("flip", [0, 0.1])
def test_the_hierarchy_equals_one_process_over_all_the_weights(flip):
    rng, relations = np.random.default_rng(0), np.array([0, 1, 1])
    spreads = Spreads(*(rng.uniform(0.3, 1, size) for size in (3, 2, 3)))
    # Each rule's weights, from the graph's 3, each relation's 2 and each rule's 3.
    sums = np.zeros((3, 3, 16))
    for rule, relation in enumerate(relations):
        sums[rule] = np.eye(3, 16) + np.eye(3, 16, 7 + 3 * rule)
        sums[rule, :2] += np.eye(2, 16, 3 + 2 * relation)

    def flat(dense):
        return Features(dense, np.zeros((len(dense), 0), int), 16)

    everything = np.r_[spreads.graph, np.tile(spreads.relation, 2), np.tile(spreads.rule, 3)]
    whole, model = (
        Process(flat(np.eye(16)), np.zeros(16), everything),
        Hierarchy(relations, spreads),
    )
    for rule in rng.integers(3, size=20):
        features, *answer = rng.normal(size=3), rng.normal(), rng.random() < 0.5, flip
        expected = whole.observe(flat(features[None] @ sums[rule]), *answer)
        assert model.observe(rule, features, *answer, echo=False) == pytest.approx(expected)

    means, covariances = model.weights()
    assert means == pytest.approx(sums @ whole.weights, abs=1e-6)
    assert covariances == pytest.approx(sums @ whole.covariance @ sums.mT, abs=1e-6)
    each = rng.normal(size=(3, 3))
    expected = each[2] @ sums[2] @ whole.covariance @ (features @ sums[0])
    assert model.across(each, np.array([0]), features[None])[2, 0] == pytest.approx(expected)


class World:
    """Rule k says that p<k> implies q<k>, and is right for its share of the instances."""

    def __init__(self, path, shares, kept=0.5, wrong=0.0, size=200):
        rng, self.true, shown = random.Random(0), set(), []
        for k, share in enumerate(shares):
            for i in range(size):
                s, o, true = f"s{k}-{i}", f"o{k}-{i}", rng.random() < share
                shown.append((s, f"p{k}", o))
                self.true |= {(s, f"q{k}", o)} if true else set()
                shown += [(s, f"q{k}", o)] * (rng.random() < (kept if true else wrong))
        self.rules = [f"p{k}(a, b) => q{k}(a, b)" for k in range(len(shares))]
        self.project = kgvet.Project.create(path, shown)
        for rule in self.rules:
            self.project.add_rule(f"{rule} [new]")
        self.shares = [sum(f[1] == f"q{k}" for f in self.true) / size for k in range(len(shares))]

    def answer(self, review, count):
        for _ in range(count):
            if question := review.ask():
                review.answer(question, question.fact in self.true)


@pytest.mark.parametrize(("kept", "wrong"), [(0.3, 0), (0.85, 0), (0.5, 0.4)])
def test_sharing_beats_separate_reviews_and_intervals_mostly_hold(tmp_path, kept, wrong):
    world = World(tmp_path, np.linspace(0.1, 0.9, 30), kept, wrong)
    world.answer(review := world.project.review(world.rules, persist=False), 120)
    table, separate = review.estimates().with_columns(truth=pl.Series(world.shares)), []
    for rule in world.rules:
        world.answer(alone := world.project.review(rule, persist=False), 4)
        separate.append(alone.estimate().confidence)
    assert table["rule"].to_list() == world.rules
    error = (table["confidence"] - table["truth"]).abs().mean()
    assert error < np.abs(np.subtract(separate, world.shares)).mean()
    assert table["truth"].is_between(table["low"], table["high"]).mean() >= 0.8


@pytest.mark.parametrize("verdict", [True, False])
def test_answers_that_all_agree_against_the_graph_are_heard(project, town, verdict):
    review = project.review(["spouse(a, b) => livesIn(a, b)" if verdict else town.RULE])
    for _ in range(15):
        review.answer(review.ask(), verdict)
    assert (review.estimate().high if verdict else 1 - review.estimate().low) > 0.94


def test_settled_rules_wait_while_another_is_open(tmp_path):
    world = World(tmp_path, [1, 0.5, 0.02], size=400)
    review = world.project.review(world.rules)
    while (before := review.estimates())["standing"].to_list() != ["good", "open", "bad"]:
        assert review.answered < 150
        world.answer(review, 1)
    world.answer(review, 40)
    assert (review.estimates()["answered"] - before["answered"])[1] >= 36


def test_a_verdict_counts_for_every_rule_and_near_duplicates_are_grouped(project, town):
    twin, denial = (
        "spouse(c, a) & livesIn(c, b) => livesIn(a, b)",
        town.RULE.replace("> ", "> not "),
    )
    empty, other = "spouse(a, a) => livesIn(a, a)", "spouse(b, a) => spouse(a, b)"
    review = project.review([twin, empty, town.RULE, denial, other, twin])
    town.answer(review, 10)
    table = review.estimates()
    assert table["group"][0] == table["group"][2] != table["group"][3]
    assert table["answered"][0] == table["answered"][2] == table["answered"][3] > 0
    assert (table.row(0), table["confidence"][1]) == (table.row(5), None)

    town.answer(review, 10_000)
    truth = town.share_true(project.instances(town.RULE))
    assert len(project.verdicts()) == review.size == len(review.predictions())
    for column in ("confidence", "low", "high"):
        expected = [truth, truth, 1 - truth, 1, truth]
        assert review.estimates()[column].drop_nulls().to_list() == pytest.approx(expected)


def test_sampled_rules_count_all_verdicts_and_reopen_where_they_stood(project, town, monkeypatch):
    monkeypatch.setattr(rule_set, "MOST_INSTANCES", 200)
    monkeypatch.setattr(rule_set, "_FEWEST_DRAWN", 20)
    monkeypatch.setattr(panel, "_ROWS", 120)
    rules = [town.RULE, "worksAt(a, c) & worksAt(d, c) & livesIn(d, b) => livesIn(a, b)"]
    town.answer(project.review(town.RULE), 12)
    review = project.review(rules)
    assert review.estimates()["answered"][0] == 12
    assert review.size < 260 < review.estimates()["instances"].sum()

    town.answer(review, 25)
    review.undo()
    again = project.review(rules)
    assert again.estimates().equals(review.estimates())
    for rule, low, high in review.estimates().select("rule", "low", "high").rows():
        assert low <= town.share_true(project.instances(rule)) <= high


@pytest.mark.parametrize("strategy", ["random", "uncertainty", "ucb"])
def test_each_strategy_asks_new_questions_with_their_witnesses(project, town, strategy):
    project.mine()
    asked = town.answer(project.review(strategy=strategy), 8)
    assert len({question.fact for question in asked}) == 8
    assert all(q.rule.head.relation == q.relation and q.witnesses for q in asked)


def test_a_shared_review_refuses_what_it_cannot_do(project, town, monkeypatch):
    monkeypatch.setattr(rule_set, "MAX_RULES", 1)
    mistakes = {
        "no rules": lambda: project.review(),
        "is empty": lambda: project.review([]),
        "takes one rule": lambda: project.review([town.RULE], method="svm"),
        "no rule has an instance": lambda: project.review(["spouse(a, a) => p(a, a) [new]"]),
        "up to 1 rules": lambda: project.review([town.RULE, "spouse(a, b) => p(a, b) [new]"]),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(kgvet.KgvetError, match=message):
            mistake()
