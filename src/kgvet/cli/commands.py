"""The program, and the commands that prepare a review."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgvet.cli import browser, summaries
from kgvet.cli.console import counted, out, printable
from kgvet.cli.options import (
    RULE_HELP,
    AnswersFile,
    AsJson,
    Budget,
    DescriptionsFile,
    Given,
    InBrowser,
    MatrixFile,
    NamesFile,
    ProjectPath,
    TermsFile,
    Top,
    TypeRelation,
    open_project,
    project_path,
    with_settings,
)
from kgvet.cli.reviewing import app as reviewing_commands
from kgvet.needs import FACTS_AN_ENTITY, forecast
from kgvet.settings import PRESETS, EmbeddingSettings, MiningSettings, ReadSettings, ReviewSettings
from kgvet.store.folder import Folder

if TYPE_CHECKING:
    from kgvet.project import Project

Sources = Annotated[
    list[Path],
    typer.Argument(
        metavar="GRAPH...", help="Tables, Parquet or RDF, plain or compressed; - for stdin."
    ),
]

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("kgvet"))
        raise typer.Exit


@app.callback()
def kgvet(
    context: typer.Context,
    project: ProjectPath = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Mine a knowledge graph's rules, and learn from a few answers how far to trust them.

    New here? Try `kgvet demo`, and then `kgvet run GRAPH`.
    """
    context.obj = project or os.environ.get("KGVET_PROJECT")


@app.command()
def demo(
    context: typer.Context,
    project: ProjectPath = None,
    budget: Budget = None,
    in_browser: InBrowser = False,
    files: Annotated[
        bool,
        typer.Option("--files", help="Only write the graph and its answer key, as tables here."),
    ] = False,
) -> None:
    """Try kgvet on a small graph of countries and cities, kept in ./kgvet-demo."""
    from kgvet.cli.tour import tour, write_files

    if files:
        write_files()
    else:
        tour(project_path(context, project, "kgvet-demo"), budget, in_browser)


@app.command()
@with_settings(reading=ReadSettings, reviewing=ReviewSettings)
def run(
    context: typer.Context,
    sources: Sources,
    *,
    project: ProjectPath = None,
    names: NamesFile = None,
    descriptions: DescriptionsFile = None,
    type_relation: TypeRelation = None,
    embed: Annotated[bool, typer.Option(help="Train an embedding, for better questions.")] = True,
    rules: Annotated[list[str] | None, typer.Option("--rule", help=RULE_HELP)] = None,
    budget: Budget = None,
    answers: AnswersFile = None,
    in_browser: InBrowser = False,
    reading: Given,
    reviewing: Given,
) -> None:
    """Load, embed, mine and review. Run it again to go on where you stopped."""
    from kgvet.cli.sitting import Sitting

    sitting = Sitting.checked(rules or [], budget, answers, reviewing)
    opened = _load(
        project_path(context, project), sources, names, descriptions, type_relation, reading
    )
    for rule in rules or []:
        if "(" in rule:
            opened.count(rule)  # A misspelt relation should not wait for the embedding.
    summaries.prepare(opened, embed=embed)
    if in_browser:
        browser.serve_project(opened)
    else:
        sitting.after_mining(opened, rules or [])


@app.command()
@with_settings(reading=ReadSettings)
def load(
    context: typer.Context,
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="GRAPH...", help="Tables, Parquet or RDF, plain or compressed; - for stdin."
        ),
    ] = None,
    *,
    project: ProjectPath = None,
    names: NamesFile = None,
    descriptions: DescriptionsFile = None,
    type_relation: TypeRelation = None,
    reading: Given,
) -> None:
    """Start a project, or replace its graph. Rules and verdicts are kept."""
    _load(
        project_path(context, project), sources or [], names, descriptions, type_relation, reading
    )


