import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgvet
from kgvet.graph.dump import Dump
from kgvet.graph.graph import fact_table
from kgvet.repair.check import forbidden
from tests import oracles

SINGLE, REQUIRED = "bornIn(a, b) => at most 1 b", 'type(a, "person") => bornIn(a, _)'
PEOPLE = [(f"p{i}", r, o) for i in range(30) for r, o in (("bornIn", "oslo"), ("type", "person"))]
OLD, NEW = ("p0", "bornIn", "rome"), ("p1", "bornIn", "rome")


@pytest.fixture
def guarded(tmp_path):
    project = kgvet.Project.create(tmp_path / "p", [*PEOPLE, OLD])
    project.decide_all([SINGLE, REQUIRED], "accepted")
    return project


def test_a_file_is_checked_as_if_it_were_loaded_and_changes_nothing(guarded):
    release = [*PEOPLE[:-2], PEOPLE[-1], OLD, NEW]
    files = {path: path.read_bytes() for path in guarded.path.rglob("*") if path.is_file()}
    found = guarded.check(release)
    assert {path: path.read_bytes() for path in guarded.path.rglob("*") if path.is_file()} == files
    assert sorted(found["subject", "object", "new"].rows(), key=str) == [
        *(("p0", city, False) for city in ("oslo", "rome")),
        *(("p1", city, True) for city in ("oslo", "rome")),
        ("p29", None, True),
    ]
    guarded.load(release)
    guarded.load(release)
    assert kgvet.Project.open(guarded.path).check().equals(found)


def test_a_confirmed_fact_is_left_out_and_a_denied_one_is_not(guarded):
    guarded.import_verdicts([("p0", "bornIn", "oslo", True), (*OLD, False)])
    assert guarded.check()["subject", "object", "rule"].rows() == [("p0", "rome", SINGLE)]
    guarded.export(repaired := guarded.path.parent / "repaired.tsv", graph=True)
    assert guarded.check(repaired).is_empty()


def test_a_violation_on_a_blank_node_is_not_new_just_for_its_label(guarded):
    guarded.load([*PEOPLE, ("_:a", "type", "person")])
    guarded.load([*PEOPLE, ("_:b", "type", "person"), ("_:c", "type", "person")])
    assert sorted(guarded.check()["new"]) == [False, True]


def test_two_additions_that_break_a_constraint_together_are_held_back(guarded):
    guarded.decide("bornIn(a, b) & bornIn(b, a) => not bornIn(a, b)", "accepted")
    guarded.decide("bornIn(a, b) => at most 1 b", "off")
    guarded.import_verdicts([("rome", "bornIn", "oslo", True), ("oslo", "bornIn", "rome", True)])
    assert (len(guarded.patch()), len(guarded.held_back())) == (0, 2)


@settings(max_examples=60)
@given(oracles.graphs(), oracles.graphs(), oracles.rules(max_atoms=3), st.booleans())
def test_additions_are_judged_as_in_the_whole_patched_graph(facts, others, rule, of_itself):
    body = (*rule.body, *[rule.head] * of_itself)
    rule = kgvet.Rule(rule.head, body, rule.exceptions, rule.comparisons, True, rule.bindings)
    added, removed = sorted(others - facts)[::3], sorted(others & facts)[::2]
    expected = set(oracles.groundings(rule, facts - set(removed) | set(added))) & set(added)
    found = forbidden(Dump(oracles.graph_of(facts)), [rule], fact_table(added), fact_table(removed))
    assert set(found[:, :3].rows()) >= expected
    if not rule.exceptions:
        broken = oracles.groundings(rule, facts - set(removed) | set(added))
        involved = {fact for head, ways in broken.items() for way in ways for fact in (head, *way)}
        assert set(found[:, :3].rows()) <= involved
