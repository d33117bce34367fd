import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cli.test_terminal import Terminal

SINGLE = "livesIn(a, b) => at most 1 b"
ODD = '<b>&"\x1b[31m'


@pytest.fixture
def run(cli, town):
    graph, (person, *_) = (
        Path("graph.tsv").read_text(),
        next(f for f in town.shown if "livesIn" in f),
    )
    Path("next.tsv").write_text(f"{graph}{person}\tlivesIn\t{ODD}\n")
    assert cli("load", "graph.tsv")[0] == cli("mine")[0] == 0
    return cli


def test_a_pipeline_fails_on_a_violation_and_with_new_only_on_one_that_is_new(run):
    status, _, err = run("check", "next.tsv")
    assert (status, "No constraint is accepted" in err) == (0, True)
    assert "will report 0 violations" in run("accept", SINGLE)[1]
    Path("other.tsv").write_text("a\tP551\tb\n")
    assert [run("check", *file)[0] for file in ([], ["absent.tsv"], ["other.tsv"])] == [0, 2, 2]
    status, out, _ = run("check", "next.tsv")
    assert (status, "2 violations, 2 of them new" in out, "\x1b" in out) == (1, True, False)
    run("load", "next.tsv")
    assert (run("check", "--new")[0], run("check", "next.tsv", "--new")[0]) == (1, 0)
    assert [row["rule"] for row in json.loads(run("check", "--json")[1])] == [SINGLE] * 2


def test_junit_has_a_case_for_each_constraint(run):
    run("accept", "--constraints")
    accepted = json.loads(run("rules", "--status", "accepted", "--json")[1])
    status, out, _ = run("check", "next.tsv", "--format", "junit")
    cases = ElementTree.fromstring(out).findall("testsuite/testcase")
    (failure,) = (each for case in cases for each in case)
    assert (status, len(cases), '<b>&"' in failure.text) == (1, len(accepted), True)


def test_a_file_of_rules_is_enough_to_check_a_graph(run):
    run("accept", SINGLE)
    run("export-rules", "kept.txt", "--accepted")
    run("export-rules", "kept.ttl", "--base", "http://example.org/")
    assert Path("kept.txt").read_text() == f"{SINGLE}\n"
    for file in ("kept.txt", "kept.ttl"):
        statuses = [
            run("check", f"{g}.tsv", "--rules", file, "-p", "none")[0] for g in ("graph", "next")
        ]
        assert (statuses, Path("none").exists()) == ([0, 1], False)


def test_a_number_means_the_same_rule_in_every_command(run):
    first, *_ = listed = json.loads(run("rules", "--json")[1])
    assert [row["number"] for row in listed] == list(range(1, len(listed) + 1))
    facts = json.loads(run("show", 1, "--json")[1])
    assert (len(facts), facts[0]["rule"]) == (first["at_stake"], first["rule"])
    assert "because" in run("show", 1)[1]
    assert f"adds {first['at_stake']} facts" in run("accept", 1)[1]
    assert run("export")[1].count("\tentailed\t") == first["at_stake"]


def test_run_remembers_the_relations_to_leave_out(run):
    for arguments in (("graph.tsv", "--exclude-relations", "worksAt"), ("next.tsv",)):
        assert "Mined" in run("run", *arguments)[2]
        assert "worksAt" not in run("rules", "--json")[1]


def test_in_a_terminal_accepting_shows_the_verdicts_against_and_waits_for_a_yes(project, town):
    town.answer(project.review(town.RULE), 25)
    for key, status, accepted in (("n", 1, 0), ("y", 0, 1)):
        terminal = Terminal("accept", town.RULE, "-p", project.path)
        assert "speak against" in terminal.press("", r"Accept it\?")
        terminal.child.sendline(key)
        assert (terminal.status(), project.status()["accepted"]) == (status, accepted)
