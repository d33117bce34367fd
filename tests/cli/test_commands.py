import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kgvet
from tests.conftest import Town


def test_run_reviews_resumes_and_exports(cli, town):
    arguments = (
        "run",
        "graph.tsv",
        "--embed",
        "--rule",
        town.RULE,
        "--answers",
        "answers.csv",
        "--budget",
        10,
    )
    status, out, err = cli(*arguments)
    assert (status, "Trained" in err, "10 answered" in out) == (0, True, True)
    assert "if A –spouse→ C and C –livesIn→ B, then A –livesIn→ B" in out
    status, out, err = cli(*arguments)
    assert (status, "Trained" in err, "20 answered" in out) == (0, False, True)

    state = json.loads(cli("status", "--json")[1])
    assert (sum(state["verdicts"].values()), state["graph"]["facts"]) == (20, len(town.shown))
    review = json.loads(cli("review", "--pick", "--budget", 0, "--json")[1])
    assert (review["rule"], review["answered"]) == (town.RULE, 20)
    assert review["low"] < review["confidence"] < review["high"]
    added = {tuple(line.split("\t")[:3]) for line in cli("export")[1].splitlines()[1:]}
    assert added
    assert added <= town.true - set(town.shown)


@pytest.mark.parametrize("town", [Town(couples=800, together=0.97)])
def test_run_ends_in_a_curation_without_an_embedding(cli):
    status, out, err = cli("run", "graph.tsv", "--answers", "answers.csv", "--budget", 70)
    assert (status, "Trained" in err, "70 answered of 70" in out) == (0, False, True)
    assert "Certified at the 95% level: at least 90%" in out
    state = json.loads(cli("curate", "--budget", 0, "--json")[1])
    assert state["changes"] == len(cli("export")[1].splitlines()) - 1 > 200
    assert "curation-1" in cli("certify", "--list")[1]


def test_a_table_records_only_what_it_says_and_a_later_one_settles_its_doubts(cli, town, tmp_path):
    cli("load", "graph.tsv")
    project = kgvet.Project.open("kgvet-project")
    instances = project.instances(town.RULE)
    (tmp_path / "few.csv").write_text(
        f"nobody,livesIn,city1,no\n{','.join(instances.row(0)[:3])},?"
    )
    cli("review", town.RULE, "--answers", "few.csv")
    assert project.verdicts()[:, :4].rows() == [(*instances.row(0)[:3], None)]
    review = json.loads(cli("review", town.RULE, "--answers", "answers.csv", "--json")[1])
    assert review["low"] == review["high"] == town.share_true(instances)


@pytest.mark.parametrize("town", [Town(couples=400, together=0.95)])
def test_from_all_rules_to_a_certified_patch(cli, town, tmp_path):
    firms = {fact[2] for fact in town.true if fact[1] == "worksAt"}
    jobs = {(fact[0], "worksAt", firm) for fact in town.true for firm in firms}
    with (tmp_path / "answers.csv").open("a") as file:
        file.writelines(f"{','.join(f)},{f in town.true}\n" for f in sorted(jobs | town.true))
    answers = "--answers", "answers.csv"
    assert "kgvet curate" in cli("run", "graph.tsv")[2]
    status, out, _ = cli("review", *answers, "--budget", 40)
    assert (status, "95% interval" in out, "40 answered" in out) == (0, True, True)
    rules = [rule["rule"] for rule in json.loads(cli("rules", "--json")[1])]
    two = json.loads(cli("review", 2, 1, "--budget", 0, "--json")[1])
    assert [row["rule"] for row in two] == rules[1::-1]

    out = cli("certify", *answers, "--precision", 0.8)[1]
    assert "Certified at the 95% level: at least 80% of the " in out
    assert "in the patch" in cli("certify", "--list")[1]
    _, out, err = cli("export")
    rows = list(csv.DictReader(out.splitlines(), delimiter="\t"))
    assert {row["basis"] for row in rows} == {"confirmed", "certified"}
    assert "Expected errors" in err

    row = next(row for row in rows if row["basis"] == "certified")
    fact = row["subject"], row["relation"], row["object"]
    assert "because" in cli("explain", *fact)[1]
    explained = json.loads(cli("explain", *fact, "--json")[1])
    assert row["rule"] in [rule["rule"] for rule in explained["rules_for"]]
    assert "Accuracy" in cli("audit", "livesIn", *answers, "--budget", 4)[1]
    assert cli("refine", town.RULE)[0] == 0


