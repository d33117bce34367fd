import random

import pytest

import kgvet
from kgvet.graph.terms import XSD


def day(year):
    return f'"{year}-03-01"^^<{XSD}date>'


def number(value):
    return f'"{value}"^^<{XSD}integer>'


def people(seed):
    rng, facts = (
        random.Random(seed),
        [("cook", "subClassOf", "person"), ("pilot", "subClassOf", "person")],
    )
    facts += [(f"town{i}", "type", "town") for i in range(40)]
    facts += [(f"firm{i}", "type", "firm") for i in range(40)]
    for i in range(300):
        year = rng.randrange(1900, 1960)
        facts += [
            (f"p{i}", "type", rng.choice(["cook", "pilot"])),
            (f"p{i}", "bornIn", f"town{i % 40}"),
            (f"p{i}", "born", day(year)),
            (f"p{i}", "height", number(rng.randrange(150, 200))),
            *((f"p{i}", "likes", f"p{other}") for other in ((i + 1) % 300, (i - 1) % 300)),
            *[(f"p{i}", "died", day(year + rng.randrange(30, 60)))] * (i % 2),
            *[(f"p{i}", "parent", f"p{i // 2}")] * (i > 0),
        ]
    return facts


FAULTS = [
    ("p1", "bornIn", "town9"),
    ("firm1", "bornIn", "town1"),
    ("x1", "bornIn", "firm2"),
    ("x2", "height", '"tall"'),
    ("x3", "height", number(18000)),
    ("x4", "born", day(2950)),
    ("p2", "died", day(1890)),
    ("p0", "parent", "p1"),
    ("x5", "type", "cook"),
]


def test_each_kind_of_fault_is_caught_and_a_sound_release_passes(tmp_path):
    project = kgvet.Project.create(tmp_path, people(0) + FAULTS)
    project.mine()
    constraints = project.rules(constraints=True)
    assert set(constraints["status"]) == {"open"}
    assert project.check().is_empty()
    project.decide_all(constraints["id"], "accepted")
    partners = [("p1", "bornIn", "town1"), ("p1", "parent", "p0")]
    slots = [("x5", r, None) for r in ("bornIn", "born", "height", "likes", "parent")]
    assert set(project.check()[:, :3].rows()) == {*FAULTS[:-1], *partners, *slots}
    assert project.check(people(1))[:, :3].rows() == [("p0", "parent", None)]
    assert 'bornIn(a, b) => a is "person" or untyped' in constraints["rule"]
    assert not constraints.filter(head="likes")["rule"].str.contains("at most| not ").any()


def test_constraints_come_after_the_rules_and_a_declared_one_replaces_its_like(tmp_path):
    project = kgvet.Project.create(tmp_path, people(0))
    plain, mined = project.mine(), project.listing("score").select(project.rules().columns)
    assert project.rules().equals(plain)
    assert mined.head(len(plain)).equals(plain)
    assert mined[len(plain) :]["constraint"].all()
    project.decide("height(a, b) => b > 0", "accepted")
    project.mine()
    assert project.rules(relation="height", constraints=True)["rule"].str.contains(">=").sum() == 0


def test_an_excluded_relation_is_in_no_rule_and_no_reason(project, town):
    everything = project.mine()
    mined = project.mine(exclude_relations="worksAt")
    assert mined.equals(everything.filter(~everything["rule"].str.contains("worksAt")))
    assert len(reasons := project.changes()["rule"])
    assert not reasons.str.contains("worksAt").any()
    assert "exclude_relations" in project.why_not(town.RULE.replace("livesIn", "worksAt"))[0]


SQUARES = [(f"{a}{i}", a + b, f"{b}{i}") for i in range(15) for a, b in ("wx", "xy", "yz", "wz")]


@pytest.mark.parametrize(
    ("facts", "settings", "cause"),
    [
        (SQUARES, {}, "longer than max_atoms=3. There are some with max_atoms=4"),
        (SQUARES[::4], {}, "lower thresholds would not help"),
        (SQUARES, {"max_atoms": 4, "min_support": 99}, "min_support=99"),
    ],
)
def test_an_empty_result_names_its_real_cause(tmp_path, facts, settings, cause):
    project = kgvet.Project.create(tmp_path, facts)
    assert project.mine(**settings).is_empty()
    assert cause in (remark := project.status()["rules"]["remark"])
    assert "why-not" in remark
