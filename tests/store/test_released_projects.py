"""Projects as earlier releases wrote them. Never regenerate these; add to them."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

import kgvet

RULE = "spouse(a, c) & livesIn(c, b) => livesIn(a, b)"
E, RDF = "http://example.org/", "format-1-rdf-from-0.3"


@pytest.fixture
def copied(tmp_path):
    return lambda name, to: shutil.copytree(
        Path(__file__).parent / "projects" / name, tmp_path / to
    )


@pytest.fixture
def opened(copied):
    return lambda name: kgvet.Project.open(copied(name, name))


@pytest.mark.parametrize("name", [f"format-1-from-0.{minor}" for minor in (1, 2, 3)])
def test_a_released_project_opens_whole_and_goes_on(opened, name):
    project = opened(name)
    assert (project.status()["format"], len(project.facts())) == (4, 70)
    assert (project.names().name("x0"), project.names().description("x0")) == ("Zoë", "a person")
    assert project.rules().filter(rule=RULE).select("support", "body_size").rows() == [(20, 30)]
    assert project.verdicts().drop("time").rows()[:3] == [
        ("y10", "livesIn", "city1", True, "ann"),
        ("x0", "livesIn", "city0", False, "ann"),
        ("y11", "livesIn", "city2", None, "ann"),
    ]
    assert project.vectors("complex")[1].shape == (43, 4)
    assert project.link_prediction(project.facts(), model="complex").mrr > 0.2
    assert project.patch().filter(action="remove")[:, :3].rows() == [("x0", "livesIn", "city0")]

    review = project.review()
    review.answer(review.ask(), True)
    assert project.mine()["embedding_quality"].count()


@pytest.mark.parametrize("name", ["format-1-from-0.2", "format-1-from-0.3"])
def test_its_further_models_added_rules_and_certificate_are_kept(opened, name):
    project = opened(name)
    assert project.status()["models"] == ["complex", "transe"]
    assert 'livesIn(a, "city0") => likes(a, "tea")' in project.rules()["rule"]
    assert project.certificates().select("status", "facts", "in_patch").rows() == [
        ("certified", 50, True)
    ]
    assert len(project.patch().filter(relation="likes")) == 50


def test_a_negative_rule_that_an_earlier_release_miscounted_is_counted_again(copied, opened):
    right = opened(RDF).rules()
    table = next((folder := copied(RDF, "again")).glob("added-*/table.parquet"))
    pl.read_parquet(table).with_columns(pl.col("pca_body_size") + 9999).write_parquet(table)
    assert kgvet.Project.open(folder).rules().equals(right)


def test_rules_become_records(opened):
    rules = opened(RDF).rules(tried=True)
    assert rules["negative"].to_list() == [" => not " in text for text in rules["rule"]]
    assert Counter(rules["origin", "head", "status"].rows()) == {
        ("mined", f"{E}knows", "open"): 5,
        ("written", f"{E}knows", "open"): 1,
        ("written", f"{E}likes", "open"): 1,  # It got a yes, and the one on hates only an unsure.
    }


def test_a_certificate_stays_unless_its_sample_says_nothing_of_its_rows(opened):
    """Release 0.3 gave 365 and 3 certified rows. Of the second list, 196 had a yes beforehand."""
    project = opened(RDF)
    attempts = project.certificates()
    assert attempts["left", "in_patch", "lapsed"].rows() == [(365, True, False), (3, False, True)]
    assert attempts["bound"][0] > 0.88
    assert Counter(project.patch()["basis"]) == {"confirmed": 235, "certified": 365}


def test_old_verdicts_and_names_carry_over_to_the_next_dump(opened, tmp_path):
    project = opened(RDF)
    assert b"<sms:123>" in project.rendered("sparql", base=E)[0]
    swapped = pl.col("subject", "object").replace({"_:b0": "_:b1", "_:b1": "_:b0"})
    facts = project.facts().with_columns(swapped).filter(pl.col("subject") != f"{E}p5")
    project.load(facts, [(f"{E}p1", "rdfs:label", '"One"@en')])
    assert ("_:b1", f"{E}city", f"{E}Oslo") in project.patch().filter(action="remove")[:, :3].rows()
    assert project.held_back()["subject", "reason"].rows() == [(f"{E}p5", "dropped upstream")]
    assert project.names().name(f"{E}p1") == "Uno"


def test_several_processes_may_open_an_old_project_at_once(copied):
    command = [sys.executable, "-m", "kgvet", "-p", copied(RDF, RDF), "verdicts", "--json"]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    assert {len(json.loads(each.communicate()[0])) for each in running} == {237}


def test_a_failed_upgrade_leaves_the_old_format(copied, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    folder = copied(RDF, RDF)
    before = {path: path.read_bytes() for path in folder.rglob("*.*") if path.is_file()}
    with monkeypatch.context() as patched:
        patched.setattr("kgvet.store.migration.save_load", full)
        with pytest.raises(kgvet.KgvetError, match="No space left"):
            kgvet.Project.open(folder)
    assert {path: path.read_bytes() for path in folder.rglob("*.*") if path.is_file()} == before
    assert len(kgvet.Project.open(folder).patch()) == 600


def test_what_an_earlier_release_let_in_from_another_graph_or_a_spreadsheet_is_held_back(opened):
    """It certified 400 facts on patients, loaded a graph of genes, and imported three yeses."""
    project = opened("format-1-mixed-from-0.3")
    assert len(project.verdicts()) == 38
    assert project.patch()[:, :4].rows() == [("008", "codes", "SEPT2", "add")]
    assert project.held_back()["reason"].to_list() == ["unknown term"] * 36


def test_a_project_of_format_2_opens_with_all_that_it_remembers(opened):
    project = opened("format-2-from-0.4")
    patch = project.patch()
    assert Counter(patch["basis"]) == {"certified": 155, "confirmed": 46}
    assert patch.filter(action="remove")["graphs"].to_list() == [[f"{E}g1"]]
    assert project.held_back()["object", "reason"].rows() == [(f"{E}p7", "dropped upstream")]
    assert project.rules()["status"].to_list() == ["open", "off"]
    assert project.status()["remembered"] == {"language": "es"}


def test_its_audits_keep_their_estimates_and_its_accepted_rule_adds_nothing_unasked(opened):
    """The figures are those that release 0.5 gave."""
    project = opened("format-2-from-0.5")
    assert project.accuracy().confidence == pytest.approx(0.9045045)
    assert project.audit("livesIn").estimate().confidence == pytest.approx(0.5541667)
    (rule,) = project.rules(status="accepted")["id"]
    assert (len(project.patch()), f"accept {rule}" in project.notices()[0]) == (5, True)
    project.decide(rule, "accepted")
    assert ("entailed" in project.patch()["basis"], project.notices()) == (True, [])


def test_a_project_of_format_3_opens_with_its_constraints_its_draws_and_its_last_load(opened):
    project = opened("format-3-from-0.6")
    assert Counter(project.patch()["basis"]) == {"confirmed": 11, "entailed": 9}
    assert project.check()["subject", "new"].rows() == [("p2", True), ("p1", False)]
    assert project.accuracy().confidence == pytest.approx(0.7542305)
    assert Counter(project.listing()["origin"]) == {"mined": 10, "schema": 2}


@pytest.mark.parametrize("name", ["format-1-from-0.3", "format-2-from-0.5", "format-3-from-0.6"])
def test_an_upgraded_project_takes_opinions(opened, name):
    verdicts = (project := opened(name)).verdicts()
    assert project.consult(lambda _: 0.9, name="judge", budget=5).opinions == 5
    assert kgvet.Project.open(project.path).status()["format"] == 4
    assert project.verdicts().equals(verdicts)
