"""The manual's commands run, and what it points to exists."""

import ast
import csv
import os
import pkgutil
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from kgvet.demo import World

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_tutorial_ends_in_a_patch_as_precise_as_it_certifies(tmp_path):
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guides/tutorial.md").read_text(), re.S)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-e", "-c", "".join(commands)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Certified at the 95% level: at least 90%" in done.stdout
    with (tmp_path / "patch.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    world = World.load()
    right = [world.is_true(tuple(row.values())[:3]) == (row["action"] == "add") for row in rows]
    assert {row["basis"] for row in rows} == {"confirmed", "certified"}
    assert sum(right) >= 0.9 * len(rows) > 50
    assert "INSERT DATA" in (tmp_path / "patch.ru").read_text()
    assert len((tmp_path / "next.tsv").read_text().splitlines()) == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_names_of_code_lead_somewhere(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    for name in re.findall(r"`(kgvet(?:\.\w+)+)`", text):
        pkgutil.resolve_name(name)
    for file in re.findall(r"`((?:benchmarks|scripts)/\w+\.py)`", text):
        assert (ROOT / file).exists(), file


def test_the_dependencies_are_just_what_the_source_imports_and_each_has_its_reason():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lines = project["dependencies"] + extras["cluster"] + extras["embed"]
    declared = {re.match(r"[\w-]+", line)[0] for line in lines}
    modules = set()
    for file in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [a.name for a in node.names]
                modules |= {name.split(".")[0] for name in names}
    packages = packages_distributions()
    imported = {packages[m][0].lower() for m in modules - {"kgvet", *sys.stdlib_module_names}}
    assert imported == declared
    reasons = (ROOT / "docs/architecture.md").read_text()
    assert [name for name in declared if f"`{name}`" not in reasons] == []
