"""Compiled kernels across an upgrade, and writes across a power cut."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

import kgvet
from kgvet import disk

HELPER = "from kgvet.compute import inline\n@inline\ndef helper(): return {}\n"
KERNEL = """
from kgvet.compute import kernel
from kgvet.helper import helper
@kernel
def count(): return helper()
"""


def test_a_kernel_is_cached_until_a_helper_in_another_file_changes(tmp_path):
    package = shutil.copytree(
        Path(kgvet.__file__).parent, tmp_path / "kgvet", ignore=shutil.ignore_patterns("__*__")
    )
    (package / "counting.py").write_text(KERNEL)
    hits = "len(count._compiled().stats.cache_hits)"
    program = f"from kgvet.counting import count; print(count(), {hits})"
    for value, expected in ((1, "1 0"), (1, "1 1"), (22, "22 0")):
        (package / "helper.py").write_text(HELPER.format(value))
        said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
        assert said.strip() == expected


def test_on_macos_files_and_the_database_ask_the_drive_to_flush(project, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(disk.sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: calls.append(command))
    project.export(tmp_path / "patch.tsv")
    assert set(calls) == {51}
    with project._folder.database.transaction() as connection:
        assert connection.execute("PRAGMA fullfsync").fetchone() == (1,)