@app.command()
def status(
    context: typer.Context,
    project: ProjectPath = None,
    facts: Annotated[
        float | None,
        typer.Option(
            min=1, max=1e12, metavar="N", help="Only say what a graph of N facts would need."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what the project holds, and what each job will need."""
    if facts is None:
        state = Folder.open(project_path(context, project)).status()
    else:
        state = {"needs": forecast(int(facts), int(facts) // FACTS_AN_ENTITY)}
    if as_json:
        print(json.dumps(state, indent=2))
        return
    if facts is None:
        out.print(summaries.status_table(state), "")
    out.print(summaries.needs_table(state["needs"]))


@app.command()
@with_settings(training=EmbeddingSettings)
def embed(context: typer.Context, *, project: ProjectPath = None, training: Given) -> None:
    """Train an embedding of the graph."""
    opened = open_project(context, project)
    opened.embed(**training)
    out.print(f"Trained {summaries.embedding(opened.status()['embedding'])}.", soft_wrap=True)


@app.command()
def load_vectors(
    context: typer.Context, terms: TermsFile, matrix: MatrixFile, project: ProjectPath = None
) -> None:
    """Review with entity vectors from elsewhere, such as PyKEEN's or LibKGE's."""
    opened = open_project(context, project)
    opened.load_vectors(terms, matrix)
    out.print(f"Loaded {summaries.embedding(opened.status()['embedding'])}.")


@app.command()
def export_vectors(
    context: typer.Context,
    terms: TermsFile,
    matrix: MatrixFile,
    project: ProjectPath = None,
    model: Annotated[str | None, typer.Option(help="Default: the latest.")] = None,
) -> None:
    """Write the entities' vectors."""
    open_project(context, project).export_vectors(terms, matrix, model)


@app.command()
@with_settings(mining=MiningSettings)
def mine(
    context: typer.Context,
    *,
    project: ProjectPath = None,
    preset: Annotated[
        str | None, typer.Option(help=f"Start from these settings. One of: {', '.join(PRESETS)}.")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Count on the workers of this Dask scheduler."),
    ] = None,
    top: Top = None,
    as_json: AsJson = False,
    mining: Given,
) -> None:
    """Mine the graph's rules, in place of the stored ones."""
    from kgvet.cli.listing import print_rules

    opened = open_project(context, project)
    if not opened.mine(preset, cluster=cluster, **mining).is_empty() or as_json:
        print_rules(opened, top, as_json)


@app.command()
def rules(
    context: typer.Context, project: ProjectPath = None, top: Top = None, as_json: AsJson = False
) -> None:
    """List the stored rules, best first."""
    from kgvet.cli.listing import print_rules

    print_rules(open_project(context, project), top, as_json)


@app.command()
def import_rules(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="From AMIE, AnyBURL, RuLES, RuDiK or kgvet.")],
    project: ProjectPath = None,
) -> None:
    """Add another tool's rules, and count them on this graph."""
    found = open_project(context, project).import_rules(path)
    idle = int((found.rules["body_size"] == 0).sum())
    unmet = f" {idle:,} of them have no instance in this graph." if idle else ""
    out.print(f"Imported {counted(len(found.rules), 'rule')}.{unmet}", soft_wrap=True)
    summaries.print_skipped(found.skipped, "line")


@app.command()
def export_rules(
    context: typer.Context,
    path: Path,
    project: ProjectPath = None,
    format: Annotated[
        str | None, typer.Option(help="txt, json, amie, anyburl or sparql. Default: by extension.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="In SPARQL, what plain ids are put after.")
    ] = None,
) -> None:
    """Write the stored rules."""
    summaries.print_skipped(open_project(context, project).export_rules(path, format, base), "rule")


@app.command()
def why_not(
    context: typer.Context,
    rule: Annotated[str, typer.Argument(help="A rule's text.")],
    project: ProjectPath = None,
) -> None:
    """Say why a rule was not mined."""
    for reason in open_project(context, project).why_not(rule) or ["It was mined."]:
        print(printable(reason))


@app.command()
def suspects(
    context: typer.Context, project: ProjectPath = None, top: Top = None, as_json: AsJson = False
) -> None:
    """List the known facts that the negative rules contradict."""
    from kgvet.cli.listing import print_suspects

    print_suspects(open_project(context, project), top, as_json)


app.add_typer(reviewing_commands)
app.add_typer(browser.app)


def _load(
    path: Path,
    sources: list[Path],
    names: Path | None,
    descriptions: Path | None,
    type_relation: str | None,
    reading: Given,
) -> "Project":
    from kgvet.project import Project

    given: Given = {"names": names, "descriptions": descriptions, "type_relation": type_relation}
    if Folder.exists(path):
        project = Project.open(path)
        project.load(*sources, **given, **reading)
    else:
        project = Project.create(path, *sources, **given, **reading)
    out.print(printable(f"Loaded {summaries.graph(project.status()['graph'])}."), soft_wrap=True)
    return project