def test_a_rejected_list_gets_a_smaller_one_to_try(cli, town, tmp_path):
    cli("load", "graph.tsv")
    new = kgvet.Project.open("kgvet-project").instances(town.RULE).filter(known=False)
    new.drop("known").write_csv(tmp_path / "list.csv")
    out = cli("certify", "list.csv", "--answers", "answers.csv", "--precision", 0.75)[1]
    assert "Rejected" in out
    out = cli("certify", out.split()[-1], "--answers", "answers.csv", "--precision", 0.75)[1]
    assert "Certified" in out


def test_verdicts_and_vectors_go_out_and_come_in(cli, town):
    cli("load", "graph.tsv")
    cli("review", town.RULE, "--answers", "answers.csv", "--budget", 3)
    cli("export-verdicts", "mine.csv")
    text = Path("mine.csv").read_text()
    Path("theirs.csv").write_text(
        re.sub(",(yes|no),tester", lambda m: f",{m[1] == 'no'},ann", text)
    )
    assert "Imported 3 new" in cli("import-verdicts", "theirs.csv")[1]
    assert (
        cli("verdicts")[1].count("ann") == cli("verdicts", "--disagreements")[1].count("ann") == 3
    )

    cli("embed", "--model", "transe", "--dimensions", 4, "--epochs", 1)
    assert "embed." in cli("mine", "--scorers", "transe")[1]
    cli("export-vectors", "terms.tsv", "matrix.npy")
    assert "of 4 dimensions" in cli("load-vectors", "terms.tsv", "matrix.npy")[1]
    assert "also kept: transe" in cli("status")[1]


def test_the_project_is_named_before_or_after_the_command_or_in_the_environment(cli, monkeypatch):
    cli("load", "graph.tsv", "-p", "elsewhere")
    assert (cli("-p", "elsewhere", "status")[0], cli("status")[0]) == (0, 2)
    monkeypatch.setenv("KGVET_PROJECT", "elsewhere")
    assert cli("status")[0] == 0


def test_settings_are_options_and_rules_print_as_json(cli):
    cli("load", "graph.tsv")
    mined = json.loads(cli("mine", "--preset", "amie", "--min-confidence", 0.9, "--json")[1])
    listed = json.loads(cli("rules", "--sort", "score", "--json")[1])
    assert mined == [{column: row[column] for column in mined[0]} for row in listed]
    assert "spouse(b, a) => spouse(a, b) [any]" in [rule["rule"] for rule in mined]
    assert min(rule["confidence"] for rule in mined) >= 0.9
    assert mined[0]["id"] in cli("rules")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["load", "missing.tsv"], "no file missing.tsv"),
        (["load", "answers.csv", "--format", "nt"], "answers.csv, line 1"),
        (["review", "spouse(a b) => p(a, b)"], "character 10"),
        (["review", "spuse(a, b) => p(a, b)"], "Did you mean spouse"),
        (["review", "spouse(a, b) => p(a, z)"], "unsafe"),
        (["review", "spouse(a, a) => p(a, a) [new]"], "no instances"),
        (["review", "spouse(a, b) => p(a, b) [new]"], "needs a terminal"),
        (["review", "spouse(a, b) => spuose(b, a)"], "Did you mean spouse"),
        (["review", "7"], "no rule 7"),
        (["run", "graph.tsv", "--answers", "graph.tsv"], "no verdicts"),
        (["review"], "no rules"),
        (["curate"], "needs a terminal"),
        (["curate", "--answers", "answers.csv", "--heads", "livesin"], "Did you mean livesIn"),
        (["audit", "livesin"], "Did you mean livesIn"),
        (["certify"], "needs a terminal"),
        (["certify", "--answers", "answers.csv"], "trusts no unanswered new fact"),
        (["certify", "--answers", "answers.csv", "--precision", "95"], "precision must be"),
        (["explain", "x1", "livesIn", "Atlantis"], "no entity Atlantis"),
        (["export", "--threshold", "0.1"], "threshold must be"),
        (["import-verdicts", "missing.csv"], "no file"),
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
    right, changes = map(int, re.search(r"says that (\d+) of the (\d+) changes", out).groups())
    assert right >= 0.8 * changes > 40
    assert set(kgvet.Project.open("kgvet-demo").verdicts()["reviewer"]) == {"answer key"}


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("--help", "numpy|polars|numba|torch|lark"),
        ("status", "numpy|polars|numba|torch|lark"),
        ("verdicts", r"numba|torch|scipy\.sparse|scipy\.special"),
    ],
)
def test_a_command_does_not_import_the_heavy_libraries_that_it_has_no_use_for(
    project, command, unused
):
    program = "import atexit, sys, kgvet.cli; atexit.register(lambda: print(*sys.modules)); "
    arguments = [sys.executable, "-c", f"{program}kgvet.cli.main()", "-p", project.path, command]
    modules = subprocess.check_output(arguments, text=True).splitlines()[-1].split()
    assert "typer" in modules
    assert [name for name in modules if re.fullmatch(unused, name)] == []


