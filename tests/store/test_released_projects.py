"""Projects as earlier releases wrote them. Never regenerate these; add to them."""

import shutil
from pathlib import Path

import pytest

import kgvet

RULE = "spouse(a, c) & livesIn(c, b) => livesIn(a, b)"


@pytest.fixture
def opened(tmp_path):
    return lambda name: kgvet.Project.open(
        shutil.copytree(Path(__file__).parent / "projects" / name, tmp_path / name)
    )


@pytest.mark.parametrize("name", ["format-1-from-0.1", "format-1-from-0.2"])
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


def test_its_further_models_added_rules_and_certificate_are_kept(opened):
    project = opened("format-1-from-0.2")
    assert project.status()["models"] == ["complex", "transe"]
    assert 'livesIn(a, "city0") => likes(a, "tea")' in project.rules()["rule"]
    assert project.certificates().select("status", "facts", "in_patch").rows() == [
        ("certified", 50, True)
    ]
    assert len(project.patch().filter(relation="likes")) == 50
