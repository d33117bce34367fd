"""The commands for a browser."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgvet.cli.console import interactive, printable, remarks
from kgvet.cli.options import Overwrite, ProjectPath, open_project, project_path
from kgvet.store.folder import Folder

if TYPE_CHECKING:
    from kgvet.project import Project

app = typer.Typer()
_LOOPBACK = "127.0.0.1"


@app.command()
def serve(
    context: typer.Context,
    project: ProjectPath = None,
    host: Annotated[
        str, typer.Option(help="Any but a loopback address needs a token.")
    ] = _LOOPBACK,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: the first free one from 8484.")
    ] = None,
    browse: Annotated[bool, typer.Option("--open/--no-open", help="Open a browser.")] = True,
) -> None:
    """Work in a browser. With no project yet, drop a graph on the page."""
    path = project_path(context, project)
    opened = open_project(context, project) if Folder.exists(path) else path
    serve_project(opened, host, port, browse=browse)


@app.command()
def report(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("report.html"),
    project: ProjectPath = None,
    threshold: Annotated[float | None, typer.Option(help="As for export.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the findings as one HTML file, to send to a colleague."""
    from kgvet.web.report import write_report

    write_report(open_project(context, project), path, threshold, overwrite=overwrite)
    remarks.print(printable(f"Wrote {path}."))


def serve_project(
    project: Project | Path, host: str = _LOOPBACK, port: int | None = None, *, browse: bool = True
) -> None:
    from kgvet.web import server

    def announce(address: str) -> None:
        print(address, flush=True)
        remarks.print("Open that address in a browser. Ctrl-C stops the server.")

    server.serve(project, host, port, announce, browse=browse and interactive())
