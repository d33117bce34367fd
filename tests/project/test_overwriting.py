import stat

import pytest

import kgvet

WRITERS = {
    "patch": lambda project, path, **more: project.export(path, **more),
    "graph": lambda project, path, **more: project.export(path, graph=True, **more),
    "verdicts": lambda project, path, **more: project.export_verdicts(path, **more),
    "rules": lambda project, path, **more: project.export_rules(path, "txt", **more),
}


@pytest.fixture
def loaded(tmp_path):
    (tmp_path / "g.csv").write_text("a,r,b\n")
    project = kgvet.Project.create(tmp_path / "p", tmp_path / "g.csv")
    project.add_rule("r(a, b) => r(b, a)")
    return project


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_only_an_unchanged_export_is_replaced_unasked(loaded, tmp_path, write):
    (tmp_path / "link.csv").symlink_to("g.csv")
    (tmp_path / "by-hand.csv").write_text("a,r,b,yes\n")
    for _ in range(2):
        write(loaded, tmp_path / "edited.csv")
    with (tmp_path / "edited.csv").open("a") as file:
        file.write("my note\n")

    for path in sorted(tmp_path.glob("*.csv")):
        before = path.read_bytes()
        with pytest.raises(kgvet.KgvetError, match="--overwrite"):
            write(loaded, path)
        assert path.read_bytes() == before

    (path := tmp_path / "by-hand.csv").chmod(0o640)
    write(loaded, path, overwrite=True)
    assert (path.read_text() != "a,r,b,yes\n", stat.S_IMODE(path.stat().st_mode)) == (True, 0o640)


def test_an_export_that_was_loaded_since_is_a_source(loaded, tmp_path):
    loaded.export(repaired := tmp_path / "repaired.csv", graph=True)
    loaded.load(repaired)
    with pytest.raises(kgvet.KgvetError, match="loaded from"):
        loaded.export(repaired)


def test_an_undo_is_not_replaced_by_an_empty_one(loaded, tmp_path):
    loaded.import_verdicts([("b", "r", "a", True)])
    loaded.export(undo := tmp_path / "undo.csv", reverse=True)
    loaded.load([("a", "r", "b"), ("b", "r", "a")])
    with pytest.raises(kgvet.KgvetError, match="undoes an earlier patch"):
        loaded.export(undo, reverse=True)
    assert "b,r,a,remove" in undo.read_text()
