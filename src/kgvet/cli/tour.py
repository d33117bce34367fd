"""`kgvet demo`."""

import shlex
from pathlib import Path

from kgvet import demo
from kgvet.cli.browser import serve_project
from kgvet.cli.console import interactive, out, printable
from kgvet.cli.interviewer import Interviewer
from kgvet.cli.listing import print_rules
from kgvet.cli.summaries import prepare
from kgvet.formats.verdicts import read_verdicts
from kgvet.words import counted

_QUESTIONS, _PRECISION = 50, 0.8


def write_files() -> None:
    graph, key = demo.World.load().write(Path())
    out.print(f"Wrote {graph}, from GeoNames (CC BY 4.0), and its answer key {key}.")


def tour(path: Path, budget: int | None, in_browser: bool) -> None:
    world = demo.World.load()
    project = world.project(path)
    notice = f"Demo: {world.withheld} true facts are withheld, and {world.planted} errors planted."
    out.print(f"A graph of countries and large cities, from GeoNames (CC BY 4.0).\n{notice}\n")
    if project.status()["rules"] is None:
        prepare(project, embed=None)
    if in_browser:
        serve_project(project)
        return
    print_rules(project, 5, as_json=False)

    claim = {"budget": _QUESTIONS if budget is None else budget, "precision": _PRECISION}
    if interactive():
        Interviewer(None, None, notice=notice).curate(project, claim)
    else:
        out.print("\nThere is no terminal, so the answer key replies.")
        key = read_verdicts(world.answer_key(), "")
        Interviewer(None, key, {"reviewer": "answer key"}).curate(project, claim)

    patch = project.patch()
    right = sum(world.is_true(row[:3]) == (row[3] == "add") for row in patch.iter_rows())
    if changes := len(patch):
        out.print(
            f"The answer key says that {right:,} of the {counted(changes, 'change')} are right."
        )
    where = printable(f"-p {shlex.quote(str(path))}")
    out.print(
        f"\nNext: `kgvet export {where}` prints the patch.\n"
        f"`kgvet serve {where}` shows it in a browser.",
        soft_wrap=True,
    )
