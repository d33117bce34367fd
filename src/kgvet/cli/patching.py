"""The commands that act on the answers: the patch, and the verdicts as a table."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgvet.cli.console import printable, remarks
from kgvet.cli.options import (
    AsJson,
    Given,
    NewTerms,
    Overwrite,
    ProjectPath,
    Top,
    open_project,
    with_base,
    with_settings,
)
from kgvet.errors import KgvetError
from kgvet.settings import ExportSettings
from kgvet.words import counted

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()
Target = Annotated[Path | None, typer.Argument(help="Default: standard output.")]


@app.command()
@with_settings(exporting=ExportSettings)
def export(
    context: typer.Context,
    path: Target = None,
    *,
    project: ProjectPath = None,
    format: Annotated[
        str | None,
        typer.Option(
            help="tsv, csv, parquet, nt, nq, trig, sparql, quickstatements or cypher. For a person "
            "to read: xlsx, excel-csv or excel-semicolons. With --graph also original, for a "
            "folder of the files as they came. Default: by extension."
        ),
    ] = None,
    overwrite: Overwrite = False,
    exporting: Given,
) -> None:
    """Write the patch: the changes that are confirmed, certified or entailed."""
    from kgvet.repair.patch import destinations, summary

    opened = open_project(context, project)

    def write(base: str | None) -> pl.DataFrame:
        settings = exporting | {"base": base}
        if path is not None and str(path) != "-":
            return opened.export(path, format, overwrite=overwrite, **settings)
        data, patch, set_aside = opened.render(format, **settings)
        _write_out(data)
        if len(set_aside):
            remarks.print("Export to a file, to get them in a table beside it.")
        return patch

    patch = with_base(write, exporting.get("base"))
    remarks.print(
        summary(patch) + " It undoes the project's patch." * bool(exporting.get("reverse"))
    )
    if not exporting.get("reverse") and (where := destinations(patch)):
        remarks.print(printable(where))


@app.command()
def held_back(
    context: typer.Context, project: ProjectPath = None, top: Top = None, as_json: AsJson = False
) -> None:
    """List the confirmed changes that stay out of the patch, and say why."""
    from kgvet.cli.findings import print_held_back

    print_held_back(open_project(context, project), top, as_json)


@app.command()
def verdicts(
    context: typer.Context,
    project: ProjectPath = None,
    disagreements: Annotated[
        bool, typer.Option("--disagreements", help="Only the facts with both a yes and a no.")
    ] = False,
    top: Top = None,
    as_json: AsJson = False,
) -> None:
    """List the verdicts, the latest first."""
    from kgvet.cli.findings import print_disagreements, print_verdicts

    opened = open_project(context, project)
    (print_disagreements if disagreements else print_verdicts)(opened, top, as_json)


@app.command()
def export_verdicts(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A .tsv, .csv or .parquet file.")],
    project: ProjectPath = None,
    overwrite: Overwrite = False,
) -> None:
    """Write every verdict, with its reviewer and time."""
    open_project(context, project).export_verdicts(path, overwrite=overwrite)


@app.command()
def import_verdicts(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A table of facts and verdicts.")],
    project: ProjectPath = None,
    reviewer: Annotated[
        str | None, typer.Option(help="For rows that name none. Default: you.")
    ] = None,
    new_terms: NewTerms = False,
) -> None:
    """Add the verdicts of a table, such as a colleague's."""
    opened = open_project(context, project)
    news = opened.import_verdicts(path, reviewer, new_terms=new_terms)
    print(f"Imported {counted(news, 'new verdict')}.")
    if disputed := len(opened.disagreements()):
        remarks.print(
            f"Reviewers disagree on {counted(disputed, 'fact')}: `kgvet verdicts --disagreements`."
        )


def _write_out(data: bytes) -> None:
    if sys.stdout.isatty():
        if data.startswith(b"PAR1"):
            raise KgvetError("Parquet is not for a terminal. Name a file.")
        lines = (line.split("\t") for line in data.decode().split("\n"))
        data = "\n".join("\t".join(map(printable, cells)) for cells in lines).encode()
    sys.stdout.buffer.write(data)
    sys.stdout.flush()
