import random
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgvet
from kgvet.graph.terms import XSD
from kgvet.mining.recount import counted
from kgvet.rules.measures import COUNTS
from kgvet.rules.parser import parse_rule
from tests.oracles import graph_of, graphs, groundings, rules

YOUNGER = "born(a, c) & born(b, d) & c > d => not hasChild(a, b)"
BACKWARDS = ("p90", "hasChild", "p3")


@pytest.fixture(scope="module", params=['"{}-01-01"^^<' + XSD + "date>", "{}"])
def family(request, tmp_path_factory):
    rng = random.Random(0)
    facts = {(f"p{i}", "born", request.param.format(1900 + i // 2)) for i in range(120)}
    facts |= {(f"p{i}", "hasChild", f"p{i + rng.randint(35, 45)}") for i in range(70)}
    facts |= {(f"p{rng.randrange(120)}", "knows", f"p{rng.randrange(120)}") for _ in range(200)}
    project = kgvet.Project.create(tmp_path_factory.mktemp("family"), facts | {BACKWARDS})
    return project, project.mine(negative=True)


def test_a_comparison_is_found_and_the_fact_against_it_is_a_suspect(family):
    project, mined = family
    assert {YOUNGER, "hasChild(b, a) => not hasChild(a, b)"} <= set(mined["rule"])
    assert YOUNGER.replace(">", "<", 1) not in mined["rule"]
    assert BACKWARDS in project.suspects().select("subject", "relation", "object").rows()


def test_negative_counts_follow_their_definitions(family):
    project, mined = family
    facts, negative = set(project.facts().rows()), mined.filter("negative")
    linked = {pair for s, _, o in facts for pair in ((s, o), (o, s)) if s != o}
    assert len(negative) > 3
    for row in negative.iter_rows(named=True):
        head = parse_rule(row["rule"]).head.relation
        own = {(s, o) for s, r, o in facts if r == head}
        subjects, objects = map(set, zip(*own, strict=True))
        against = {(s, o) for s, o in linked - own if s in subjects or o in objects}
        pairs = set(project.instances(row["rule"]).select("subject", "object").rows())
        assert (row["support"], row["body_size"]) == (len(pairs & against), len(pairs))
        assert row["pca_body_size"] - row["support"] == len(pairs & own) <= 0.05 * len(own)
        assert row["head_coverage"] == len(pairs & against) / len(against)
        assert row["confidence"] == len(pairs - own) / len(pairs)


def test_negative_rules_are_counted_again_after_a_load(family, tmp_path):
    project = kgvet.Project.create(tmp_path, family[0].facts())
    rules = project.mine(negative=True)
    project.load(family[0].facts().filter(pl.col("subject") != "p90"))
    assert project.rules().filter(rule=YOUNGER)["confidence"].to_list() == [1]
    project.load(family[0].facts())
    assert project.rules().equals(rules)


def test_integers_that_name_entities_are_not_compared(tmp_path):
    facts = [(i, relation, i + step) for i in range(99) for relation, step in (("p", 1), ("q", 7))]
    rules = kgvet.Project.create(tmp_path, facts).mine(negative=True)
    assert len(rules.filter("negative"))
    assert not any(parse_rule(text).comparisons for text in rules["rule"])


def short_bodies():
    """Those that are counted from the body's side."""
    paths = [f"p({x}) & q({y})" for x in ("a, c", "c, a") for y in ("b, c", "c, b")]
    bodies = ["p(a, b)", "r(b, a)", "r(a, c) & r(b, c)", *paths]
    texts = [f"{body} => r(a, b){any_}" for body in bodies for any_ in ("", " [any]")]
    return st.sampled_from(texts).map(parse_rule)


@settings(max_examples=150)
@given(graphs(), rules(max_atoms=2) | short_bodies())
def test_any_negative_rule_is_counted_as_by_brute_force(facts, rule):
    rule = replace(rule, negative=True)
    own = {(s, o) for s, r, o in facts if r == rule.head.relation}
    linked = {pair for s, _, o in facts for pair in ((s, o), (o, s)) if s != o}
    against = {(s, o) for s, o in linked - own if any(s == x or o == y for x, y in own)}
    pairs = {(s, o) for s, _, o in groundings(rule, facts)}
    support = len(pairs & against)
    row = counted(graph_of(facts), pl.Series([str(rule)])).select(COUNTS).row(0)
    assert row == (support, len(pairs), support + len(pairs & own), len(against))
