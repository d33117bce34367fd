"""`kgvet check`, for a release pipeline."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgvet.cli import summaries
from kgvet.cli.console import printable, remarks
from kgvet.cli.options import AsJson, ProjectPath, Top, open_project
from kgvet.errors import KgvetError, require_choice

if TYPE_CHECKING:
    from kgvet.project import Project

app = typer.Typer()
_FORMATS = ("text", "json", "junit")


@app.command()
def check(
    context: typer.Context,
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[GRAPH]...", help="Default: the project's. Nothing is loaded."),
    ] = None,
    project: ProjectPath = None,
    rules: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Check GRAPH by this ontology, these shapes or these rules, with no project.",
        ),
    ] = None,
    only_new: Annotated[
        bool, typer.Option("--new", help="Only the violations that the last load did not have.")
    ] = False,
    format: Annotated[str, typer.Option(help=f"One of: {', '.join(_FORMATS)}.")] = "text",
    top: Top = None,
    as_json: AsJson = False,
) -> None:
    """List the facts that break an accepted constraint. Exit status 1 if there are any."""
    from kgvet.cli.violations import print_violations

    require_choice("format", format := "json" if as_json else format.lower(), _FORMATS)
    with tempfile.TemporaryDirectory() as folder:
        if rules:
            opened, sources = _passing_project(Path(folder), sources or [], rules), []
        else:
            opened = open_project(context, project)
        found = opened.check(*sources or [])
        has_earlier = bool(sources) or bool(opened.status()["graph"].get("compared"))
        if only_new and not has_earlier:
            remarks.print("There is no earlier load to compare with, so every violation is new.")
        shown = found.filter("new") if only_new else found
        try:
            print_violations(opened, shown, format, top, len(found) - len(shown), has_earlier)
        except BrokenPipeError:
            if shown.is_empty():
                raise
    raise typer.Exit(int(len(shown) > 0))


def _passing_project(folder: Path, sources: Sequence[Path], rules: Sequence[Path]) -> "Project":
    from kgvet.project import Project

    if not sources:
        raise KgvetError("with --rules, give the graph's files too: kgvet check GRAPH --rules FILE")
    project = Project.create(folder, *sources)
    for path in rules:
        found = project.import_rules(path)
        summaries.print_skipped(found.skipped, "line")
        if any(each.line for each in found.skipped):
            raise KgvetError(f"some lines of {path.name} are no rules. Mend them.")
        guards = found.rules.filter(found.rules["negative"] | found.rules["constraint"])
        if idle := len(guards.filter(pca_body_size=0)):
            which = f"{idle:,} of {len(guards):,} constraints in {printable(path.name)}"
            remarks.print(f"{which} apply to nothing in the graph.")
        project.decide_all(guards.filter(status="open")["id"], "accepted")
    if not project.constraints():
        raise KgvetError("these files have no constraint, so there is nothing to check.")
    return project
