import subprocess
import sys

import pytest

import kgvet
from kgvet.graph.terms import XSD
from kgvet.rules.parser import parse_rule


def test_a_reload_keeps_verdicts_recounts_rules_and_retires_the_embedding(project, town):
    project.embed(dimensions=8, epochs=1)
    mined, other = project.mine(embedding_weight=0), kgvet.Project.open(project.path)
    town.answer(project.review(town.RULE), 5)
    verdicts = project.verdicts()
    assert other.rules().equals(mined)

    project.load([("p", "spouse", "q"), ("q", "livesIn", "Rome")])
    assert other.status()["embedding"]["stale"]
    assert other.verdicts().equals(verdicts)
    assert sorted(other.rules()["id"]) == sorted(mined["id"])
    assert other.rules().filter(rule=town.RULE).select("support", "body_size").rows() == [(0, 1)]
    with pytest.raises(kgvet.KgvetError, match="no embedding of its present graph"):
        other.link_prediction([("p", "spouse", "q")])

    project.load(town.shown[::-1])
    assert not other.status()["embedding"]["stale"]
    assert other.rules().equals(mined)


@pytest.mark.parametrize("term", ['"Bob"', f'"Bob"^^<{XSD}string>', '"1"^^http://e.org/int', "Bob"])
def test_a_mined_rule_with_a_constant_has_the_instances_that_it_counted(tmp_path, term):
    facts = [(person, relation, term) for person in "xyz" for relation in "pq"]
    project = kgvet.Project.create(tmp_path, facts)
    for rule, size in project.mine(constants=True).select("id", "body_size").rows():
        assert len(project.instances(rule)) == size
    assert bool(project.why_not('p(a, "Bob") => q(a, "Bob") [new]')) == ("Bob" not in term)


def test_a_rule_is_named_by_text_or_id(project, town):
    project.mine()
    assert project.instances(parse_rule(town.RULE).id).equals(project.instances(town.RULE))
    with pytest.raises(kgvet.KgvetError, match="no stored rule has the id"):
        project.instances("0123456789ab")


def test_an_unknown_body_relation_gets_a_suggestion_by_term_or_name(tmp_path):
    facts = [("a", "P26", "b"), ("a", "livesIn", "c")]
    project = kgvet.Project.create(tmp_path, facts, names={"P26": "spouse"})
    with pytest.raises(kgvet.KgvetError, match=r"no relation livesin\. Did you mean livesIn\?"):
        project.instances("livesin(a, b) => p(a, b)")
    with pytest.raises(kgvet.KgvetError, match=r"Did you mean P26 \(spouse\)\?"):
        project.review("spuose(a, b) => p(a, b)")


def test_the_type_relation_is_recognised_or_given(tmp_path):
    facts = [("a", "P31", "b"), ("a", "isA", "c")]
    project = kgvet.Project.create(tmp_path, facts)
    assert project.status()["graph"]["type_relation"] == "P31"
    project.load(facts, type_relation="isA")
    project.load(facts)
    assert project.status()["graph"]["type_relation"] == "isA"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "aime"}, "unknown preset"),
        ({"min_suport": 3}, "Did you mean min_support"),
        ({"constants": "no"}, "constants must be True or False"),
        ({"time_limit": float("inf")}, "time_limit must be a number"),
        ({"max_atoms": 9}, "max_atoms must be a whole number from 2 to"),
        ({"min_confidence": float("nan")}, "min_confidence must be a number from 0 to 1"),
    ],
)
def test_bad_settings_are_user_errors(project, settings, message):
    with pytest.raises(kgvet.KgvetError, match=message):
        project.mine(**settings)


def test_pytorch_is_not_imported_without_an_embedding(project, town):
    program = (
        "import sys, kgvet; p = kgvet.Project.open(sys.argv[1]); p.mine();"
        "p.review(sys.argv[2]).ask(); p.patch(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, project.path, town.RULE]).returncode == 0
