import polars as pl
import pytest

import kgvet

GRAPHS = [
    ["codex-s/train.tsv.gz"],
    ["litwd1k/facts.tsv.gz", "litwd1k/literals.tsv.gz"],
    ["formats/cocktails.nt.gz"],
]


@pytest.mark.parametrize("files", GRAPHS, ids=lambda files: files[0])
def test_each_of_the_first_rows_changes_facts_that_those_above_do_not(shared, tmp_path, files):
    project = kgvet.Project.create(tmp_path, *(shared / "data" / file for file in files))
    project.mine(negative=True)
    made = set()
    for rule, negative in project.listing()["rule", "negative"][:10].rows():
        own = set(project.instances(rule).filter(known=negative)[:, :3].rows())
        assert len(own - made) >= max(1, 0.1 * len(own))
        made |= own


def test_a_rule_with_an_arrow_reversed_is_in_its_twins_group(project, town):
    project.mine()
    twin = project.rule("spouse(c, a) & livesIn(c, b) => livesIn(a, b)").id
    groups = dict(project.listing()["id", "group"].rows())
    assert groups[twin] == groups[project.rule(town.RULE).id]


def test_no_answer_and_no_decision_changes_a_number(project, town):
    project.mine()
    before = project.listing()["id"]
    assert project.with_reviews(project.listing())["reviewed"].count() == 0
    town.answer(review := project.review(town.RULE), 30)
    project.decide(before[0], "accepted")
    project.decide(before[-1], "off")
    after = kgvet.Project.open(project.path).listing("reviewed")
    assert after.sort("number")["id"].equals(before)
    assert after["reviewed"].drop_nulls().is_sorted(descending=True)
    reviewed = after.filter(rule=town.RULE)["reviewed"].item()
    assert reviewed == pytest.approx(review.estimate().confidence, abs=0.02)


def test_filters_keep_to_what_they_name(project):
    project.load(names={"livesIn": "place of residence"})
    project.mine()
    project.add_rule("spouse(a, b) => not worksAt(a, b)")
    rules = project.rules()
    for filters, test in [
        ({"relation": "place of residence"}, pl.col("head") == "livesIn"),
        (
            {"polarity": "negative", "constraints": False},
            pl.col("negative") & ~pl.col("constraint"),
        ),
        (
            {"text": "RESIDENCE spouse"},
            pl.col("rule").str.contains("livesIn") & pl.col("rule").str.contains("spouse"),
        ),
    ]:
        assert 0 < len(expected := rules.filter(test)) < len(rules)
        assert project.rules(**filters).equals(expected)
    assert project.listing(origin="schema").is_empty()


def test_a_rules_facts_come_surest_first_with_witnesses_from_the_graph(project, town):
    facts = project.at_stake(town.RULE)
    assert len(facts) == len(project.instances(town.RULE).filter(known=False))
    assert facts["probability"].is_sorted(descending=True)
    assert {tuple(w.values()) for row in facts["grounds"].to_list() for w in row} <= set(town.shown)
