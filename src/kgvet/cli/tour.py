"""`kgvet demo`."""

import shlex
from pathlib import Path

from kgvet import demo
from kgvet.cli.browser import serve_project
from kgvet.cli.console import counted, interactive, out, printable, remarks
from kgvet.cli.listing import print_rules
from kgvet.cli.sitting import Sitting
from kgvet.formats.verdicts import read_verdicts

_QUESTIONS = 20


def write_files() -> None:
    graph, key = demo.World.load().write(Path())
    out.print(f"Wrote {graph}, from GeoNames (CC BY 4.0), and its answer key {key}.")


def tour(path: Path, budget: int | None, in_browser: bool) -> None:
    world = demo.World.load()
    project = world.project(path)
    notice = f"Demo: {world.withheld} true facts are withheld, and {world.planted} errors planted."
    out.print(f"A graph of countries and large cities, from GeoNames (CC BY 4.0).\n{notice}\n")
    if project.status()["rules"] is None:
        remarks.print(f"Mined {counted(len(project.mine()), 'rule')}.")
    if in_browser:
        serve_project(project)
        return
    print_rules(project, 5, as_json=False)

    budget = _QUESTIONS if budget is None else budget
    instances = project.instances(demo.RULE)
    if interactive():
        Sitting(budget, None, notice=notice).review(project, [demo.RULE])
    else:
        out.print("\nThere is no terminal, so the answer key replies.")
        key = [(*row[:3], world.is_true(row[:3])) for row in instances.iter_rows()]
        sitting = Sitting(budget, read_verdicts(key, ""), {"reviewer": "answer key"})
        sitting.review(project, [demo.RULE])

    truth = sum(world.is_true(row[:3]) for row in instances.iter_rows()) / len(instances)
    known = sum(instances["known"]) / len(instances)
    out.print(f"The graph alone says {known:.1%}. The answer key says {truth:.1%}.")
    where = printable(f"-p {shlex.quote(str(path))}")
    out.print(
        f"\nNext: `kgvet serve {where}` for all rules in a browser, or `kgvet review` with the "
        "same -p here. `kgvet export` writes the patch."
    )
