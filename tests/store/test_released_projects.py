"""Projects as earlier releases wrote them. Never regenerate these; add to them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import kgvet

RULE = "spouse(a, c) & livesIn(c, b) => livesIn(a, b)"


@pytest.fixture
def opened(tmp_path):
    return lambda name: kgvet.Project.open(
        shutil.copytree(Path(__file__).parent / "projects" / name, tmp_path / name)
    )


@pytest.mark.parametrize("name", [f"format-1-from-0.{minor}" for minor in (1, 2, 3)])
def test_a_released_project_opens_whole_and_goes_on(opened, name):
    project = opened(name)
    assert (project.status()["format"], len(project.facts())) == (1, 70)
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


def test_a_negative_rule_that_an_earlier_release_miscounted_is_counted_again(project):
    project.add_rule('spouse(a, c) & livesIn(c, "city1") => not livesIn(a, "city1")')
    right, part = project.rules(), project._folder.parts()["added"]
    right.with_columns(pl.col("pca_body_size") + 9999).write_parquet(part.path / "table.parquet")
    with closing(sqlite3.connect(project.path / "project.sqlite")) as database, database:
        database.execute("UPDATE parts SET details = json_remove(details, '$.counting')")
    assert kgvet.Project.open(project.path).rules().equals(right)
