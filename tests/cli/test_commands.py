import json
import re
import subprocess
import sys

import pytest

import kgvet
from kgvet.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, town):
    """Runs a command in a folder with graph.tsv and answers.csv; gives (status, out, err)."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "graph.tsv").write_text("".join("\t".join(fact) + "\n" for fact in town.shown))
    homes = [(s, r, f"city{i}") for s, r, _ in town.true if r == "livesIn" for i in range(8)]
    (tmp_path / "answers.csv").write_text(
        "".join(f"{','.join(f)},{f in town.true}\n" for f in homes)
    )

    def cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["kgvet", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return cli


def test_run_reviews_resumes_and_exports(cli, town):
    arguments = "run", "graph.tsv", "--rule", town.RULE, "--answers", "answers.csv", "--budget", 10
    status, out, err = cli(*arguments)
    assert (status, "Trained" in err, "10 answered" in out) == (0, True, True)
    assert "if A –spouse→ C and C –livesIn→ B, then A –livesIn→ B" in out
    status, out, err = cli(*arguments)
    assert (status, "Trained" in err, "20 answered" in out) == (0, False, True)

    state = json.loads(cli("status", "--json")[1])
    assert (sum(state["verdicts"].values()), state["graph"]["facts"]) == (20, len(town.shown))
    review = json.loads(cli("review", "--budget", 0, "--json")[1])
    assert (review["rule"], review["answered"]) == (town.RULE, 20)
    assert review["low"] < review["confidence"] < review["high"]
    added = {tuple(line.split("\t")[:3]) for line in cli("export")[1].splitlines()[1:]}
    assert added
    assert added <= town.true - set(town.shown)


def test_a_later_table_settles_what_an_earlier_one_left_unsure(cli, town, tmp_path):
    (tmp_path / "few.csv").write_text("nobody,livesIn,city1,no\n")
    cli("load", "graph.tsv")
    cli("review", town.RULE, "--answers", "few.csv")
    review = json.loads(cli("review", "--answers", "answers.csv", "--json")[1])
    instances = kgvet.Project.open("kgvet-project").instances(town.RULE)
    assert review["low"] == review["high"] == town.share_true(instances)


def test_the_project_is_named_before_or_after_the_command_or_in_the_environment(cli, monkeypatch):
    cli("load", "graph.tsv", "-p", "elsewhere")
    assert (cli("-p", "elsewhere", "status")[0], cli("status")[0]) == (0, 2)
    monkeypatch.setenv("KGVET_PROJECT", "elsewhere")
    assert cli("status")[0] == 0


def test_settings_are_options_and_rules_print_as_json(cli):
    cli("load", "graph.tsv")
    mined = json.loads(cli("mine", "--preset", "amie", "--min-confidence", 0.9, "--json")[1])
    assert mined == json.loads(cli("rules", "--json")[1])
    assert "spouse(b, a) => spouse(a, b) [any]" in [rule["rule"] for rule in mined]
    assert min(rule["confidence"] for rule in mined) >= 0.9
    assert mined[0]["id"] in cli("rules")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["load", "missing.tsv"], "no file missing.tsv"),
        (["load", "answers.csv"], "line 1: expected 3 columns"),
        (["review", "spouse(a b) => p(a, b)"], "character 10"),
        (["review", "spuse(a, b) => p(a, b)"], "Did you mean spouse"),
        (["review", "spouse(a, b) => p(a, z)"], "unsafe"),
        (["review", "spouse(a, a) => p(a, a)"], "no instances"),
        (["review", "spouse(a, b) => p(a, b)"], "needs a terminal"),
        (["review", "7"], "no rule 7"),
        (["run", "graph.tsv", "--answers", "graph.tsv"], "no verdicts"),
        (["mine", "--max-atoms", "1"], "max_atoms"),
        (["export", "patch.doc"], "unknown format"),
        (["demo", "-p", "kgvet-project"], "holds another project"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(cli, arguments, message):
    cli("load", "graph.tsv")
    before = cli("status", "--json")
    status, _, err = cli(*arguments)
    assert (status, err.count("error: "), message in err) == (2, 1, True)
    assert cli("status", "--json") == before


def test_names_cannot_steer_the_terminal(cli, tmp_path):
    (tmp_path / "names.csv").write_text("spouse,\x1b[2J[/bold]:smile:\n")
    cli("load", "graph.tsv", "--names", "names.csv")
    out = cli("mine")[1]
    assert "[2J[/bold]:smile:" in out
    assert "\x1b[2J" not in out


def test_the_demo_plays_itself_without_a_terminal(cli):
    status, out, _ = cli("demo")
    assert status == 0
    assert re.search(r"\d+ true facts are withheld, and \d+ errors planted", out)
    low, high, truth = map(
        float, re.search(r"(?s)(\d+)% to (\d+)%.*key says ([\d.]+)%", out).groups()
    )
    assert low <= truth <= high
    assert set(kgvet.Project.open("kgvet-demo").verdicts()["reviewer"]) == {"answer key"}


@pytest.mark.parametrize("command", ["--help", "status"])
def test_help_and_status_import_nothing_heavy(project, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "kgvet", "-p", project.path, command]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert re.search(r"\| +typer\n", imports)
    assert not re.search(r"\| +(numpy|polars|numba|torch|lark)\n", imports)
