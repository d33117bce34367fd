import subprocess
import sys

import pytest

import kgvet
from kgvet.graph.terms import XSD

AD_HOC = "worksAt(a, c) & worksAt(b, c) => spouse(a, b)"


def test_a_rule_that_is_off_asks_and_proposes_nothing_after_any_mining(project, town, tmp_path):
    project.mine()
    town.answer(project.review(town.RULE), 10)
    assert town.RULE in project.changes()["rule"]
    project.decide(town.RULE, "off")
    project.load(town.shown[1:])
    project.mine(min_support=5)
    assert project.rules().filter(status="off")["rule", "origin"].rows() == [(town.RULE, "mined")]
    assert town.RULE not in [*project.changes()["rule"], *project.review().estimates()["rule"]]
    project.export_rules(tmp_path / "rules.txt")
    assert town.RULE not in (tmp_path / "rules.txt").read_text().splitlines()
    with pytest.raises(kgvet.KgvetError, match="switched off"):
        project.review(town.RULE)

    project.decide(town.RULE, "open")
    assert town.RULE in project.changes()["rule"]


def test_a_rule_that_was_only_tried_proposes_facts_while_a_yes_bears_it_out(project):
    review = project.review(AD_HOC)
    for verdict, tried in ((None, []), (False, []), (True, [AD_HOC])):
        review.answer(question := review.ask(), verdict)
        assert project.rules(tried=True)["rule"].to_list() == tried
    review.answer(question, False)
    assert project.rules(tried=True).is_empty()
    review.undo()
    assert len(project.rules(tried=True)) == 1
    review.undo()
    assert project.rules(tried=True).is_empty()
    assert AD_HOC not in project.changes()["rule"]


def test_rules_that_several_processes_add_at_once_are_all_stored(project):
    program = """import sys, kgvet
project = kgvet.Project.open(sys.argv[1])
for i in range(4):
    project.add_rule(f'spouse(a, "x{i}") => livesIn(a, "city{sys.argv[2]}")')"""
    running = [subprocess.Popen([sys.executable, "-c", program, project.path, c]) for c in "012"]
    assert [each.wait() for each in running] == [0] * 3
    assert project.rules()["origin"].to_list() == ["written"] * 12


def test_an_imported_rule_is_the_rule_that_add_rule_gives(tmp_path):
    facts = [(f"p{i}", "age", f'"30"^^<{XSD}integer>') for i in range(15)]
    facts += [(f"p{i}", "job", '"cook"') for i in range(15)]
    (tmp_path / "rules.txt").write_text(text := 'age(a, 30) => job(a, "cook")')
    added, imported = (kgvet.Project.create(tmp_path / name, facts) for name in "ab")
    added.add_rule(text)
    imported.import_rules(tmp_path / "rules.txt")
    assert imported.rules().drop("origin").equals(added.rules().drop("origin"))
    assert imported.rules()["support", "origin"].rows() == [(15, "imported")]


def test_importing_the_mined_rules_changes_none(project, tmp_path):
    mined = project.mine(preset="amie")
    project.export_rules(tmp_path / "rules.txt")
    project.import_rules(tmp_path / "rules.txt")
    assert project.rules().equals(mined)


def test_a_certificates_rows_leave_the_patch_while_their_rule_is_off(tmp_path):
    pairs = [(f"a{i}", f"b{i}") for i in range(1500)]
    facts = [(a, "r", b) for a, b in pairs] + [(a, "s", b) for a, b in pairs[:900]]
    rule = (project := kgvet.Project.create(tmp_path, facts)).add_rule("r(a, b) => s(a, b)")
    for opened in (project.review, project.certify):
        review = opened()
        while review.answered < 60 and (question := review.ask()):
            review.answer(question, True)
    for status, bases in (("off", {"confirmed"}), ("open", {"confirmed", "certified"})):
        project.decide(rule, status)
        assert set(project.patch()["basis"]) == bases
