"""The commands and their arguments."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kgvet.cli import summaries
from kgvet.cli.console import counted, out, printable, remarks
from kgvet.cli.options import (
    AnswersFile,
    AsJson,
    Budget,
    DescriptionsFile,
    MatrixFile,
    NamesFile,
    ProjectPath,
    TermsFile,
    Top,
    TypeRelation,
    with_settings,
)
from kgvet.settings import PRESETS, EmbeddingSettings, MiningSettings, ReadSettings, ReviewSettings
from kgvet.store.folder import Folder

if TYPE_CHECKING:
    from kgvet.project import Project

Given = dict[str, Any]
Sources = Annotated[
    list[Path], typer.Argument(metavar="GRAPH...", help="TSV or CSV files, plain or gzipped.")
]
_RULE_HELP = "A rule's text, its id, or its number in `kgvet rules`. Default: choose from a list."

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
def demo(context: typer.Context, project: ProjectPath = None, budget: Budget = None) -> None:
    """Try kgvet on a small graph of countries and cities, kept in ./kgvet-demo."""
    from kgvet.cli.tour import tour

    tour(_path(context, project, "kgvet-demo"), budget)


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
    rule: Annotated[str | None, typer.Option(help=_RULE_HELP)] = None,
    budget: Budget = None,
    answers: AnswersFile = None,
    reading: Given,
    reviewing: Given,
) -> None:
    """Load, embed, mine and review. Run it again to go on where you stopped."""
    from kgvet.cli.sitting import Sitting

    sitting = Sitting.checked(rule, budget, answers, reviewing)
    opened = _load(_path(context, project), sources, names, descriptions, type_relation, reading)
    if rule is not None and "(" in rule:
        opened.instances(rule)  # A misspelt relation should not wait for the embedding.
    summaries.prepare(opened, embed=embed)
    sitting.after_mining(opened)


@app.command()
@with_settings(reading=ReadSettings)
def load(
    context: typer.Context,
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="GRAPH...", help="TSV or CSV files, plain or gzipped."),
    ] = None,
    *,
    project: ProjectPath = None,
    names: NamesFile = None,
    descriptions: DescriptionsFile = None,
    type_relation: TypeRelation = None,
    reading: Given,
) -> None:
    """Start a project, or replace its graph. Rules and verdicts are kept."""
    _load(_path(context, project), sources or [], names, descriptions, type_relation, reading)


@app.command()
def status(context: typer.Context, project: ProjectPath = None, as_json: AsJson = False) -> None:
    """Show what the project holds."""
    state = Folder.open(_path(context, project)).status()
    if as_json:
        print(json.dumps(state, indent=2))
    else:
        out.print(summaries.status_table(state))


@app.command()
@with_settings(training=EmbeddingSettings)
def embed(context: typer.Context, *, project: ProjectPath = None, training: Given) -> None:
    """Train an embedding of the graph."""
    opened = _open(context, project)
    opened.embed(**training)
    out.print(f"Trained {summaries.embedding(opened.status()['embedding'])}.", soft_wrap=True)


@app.command()
def load_vectors(
    context: typer.Context, terms: TermsFile, matrix: MatrixFile, project: ProjectPath = None
) -> None:
    """Review with entity vectors from elsewhere, such as PyKEEN's or LibKGE's."""
    opened = _open(context, project)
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
    _open(context, project).export_vectors(terms, matrix, model)


@app.command()
@with_settings(mining=MiningSettings)
def mine(
    context: typer.Context,
    *,
    project: ProjectPath = None,
    preset: Annotated[
        str | None, typer.Option(help=f"Start from these settings. One of: {', '.join(PRESETS)}.")
    ] = None,
    top: Top = None,
    as_json: AsJson = False,
    mining: Given,
) -> None:
    """Mine the graph's rules, in place of the stored ones."""
    from kgvet.cli.listing import print_rules

    opened = _open(context, project)
    if not opened.mine(preset, **mining).is_empty() or as_json:
        print_rules(opened, top, as_json)


@app.command()
def rules(
    context: typer.Context, project: ProjectPath = None, top: Top = None, as_json: AsJson = False
) -> None:
    """List the stored rules, best first."""
    from kgvet.cli.listing import print_rules

    print_rules(_open(context, project), top, as_json)


@app.command()
def why_not(
    context: typer.Context,
    rule: Annotated[str, typer.Argument(help="A rule's text.")],
    project: ProjectPath = None,
) -> None:
    """Say why a rule was not mined."""
    for reason in _open(context, project).why_not(rule) or ["It was mined."]:
        print(printable(reason))


@app.command()
def suspects(
    context: typer.Context, project: ProjectPath = None, top: Top = None, as_json: AsJson = False
) -> None:
    """List the known facts that the negative rules contradict."""
    from kgvet.cli.listing import print_suspects

    print_suspects(_open(context, project), top, as_json)


@app.command()
@with_settings(reviewing=ReviewSettings)
def review(
    context: typer.Context,
    rule: Annotated[str | None, typer.Argument(help=_RULE_HELP)] = None,
    *,
    project: ProjectPath = None,
    budget: Budget = None,
    answers: AnswersFile = None,
    as_json: AsJson = False,
    reviewing: Given,
) -> None:
    """Answer questions on a rule's facts, and see how far it can be trusted."""
    from kgvet.cli.sitting import Sitting

    opened = _open(context, project)
    Sitting.checked(rule, budget, answers, reviewing).hold(opened, as_json)


@app.command()
def export(
    context: typer.Context,
    path: Annotated[Path | None, typer.Argument(help="Default: standard output.")] = None,
    project: ProjectPath = None,
    format: Annotated[
        str | None, typer.Option(help="tsv, csv or parquet. Default: by the file's extension.")
    ] = None,
) -> None:
    """Write the patch: the new facts that you confirmed, and the known ones that you denied."""
    from kgvet.formats.patches import patch_text

    opened = _open(context, project)
    if path is None or str(path) == "-":
        patch = opened.patch()
        text = patch_text(patch, format or "tsv")
        if sys.stdout.isatty():
            text = "\n".join("\t".join(map(printable, x.split("\t"))) for x in text.split("\n"))
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    else:
        patch = opened.export(path, format)
    added = (patch["action"] == "add").sum()
    remarks.print(
        f"The patch adds {counted(int(added), 'fact')} and removes {len(patch) - added:,}."
    )


def _path(context: typer.Context, project: Path | None, default: str = "kgvet-project") -> Path:
    return Path(project or context.obj or default)


def _open(context: typer.Context, project: Path | None) -> "Project":
    from kgvet.project import Project

    return Project.open(_path(context, project))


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
