import csv
import re

import polars as pl
import pytest

import kgvet
from kgvet.formats.sources import read_facts


def judge(project, verdicts, reviewer=None):
    review = project.review(facts=list(verdicts), reviewer=reviewer)
    while question := review.ask():
        review.answer(question, verdicts[question.fact])


@pytest.fixture
def small(tmp_path):
    return kgvet.Project.create(tmp_path / "small", [("a", "r", x) for x in "bcd"])


def test_the_patch_holds_only_confirmed_changes(small):
    judge(small, {("a", "r", x): v for x, v in zip("bcdefg", [True, False, None] * 2, strict=True)})
    assert small.patch().select("object", "action", "reviewer").rows() == [
        ("e", "add", "tester"),
        ("c", "remove", "tester"),
    ]
    small.load([("a", "r", "e")])
    assert small.patch().is_empty()


def test_a_fact_that_one_reviewer_denied_is_never_added(small):
    for name, verdict in (("one", True), ("two", True), ("three", False)):
        small.import_verdicts([("a", "r", "z", verdict)], reviewer=name)
    assert small.disagreements().rows() == [("a", "r", "z", ["one", "two"], ["three"], True)]
    assert small.patch().is_empty()


def test_a_threshold_adds_the_models_changes_with_their_reasons(project, town):
    project.mine()
    town.answer(project.review(), 40)
    confirmed, wider = project.patch(), project.patch(threshold=0.8)
    inferred = wider.filter(basis="inferred")
    assert wider.filter(basis="confirmed").equals(confirmed)
    assert not wider.select("subject", "relation", "object").is_duplicated().any()
    assert not set(project.verdicts()[:, :3].rows()) & set(inferred[:, :3].rows())

    added = inferred.filter(action="add")
    assert len(added) > 20
    assert added["probability"].min() >= 0.8
    assert not set(added[:, :3].rows()) & set(town.shown)
    for witnesses in added["witnesses"]:
        atoms = re.findall(r"(\w+)\((\S+), (\S+)\)", witnesses)
        assert atoms
        assert {(s, r, o) for r, s, o in atoms} <= set(town.shown)


def test_the_risk_of_the_models_changes_is_near_their_share_of_errors(tmp_path, town):
    """One run has some 25 changes, and its questions hang on the last bits of the probabilities."""
    gaps = []
    for seed in range(5):
        (project := kgvet.Project.create(tmp_path / str(seed), town.shown)).mine()
        town.answer(project.review(seed=seed), 40)
        added = project.patch(threshold=0.8).filter(basis="inferred", action="add")
        gaps.append(added["risk"].mean() - (1 - town.share_true(added)))
    assert sum(gaps) / len(gaps) == pytest.approx(0, abs=0.12)


def test_a_fact_that_reviewers_dispute_is_left_out(small):
    first, second = (
        small.review(facts=[("a", "r", "z")], reviewer=name) for name in ("one", "two")
    )
    question = first.ask()
    first.answer(question, True)
    second.answer(question, False)
    assert small.patch().is_empty()
    assert small.verdicts()["reviewer"].to_list() == ["one", "two"]


@pytest.mark.parametrize("format", ["tsv", "csv"])
def test_terms_stay_text_in_a_spreadsheet_and_read_back_exactly(small, tmp_path, format):
    terms = ["=1+1", "'=x", "@cmd", "-2+3", "-5", 'say "hi", ok', '"chat"@fr', '"Bob"', "a\tb"]
    judge(small, {("a", "r", term): True for term in terms})
    small.export(path := tmp_path / f"patch.{format}")
    rows = csv.DictReader(path.read_text().splitlines(), delimiter="\t" if format == "tsv" else ",")
    assert [row["object"] for row in rows if row["object"][0] in "=+-@"] == ["-5"]
    assert sorted(read_facts([path])["object"]) == sorted(terms)
    small.export(tmp_path / "patch.parquet")
    assert sorted(pl.read_parquet(tmp_path / "patch.parquet")["object"]) == sorted(terms)


def test_an_export_goes_through_a_link(small, tmp_path):
    (tmp_path / "link.tsv").symlink_to(tmp_path / "real.tsv")
    small.export(tmp_path / "link.tsv")
    assert (tmp_path / "real.tsv").read_text().startswith("subject\t")


def test_a_refused_export_writes_nothing(small, tmp_path):
    refused = [tmp_path / "p.docx"], [tmp_path / "no/p.tsv"], [small.path / "project.sqlite", "tsv"]
    for arguments in refused:
        with pytest.raises(kgvet.KgvetError):
            small.export(*arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["small"]
    assert len(kgvet.Project.open(small.path).facts()) == 3


def test_the_accuracy_is_that_of_an_audit(project, town):
    town.answer(audit := project.audit(), 12)
    assert project.accuracy() == audit.estimate()


@pytest.mark.parametrize("format", ["tsv", "nt", "parquet"])
def test_a_graph_is_written_the_same_in_any_blocks(project, town, monkeypatch, format):
    town.answer(project.review(town.RULE), 10)
    whole = project.rendered(format, graph=True, base="urn:x:")[0]
    monkeypatch.setattr("kgvet.formats.graphs_out._BLOCK", 97)
    read_back = project.rendered(format, graph=True, base="urn:x:")[0]
    if format == "parquet":
        whole, read_back = (pl.read_parquet(data).rows() for data in (whole, read_back))
    assert read_back == whole
