"""Loading a graph, as `load`, `run` and `mine` do it."""

from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from kgvet.cli import summaries
from kgvet.cli.console import out, printable, remarks
from kgvet.cli.options import Given
from kgvet.store.folder import Folder
from kgvet.words import counted, graph_in_words, reading_remarks

if TYPE_CHECKING:
    from kgvet.project import Project


def load_project(
    path: Path,
    sources: list[str],
    names: Path | None,
    descriptions: Path | None,
    type_relation: str | None,
    replace: bool,
    reading: Given,
    console: Console = out,
) -> Project:
    """Start the project, or load its next dump, and say on the `console` what came of it."""
    from kgvet.project import Project

    given: Given = {"names": names, "descriptions": descriptions, "type_relation": type_relation}
    if Folder.exists(path):
        project = Project.open(path)
        project.load(*sources, replace=replace, **given, **reading)
    else:
        project = Project.create(path, *sources, **given, **reading)
    console.print(printable(f"Loaded {graph_in_words(project.status()['graph'])}."), soft_wrap=True)
    for remark in reading_remarks(project.status()["graph"]) if sources else ():
        console.print(printable(remark), soft_wrap=True)
    rules, skipped = project.schema()
    if sources and (len(rules) or skipped):
        unread = f" `kgvet schema` lists the {counted(len(skipped), 'part')} not understood."
        console.print(
            f"It declares {summaries.schema(rules)}{unread * bool(skipped)}", soft_wrap=True
        )
    for notice in project.notices() if sources else ():
        remarks.print(printable(notice))
    return project
