import sqlite3
from contextlib import closing

import pytest

import kgvet
from kgvet.store import files
from kgvet.store.database import FORMAT


def test_create_never_overwrites_a_project(project):
    with pytest.raises(kgvet.KgvetError, match="already holds a project"):
        kgvet.Project.create(project.path, [("a", "r", "b")])
    assert len(project.facts()) > 1


def test_bad_input_creates_nothing(tmp_path):
    with pytest.raises(kgvet.KgvetError):
        kgvet.Project.create(tmp_path / "p", [("a", "r", "b")], names=tmp_path / "missing.tsv")
    with pytest.raises(kgvet.KgvetError, match="no project"):
        kgvet.Project.open(tmp_path / "p")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", [None, "x" * 5000, "a\0b"], ids=["none", "long", "NUL"])
def test_an_unusable_path_is_a_user_error(path):
    with pytest.raises(kgvet.KgvetError, match="no usable path"):
        kgvet.Project.open(path)


def test_a_newer_format_is_refused(project):
    with closing(sqlite3.connect(project.path / "project.sqlite")) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(kgvet.KgvetError, match=f"has format {FORMAT + 1}"):
        kgvet.Project.open(project.path)


def test_a_failed_write_leaves_the_old_state(project, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    before = project.status(), sorted(project.path.iterdir())
    monkeypatch.setattr(files, "write_arrays", full)
    with pytest.raises(kgvet.KgvetError, match="No space left"):
        project.load([("a", "r", "b")], names={"a": "Ada"})
    assert (project.status(), sorted(project.path.iterdir())) == before


def test_replaced_parts_are_removed_and_other_files_are_not(project):
    (project.path / "graph-notes").mkdir()
    project.load([("a", "r", "b")])
    assert len(list(project.path.glob("graph-*"))) == 2


def test_a_damaged_part_is_named_and_can_be_rebuilt(project, town):
    next(project.path.glob("graph-*/facts.npy")).write_bytes(b"oops")
    again = kgvet.Project.open(project.path)
    with pytest.raises(kgvet.KgvetError, match="missing or damaged"):
        again.facts()
    again.load(town.shown)
    assert len(again.facts()) == len(town.shown)
