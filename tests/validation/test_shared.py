import random

import numpy as np
import polars as pl
import pytest

import kgvet
from kgvet.validation import instance_sample, rule_set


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
    covered = table["truth"].is_between(table["low"], table["high"])
    for seed in (1, 2):  # Of 30 intervals alone, four may miss by chance.
        world.answer(review := world.project.review(world.rules, seed=seed, persist=False), 120)
        covered.append(table["truth"].is_between(*review.estimates()["low", "high"]))
    assert covered.mean() >= 0.9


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
    monkeypatch.setattr(instance_sample, "MOST_ROWS", 120)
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


def test_many_yeses_on_new_instances_speak_for_the_known_ones_too(tmp_path):
    world = World(tmp_path, [1], size=600)
    new = world.project.instances(world.rules[0]).filter(known=False)[:150, :3]
    world.project.import_verdicts(new.with_columns(verdict=True))
    assert world.project.review(world.rules[0]).estimate().low > 0.85
