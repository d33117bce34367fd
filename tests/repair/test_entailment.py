import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgvet
from kgvet.graph.graph import fact_table
from kgvet.repair import entailment
from tests import oracles

CHAIN = [(f"n{i}", "in", f"n{i + 1}") for i in range(5)]
TRANSITIVE = "in(a, c) & in(c, b) => in(a, b)"


@settings(max_examples=30)
@given(oracles.graphs(), st.lists(oracles.rules(max_atoms=2), min_size=1, max_size=3))
def test_the_fixed_point_is_that_of_brute_force(facts, rules):
    rules = [kgvet.Rule(r.head, r.body, (), r.comparisons, False, r.bindings) for r in rules]
    closure = set(facts)
    while new := {f for rule in rules for f in oracles.groundings(rule, closure)} - closure:
        closure |= new
    nothing = fact_table([]).with_columns(action=None)
    found = entailment.entailed(oracles.graph_of(facts), rules, nothing, lambda new, _: new)
    assert sorted(found[:, :3].rows()) == sorted(closure - facts)
    so_far = set(facts)
    for *fact, grounds in found["subject", "relation", "object", "grounds"].rows():
        assert {tuple(each.values()) for each in grounds} <= so_far
        so_far.add(tuple(fact))


@pytest.fixture
def chain(tmp_path):
    project = kgvet.Project.create(tmp_path / "p", CHAIN)
    project.decide(TRANSITIVE, "accepted")
    return project


def entailed(project):
    return {
        s[1] + o[1] for s, o in project.patch().filter(basis="entailed")["subject", "object"].rows()
    }


def test_verdicts_come_before_entailment_and_steer_it(chain):
    assert len(entailed(chain)) == 10
    chain.import_verdicts([("n2", "in", "n3", False), ("n0", "in", "n2", None)])
    assert entailed(chain) == {"02", "35"}
    chain.import_verdicts([("n3", "in", "n5", False), ("n2", "in", "n5", True)])
    assert entailed(chain) == {"02", "05", "15"}
    assert chain.preview(TRANSITIVE).against[:, :4].rows() == [("n3", "in", "n5", False)]
    chain.decide(TRANSITIVE, "open")
    assert entailed(chain) == set()


def test_what_breaks_a_constraint_stays_out_and_entails_nothing(chain):
    chain.decide('in("n1", b) => b in ("n2")', "accepted")
    chain.decide("in(a, b) => within(a, b) [new]", "accepted")
    from_one = chain.patch().filter(subject="n1")["relation", "object"].rows()
    assert from_one == [("within", "n2")]


def test_what_a_dump_dropped_is_not_put_back(chain):
    chain.load([*CHAIN, ("n0", "in", "n2")])
    chain.load(CHAIN)
    assert "02" not in entailed(chain)


def test_an_exception_sees_what_the_other_rules_entail(chain):
    chain.decide('in(a, b) & not in(a, "n5") => far(a, b) [new]', "accepted")
    assert chain.patch().filter(relation="far").is_empty()


def test_a_curation_asks_about_no_entailed_fact_and_counts_them(project, town):
    project.decide(town.RULE, "accepted")
    before = set(project.patch()[:, :3].rows())
    asked = town.answer(work := project.curate(budget=20), 20)
    assert len(before) > 30
    assert not before & {question.fact for question in asked}
    assert work.progress().changes == len(project.patch())


def test_too_many_facts_are_refused_with_the_rule_to_reopen(chain, monkeypatch):
    monkeypatch.setattr(entailment, "MAX_ENTAILED", 5)
    with pytest.raises(kgvet.KgvetError, match=f"reopen {chain.rule(TRANSITIVE).id}"):
        chain.patch()


@pytest.mark.parametrize(
    ("rule", "constraint"),
    [
        ("s(a, b) => p(a, b)", "p(a, b) => not q(a, b)"),
        ('s(a, b) => type(a, "B")', 'q(a, b) => a is "A" or untyped'),
        ('s(a, b) => type(a, "B")', 'type(a, "B") & q(a, b) => at most 1 b'),
        ("s(a, b) => rdfs:label(a, b) [new]", "rdfs:label(a, b) => at most 1 b"),
    ],
)
def test_nothing_is_entailed_that_makes_a_known_fact_a_violation(tmp_path, rule, constraint):
    facts = [("x", "s", "y"), ("x", "q", "y"), ("x", "q", "z"), ("x", "rdfs:label", '"X"')]
    facts += [("free", "s", "y"), ("m", "p", "n"), ("m", "type", "A"), ("n", "type", "B")]
    project = kgvet.Project.create(tmp_path, facts)
    project.decide_all([rule, constraint], "accepted")
    assert project.patch()["subject"].to_list() == ["free"]
    project.decide(rule, "open")
    assert project.preview(rule).kept_out["subject"].to_list() == ["x"]


def test_an_exception_waits_for_another_rule_with_an_exception(tmp_path):
    facts = [("x", "p", "y"), ("x", "s", "y"), *(("m", relation, "n") for relation in "qrt")]
    project = kgvet.Project.create(tmp_path, facts)
    rules = "p(a, b) & not q(a, b) => r(a, b)", "s(a, b) & not t(a, b) => q(a, b)"
    project.decide_all(rules, "accepted")
    assert project.patch()["relation"].to_list() == ["q"]


def test_a_denied_fact_entails_nothing_while_its_removal_is_held_back(tmp_path):
    facts = [("x", "p", "y"), ("y", "q", "x"), ("p", "owl:inverseOf", "q")]
    project = kgvet.Project.create(tmp_path, facts)
    project.decide("p(a, b) => r(a, b) [new]", "accepted")
    project.import_verdicts([("x", "p", "y", False)])
    assert (len(project.held_back()), len(project.patch())) == (1, 0)
