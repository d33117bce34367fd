"""Without PyTorch. scripts/check_install.py tries a real install that lacks it."""

import shutil
import subprocess
import sys

import pytest

import kgvet


@pytest.fixture
def plain(embedded, tmp_path, monkeypatch):
    """A project that was mined with its embedding, as a plain install opens it."""
    project = kgvet.Project.open(shutil.copytree(embedded.path, tmp_path / "copy"))
    assert project.mine()["embedding_quality"].count()
    monkeypatch.setattr("kgvet.extras.find_spec", lambda name: None)
    for name in ("kgvet.embedding.embedding", "kgvet.embedding.trainer"):
        monkeypatch.setitem(sys.modules, name, None)
    return kgvet.Project.open(project.path)


def test_a_project_with_an_embedding_is_curated_and_mined(plain, town, caplog):
    assert len(town.answer(plain.curate(budget=5), 5)) == 5
    assert plain.review(town.RULE, "logistic").ask()
    assert plain.vectors()[1].shape[1] == 32
    assert plain.mine()["embedding_quality"].count() == 0
    assert "counts alone" in caplog.text


def test_the_next_dump_is_mined_by_counts_and_the_scorers_are_remembered(plain, town, caplog):
    plain.load(town.shown[3:])
    assert plain.prepare() == ["mine"]
    assert "without an embedding" in caplog.text
    assert plain.status()["rules"]["settings"]["scorers"] == ["complex"]


@pytest.mark.parametrize(
    "call",
    [
        lambda project, _: project.embed(),
        lambda project, _: project.prepare(embed=True),
        lambda project, _: project.mine("rules"),
        lambda project, _: project.mine(scorers="complex"),
        lambda project, town: project.link_prediction(town.shown[:5]),
        lambda project, town: project.review(town.RULE, "colt-gp"),
    ],
)
def test_what_needs_pytorch_says_how_to_get_it(plain, town, call):
    before = plain.rules()
    with pytest.raises(kgvet.KgvetError, match=r"pip install 'kgvet\[embed\]'"):
        call(plain, town)
    assert plain.rules().equals(before)


def test_pytorch_is_loaded_with_threads_that_do_not_spin(monkeypatch):
    """OpenMP's own report of its settings is the witness."""
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    monkeypatch.setenv("OMP_DISPLAY_ENV", "VERBOSE")
    program = "from kgvet.extras import load_pytorch; load_pytorch('a test')"
    report = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "GOMP_SPINCOUNT = '0'" in report
