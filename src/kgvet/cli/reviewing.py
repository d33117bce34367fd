"""The commands that ask questions, and those that act on the answers."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kgvet.cli.console import counted, printable, remarks
from kgvet.cli.options import (
    RULE_HELP,
    AnswersFile,
    AsJson,
    Budget,
    Given,
    ProjectPath,
    Reviewer,
    Top,
    open_project,
    with_settings,
)
from kgvet.errors import KgvetError
from kgvet.settings import CertifySettings, ExportSettings, ReviewSettings

app = typer.Typer()
Target = Annotated[Path | None, typer.Argument(help="Default: standard output.")]


@app.command()
@with_settings(reviewing=ReviewSettings)
def review(
    context: typer.Context,
    rules: Annotated[list[str] | None, typer.Argument(metavar="[RULE]...", help=RULE_HELP)] = None,
    *,
    project: ProjectPath = None,
    pick: Annotated[bool, typer.Option("--pick", help="Choose one rule from a list.")] = False,
    budget: Budget = None,
    answers: AnswersFile = None,
    as_json: AsJson = False,
    reviewing: Given,
) -> None:
    """Answer questions on the rules' facts, and see how far each rule can be trusted."""
    from kgvet.cli.sitting import Sitting

    opened = open_project(context, project)
    sitting = Sitting.checked(rules or [], budget, answers, reviewing)
    sitting.review(opened, rules or [], pick=pick, as_json=as_json)


@app.command()
def audit(
    context: typer.Context,
    relation: Annotated[str | None, typer.Argument(help="Default: the whole graph.")] = None,
    project: ProjectPath = None,
    budget: Budget = None,
    answers: AnswersFile = None,
    seed: Annotated[int, typer.Option(help="Seed of the random questions.")] = 0,
    reviewer: Reviewer = None,
    as_json: AsJson = False,
) -> None:
    """Find the graph's errors, and estimate how accurate it is."""
    from kgvet.cli.sitting import Sitting

    opened = open_project(context, project)
    sitting = Sitting.checked([], budget, answers, {"seed": seed, "reviewer": reviewer})
    sitting.audit(opened, relation, as_json)


@app.command()
def refine(
    context: typer.Context,
    rule: Annotated[str, typer.Argument(help="A rule's text, its id, or its number.")],
    project: ProjectPath = None,
    store: Annotated[bool, typer.Option(help="Keep the result as a new rule.")] = True,
    as_json: AsJson = False,
) -> None:
    """Learn an exception or a further condition for a rule that is partly right."""
    from kgvet.cli.findings import print_refinement
    from kgvet.cli.picking import named_rule

    opened = open_project(context, project)
    print_refinement(opened, opened.refine(named_rule(opened, rule), store=store), store, as_json)


@app.command()
@with_settings(certifying=CertifySettings)
def certify(
    context: typer.Context,
    facts: Annotated[
        Path | None, typer.Argument(help="A table of facts. Default: those that the model trusts.")
    ] = None,
    *,
    project: ProjectPath = None,
    answers: AnswersFile = None,
    reviewer: Reviewer = None,
    listed: Annotated[bool, typer.Option("--list", help="Only list the tries so far.")] = False,
    as_json: AsJson = False,
    certifying: Given,
) -> None:
    """Freeze a set of changes, and answer a sample of it until its precision is certified."""
    from kgvet.cli.findings import print_tries
    from kgvet.cli.sitting import Sitting

    opened = open_project(context, project)
    if listed:
        print_tries(opened, as_json)
    else:
        sitting = Sitting.checked([], None, answers, {"reviewer": reviewer})
        sitting.certify(opened, facts, certifying, as_json)


@app.command()
def explain(
    context: typer.Context,
    subject: str,
    relation: str,
    object: str,
    project: ProjectPath = None,
    as_json: AsJson = False,
) -> None:
    """Show the rules for and against a fact, its verdicts and its probability."""
    from kgvet.cli.findings import print_explanation

    opened = open_project(context, project)
    print_explanation(opened, opened.explain(subject, relation, object), as_json)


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
            help="tsv, csv, parquet, nt, sparql or quickstatements. Default: by extension."
        ),
    ] = None,
    exporting: Given,
) -> None:
    """Write the patch: the changes that you confirmed, and those that a certificate covers."""
    from kgvet.repair.patch import summary

    opened = open_project(context, project)
    if path is None or str(path) == "-":
        data, patch = opened.rendered(format, **exporting)
        _write_out(data)
    else:
        patch = opened.export(path, format, **exporting)
    remarks.print(summary(patch))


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
) -> None:
    """Write every verdict, with its reviewer and time."""
    open_project(context, project).export_verdicts(path)


@app.command()
def import_verdicts(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A table of facts and verdicts.")],
    project: ProjectPath = None,
    reviewer: Annotated[
        str | None, typer.Option(help="For rows that name none. Default: you.")
    ] = None,
) -> None:
    """Add the verdicts of a table, such as a colleague's."""
    opened = open_project(context, project)
    print(f"Imported {counted(opened.import_verdicts(path, reviewer), 'new verdict')}.")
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
