import random

import polars as pl
import pytest

import kgvet
from kgvet.graph.terms import XSD
from kgvet.mining.table import IS_NEGATIVE
from kgvet.rules.parser import parse_rule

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
    project, rules = family
    assert {YOUNGER, "hasChild(b, a) => not hasChild(a, b)"} <= set(rules["rule"])
    assert YOUNGER.replace(">", "<", 1) not in rules["rule"]
    assert BACKWARDS in project.suspects().select("subject", "relation", "object").rows()


def test_negative_counts_follow_their_definitions(family):
    project, rules = family
    facts, negative = set(project.facts().rows()), rules.filter(IS_NEGATIVE)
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
    assert len(rules.filter(IS_NEGATIVE))
    assert not any(parse_rule(text).comparisons for text in rules["rule"])
