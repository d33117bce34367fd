import re
import time
import zlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import kgvet


def arbitrary(facts):
    return [zlib.crc32(" ".join(fact).encode()) / 2**32 for fact in facts.iter_rows()]


def new_facts(project, rule):
    return project.instances(rule).filter(~pl.col("known")).drop("known")


@pytest.fixture(scope="module")
def small(tmp_path_factory, make_town):
    project = kgvet.Project.create(tmp_path_factory.mktemp("small"), make_town(couples=40).shown)
    for model in ("transe", "complex"):
        project.embed(model, dimensions=8, epochs=20)
    return project


@pytest.mark.parametrize("measure", ["confidence", "pca_confidence"])
def test_the_score_is_the_papers_formula(small, measure):
    rules = small.mine(embedding_weight=0.3, measure=measure, scorers=arbitrary, constants=True)
    rules = rules.filter((pl.col("body_size") - pl.col("support")).is_between(1, 100))
    assert len(rules) > 20
    for rule in rules[:: len(rules) // 20].iter_rows(named=True):
        quality = np.mean(arbitrary(new_facts(small, rule["rule"])))
        assert rule["embedding_quality"] == pytest.approx(quality)
        assert rule["score"] == pytest.approx(0.7 * rule[measure] + 0.3 * quality)
    assert rules["score"].is_sorted(descending=True)


def test_quality_is_the_mean_reciprocal_rank_filtered_by_the_graph_alone(small, town):
    terms, _ = small.vectors()
    known, number = set(small.facts().rows()), {term: at for at, term in enumerate(terms)}
    table = np.random.default_rng(0).random((len(terms), len(terms)))

    class Scorer:
        entities = (*terms[::-1], "stranger")

        def score_objects(self, subjects, relations):
            return [[*table[number[s]][::-1], 9] for s in subjects]

        def score_subjects(self, relations, objects):
            return [[*table[:, number[o]][::-1], 9] for o in objects]

    def plausibility(s, r, o):
        rivals = [(s, r, e) for e in terms], [(e, r, o) for e in terms]
        scores = [[table[number[x], number[y]] for x, _, y in set(side) - known] for side in rivals]
        return np.mean([1 / sum(side >= table[number[s], number[o]]) for side in scores])

    rule = small.mine(scorers=Scorer(), embedding_weight=0.3).filter(rule=town.RULE)
    expected = np.mean([plausibility(*fact) for fact in new_facts(small, town.RULE).rows()])
    assert rule["embedding_quality"].item() == pytest.approx(expected)


def test_a_portfolio_is_the_mean_of_its_models(small):
    def qualities(scorers):
        rules = small.mine(scorers=scorers, prune="none", min_new=1)
        return rules.sort("rule")["embedding_quality"].to_numpy()

    members = ["transe", "complex", arbitrary]
    assert qualities(members) == pytest.approx(np.mean([qualities(p) for p in members], axis=0))
    assert qualities(()) == pytest.approx(qualities("complex"))
    assert small.status()["rules"]["settings"]["scorers"] == ["complex"]


def test_pruning_by_the_score_equals_scoring_every_rule_and_then_pruning(small):
    given = {"max_atoms": 4, "scorers": arbitrary, "min_support": 3}
    scores = dict(small.mine("rules", prune="none", **given).select("rule", "score").rows())
    kept = small.mine("rules", **given)

    def beats_sub_rules(text):
        rule = small.rule(text)
        bodies = [(x,) for x in rule.body] + [
            (x, y) for x in rule.body for y in rule.body if x != y
        ]
        for body in (body for body in bodies if len(body) < len(rule.body)):
            if {*rule.head.arguments} <= {end for atom in body for end in atom.arguments}:
                shorter = scores.get(str(kgvet.Rule(rule.head, body)), -1)
                if scores[text] <= shorter + 0.001:
                    return False
        return True

    assert set(kept["rule"]) == set(filter(beats_sub_rules, scores)) < set(scores)
    dropped = min(set(scores) - set(kept["rule"]))
    assert "with the embedding, it gains nothing on" in small.why_not(dropped)[0]
    assert small.mine("rules", top_k=3, **given).equals(kept.head(3))


def test_by_default_the_embedding_weighs_more_in_a_small_rule_and_as_far_as_it_agrees(small):
    rules = small.mine(
        constants=True,
        prune="none",
        min_new=1,
        min_confidence=0.1,
        min_support=4,
        scorers=arbitrary,
    )
    assert 10 < len(rules) < 2000
    quality, confidence, size = (
        rules.select("embedding_quality", "confidence", "body_size").to_numpy().T
    )
    slope = max(np.polyfit(quality, confidence, 1)[0], 0)
    foreseen = confidence.mean() + slope * (quality - quality.mean())
    expected = (confidence * size + 15 * foreseen) / (size + 15)
    assert rules["score"].to_numpy() == pytest.approx(expected, abs=1e-5)


def test_when_time_runs_out_among_the_ranks_the_counts_rank_all_rules(small):
    expected = small.mine(embedding_weight=0)
    rules = small.mine(time_limit=2, scorers=lambda facts: time.sleep(2) or arbitrary(facts))
    assert rules.equals(expected)
    assert "ranked by those alone" in small.status()["rules"]["remark"]


def test_each_fact_is_judged_once_and_none_is_known(small):
    judged = []
    small.mine(max_atoms=4, scorers=lambda facts: judged.extend(facts.rows()) or arbitrary(facts))
    assert len(judged) == len(set(judged) - set(small.facts().rows())) > 50


def test_the_counts_alone_rank_with_no_weight_and_after_a_new_dump(project, town):
    assert project.mine(scorers=arbitrary)["embedding_quality"].count()
    project.load(town.shown[1:])
    for rules in (project.rules(), project.mine(scorers=arbitrary, embedding_weight=0)):
        assert not rules["embedding_quality"].count()
        assert rules["score"].equals(rules["confidence"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "rules"}, "Run embed first"),
        ({"scorers": "hole"}, "no hole embedding"),
        ({"scorers": 3}, "a scorer is"),
        ({"scorers": lambda facts: [0.5]}, "not numbers of shape"),
        ({"scorers": lambda facts: [2] * len(facts)}, "from 0 to 1"),
        ({"scorers": lambda facts: [np.nan] * len(facts)}, "NaN"),
        ({"embedding_weight": 1.5}, "from 0 to 1"),
    ],
)
def test_a_bad_scorer_is_refused_and_the_rules_are_kept(project, settings, message):
    before = project.mine()
    with pytest.raises(kgvet.KgvetError, match=message):
        project.mine(**settings)
    assert project.rules().equals(before)


@pytest.mark.filterwarnings("ignore")
def test_the_manuals_pykeen_example_gives_pykeens_own_ranks(tmp_path, make_town, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))
    from pykeen.evaluation import RankBasedEvaluator

    town = make_town(couples=40)
    project = kgvet.Project.create(tmp_path / "project", town.shown)
    manual = (Path(__file__).parents[2] / "docs/reference/embeddings.md").read_text()
    (example,) = (
        code for code in re.findall(r"```python\n(.*?)```", manual, re.S) if "pykeen" in code
    )
    exec(example, made := {"project": project})

    model, triples = made["model"], made["triples"]
    tests = triples.map_triples(new_facts(project, town.RULE).to_numpy().astype(str))
    theirs = [
        RankBasedEvaluator()
        .evaluate(
            model,
            fact[None],
            additional_filter_triples=triples.mapped_triples,
            batch_size=1,
            use_tqdm=False,
        )
        .get_metric("mrr")
        for fact in tests
    ]
    ours = made["rules"].filter(rule=town.RULE)["embedding_quality"].item()
    assert ours == pytest.approx(np.mean(theirs), rel=1e-4)
    assert project.status()["embedding"]["model"] == "own"
