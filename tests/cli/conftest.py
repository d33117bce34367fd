import sys

import pytest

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