def test_mine_loads_a_graph_first_and_keeps_its_json_apart_from_its_remarks(cli):
    status, out, err = cli("mine", "graph.tsv", "--json")
    assert (status, "Loaded" in err) == (0, True)
    assert cli("-p", "other", "load", "graph.tsv")[0] == 0
    assert json.loads(out) == json.loads(cli("-p", "other", "mine", "--json")[1]) != []


@pytest.mark.parametrize("mistake", [("--max-atoms", 9), ("--preset", "x"), ("--scorers", "x")])
def test_mine_refuses_a_bad_setting_before_it_loads(cli, tmp_path, mistake):
    assert cli("mine", "graph.tsv", *mistake)[0] == 2
    assert not (tmp_path / "kgvet-project").exists()


def test_on_a_larger_graph_mine_lists_rules_by_id_and_does_not_wait_for_the_model(
    cli, monkeypatch, tmp_path
):
    monkeypatch.setattr("kgvet.project.listing._MOST_MODELLED_QUICKLY", 100)
    out = cli("mine", "graph.tsv")[1]
    assert "#" not in out
    assert not list((tmp_path / "kgvet-project").glob("model-*"))
    assert cli("show", re.search(r"\b[0-9a-f]{12}\b", out)[0])[0] == 0
    assert "#" in cli("rules")[1]


def test_a_named_embedding_is_kept_or_else_trained_with_its_own_settings(cli, tmp_path, town):
    cli("load", "graph.tsv")
    for model in ("transe", "complex"):
        cli("embed", "--model", model, "--dimensions", 8, "--epochs", 1)
    project = kgvet.Project.open("kgvet-project")
    before = project.vectors("transe")[1]
    assert "Trained" not in cli("run", "graph.tsv", "--model", "transe")[2]
    assert (project.vectors()[1] == before).all()
    (tmp_path / "next.tsv").write_text("".join("\t".join(f) + "\n" for f in town.shown[1:]))
    assert "Trained transe: 1 epoch" in cli("mine", "next.tsv", "--preset", "rules")[2]
    assert project.vectors()[1].shape[1] == 8


def test_a_file_of_names_in_the_graphs_folder_is_not_read_as_facts(cli, tmp_path, town):
    (folder := tmp_path / "dump").mkdir()
    (tmp_path / "graph.tsv").rename(folder / "graph.tsv")
    (folder / "names.tsv").write_text("x1\tAnn\ny1\tBob\n")
    assert cli("load", "dump", "--names", "dump/names.tsv")[0] == cli("load", "dump")[0] == 0
    project = kgvet.Project.open("kgvet-project")
    assert (len(project.facts()), project.names().name("x1")) == (len(town.shown), "Ann")
