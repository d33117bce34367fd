"""Each fact has one probability, wherever it is shown."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kgvet
from kgvet.graph.fact import FACT
from kgvet.model.appraiser import Appraiser

OTHER = "worksAt(a, c) & worksAt(b, c) => spouse(a, b)"
LONG = "p(a, c) & q(c, d) & r(d, b) => s(a, b)"


def by_fact(table):
    return {row[:3]: row[3] for row in table.select(*FACT, "probability").iter_rows()}


def test_every_review_list_explanation_and_patch_agrees(tmp_path, make_town):
    town = make_town(couples=400, together=0.97)
    project = kgvet.Project.create(tmp_path, town.shown)
    project.mine()
    town.answer(project.review(town.RULE), 8)
    town.answer(project.audit(), 6)
    town.answer(work := project.curate(100), 100)

    project = kgvet.Project.open(tmp_path)
    changes, patch = by_fact(project.changes()), project.patch(0.5).filter(action="add")
    assert set(patch["basis"]) == {"confirmed", "certified", "inferred"}
    views = [
        project.review(town.RULE).predictions(),
        project.review().predictions(),
        project.review(facts=list(changes)).predictions(),
        work.predictions(),
        patch,
    ]
    for view in map(by_fact, views):
        both = sorted(changes.keys() & view.keys())
        assert len(both) > 30
        assert [view[f] for f in both] == pytest.approx([changes[f] for f in both], abs=1e-4)

    known, of_rule = by_fact(project.audit().predictions()), by_fact(views[0])
    for fact in random.Random(0).sample(sorted(of_rule), 12):
        assert project.explain(*fact).probability == pytest.approx(of_rule[fact], abs=1e-4)
        assert known.get(fact, of_rule[fact]) == pytest.approx(of_rule[fact], abs=1e-4)
    alone, shared = project.review(town.RULE), project.review().estimates().filter(rule=town.RULE)
    assert_frame_equal(alone.estimates().drop("group"), shared.drop("group"), abs_tol=1e-4)


def test_it_depends_on_the_verdicts_but_not_on_their_order_or_on_mining(project, town, tmp_path):
    before = project.changes()
    project.mine()
    town.answer(project.review(town.RULE), 10)
    town.answer(project.review(OTHER), 10)
    other = kgvet.Project.create(tmp_path / "other", town.shown)
    other.import_verdicts(project.verdicts().select(*FACT, "verdict").reverse())
    assert by_fact(other.changes()) == pytest.approx(by_fact(project.changes()), abs=1e-5)
    assert by_fact(before) != pytest.approx(by_fact(project.changes()), abs=0.01)


def test_a_relation_is_studied_when_it_comes_up_and_again_for_a_further_rule(
    project, town, monkeypatch
):
    studied, study = [], Appraiser.studied
    monkeypatch.setattr(Appraiser, "studied", lambda *given: studied.append(1) or study(*given))
    town.answer(project.review(town.RULE), 3)
    assert len(studied) == 1
    project.changes()
    (again := kgvet.Project.open(project.path)).changes(removals=True)
    again.explain("x1", "livesIn", "firm0-0")
    assert len(studied) == 3
    project.add_rule("worksAt(a, c) & worksAt(d, c) & livesIn(d, b) => livesIn(a, b)")
    project.changes(), again.changes()
    assert len(studied) == 4


def test_a_stored_rule_of_four_atoms_is_weighed_and_proposes_facts(tmp_path):
    steps = list(zip("wxy", "pqr", "xyz", strict=True))
    facts = [(f"{a}{i}", link, f"{b}{i}") for i in range(200) for a, link, b in steps]
    heads = [(f"w{i}", "s", f"z{i}") for i in range(200)]
    project = kgvet.Project.create(tmp_path, facts, heads[:150])
    assert project.explain(*heads[-1]).probability < 0.1
    unstored = by_fact(project.review(LONG, persist=False).predictions())
    project.add_rule(LONG)
    changes = project.changes()
    assert (set(changes[:, :3].rows()), set(changes["rule"])) == (set(heads[150:]), {LONG})
    assert by_fact(changes) == pytest.approx({fact: unstored[fact] for fact in heads[150:]})
    project.decide(LONG, "off")
    assert project.changes().is_empty()


def test_a_negative_rule_is_the_reason_for_a_removal(tmp_path):
    facts = [(f"p{i}", "parent", f"p{i + d}") for i in range(200) for d in (1, 2)]
    project = kgvet.Project.create(tmp_path, facts, [wrong := ("p51", "parent", "p50")])
    before = project.explain(*wrong).probability
    rule = project.add_rule("parent(b, a) => not parent(a, b)")
    found = project.explain(*wrong)
    assert (found.probability < before - 0.1, found.reason.rule) == (True, rule)


def test_answers_on_a_list_say_little_of_facts_that_nobody_picked(project, town):
    """A list of colleagues who are all said to be married must not marry all other colleagues."""
    unlikely = project.review(OTHER).predictions().filter(pl.col("probability") < 0.05)
    listed, others = unlikely[::2, :3].head(80), unlikely[1::2, :3].head(40)
    review = project.review(facts=listed)
    for _ in range(40):
        review.answer(review.ask(), True)
    assert review.estimate().low > 0.8
    assert sum(project.explain(*fact).probability for fact in others.rows()) / 40 < 0.25


def test_an_embedding_is_heard_once_there_is_one(project, town):
    before = by_fact(project.changes())
    project.embed(dimensions=32, epochs=60)
    after = project.changes()
    assert by_fact(after) != pytest.approx(before, abs=0.01)
    assert by_fact(kgvet.Project.open(project.path).changes()) == by_fact(after)
