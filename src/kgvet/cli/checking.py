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
    from kgvet.formats.rules_in import Skipped
    from kgvet.project import Project

app = typer.Typer()
_FORMATS = ("text", "json", "junit")
_ADVICE = "`kgvet show ID` gives a constraint's reasons, and `kgvet audit` asks about them."


@app.command()
def check(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="GRAPH", help="Default: the project's. Nothing is loaded."),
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
    from kgvet.cli.violations import junit, print_violations

    require_choice("format", format := "json" if as_json else format.lower(), _FORMATS)
    with tempfile.TemporaryDirectory() as folder:
        if rules:
            opened, unread = _passing_project(Path(folder), sources or [], rules)
        else:
            opened, unread = open_project(context, project), []
        is_own, sources = not sources, [] if rules else sources or []
        found = opened.check(*sources)
        has_earlier = bool(sources) or bool(opened.status()["graph"].get("compared"))
        if only_new and not has_earlier:
            remarks.print("There is no earlier load to compare with, so every violation is new.")
        shown = found.filter("new") if only_new else found
        try:
            if format == "json":
                print(shown[:top].write_json())
            elif format == "junit":
                print(junit(opened, shown, unread, top))
            else:
                print_violations(opened, shown, top, len(found) - len(shown), has_earlier)
                if is_own and len(shown):
                    remarks.print(_ADVICE, style="dim")
        except BrokenPipeError:
            if shown.is_empty():
                raise
    raise typer.Exit(int(len(shown) > 0))


def _passing_project(
    folder: Path, sources: Sequence[str], rules: Sequence[Path]
) -> tuple[Project, list[Skipped]]:
    """With the parts of the files that were not understood."""
    from kgvet.project import Project

    if not sources:
        raise KgvetError("with --rules, give the graph's files too: kgvet check GRAPH --rules FILE")
    project, unread = Project.create(folder, *sources), []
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
        unread += found.skipped
    if not project.rules(status="accepted")["pca_body_size"].sum():
        raise KgvetError(
            "no constraint of these files applies to the graph, so nothing was checked."
        )
    return project, unread
