"""The program, and the commands that prepare a review."""

import json
import os
from typing import Annotated

import typer

from kgvet.cli import applying, browser, checking, consulting, patching, summaries
from kgvet.cli import reviewing as review_commands
from kgvet.cli import rules as rule_commands
from kgvet.cli.console import out
from kgvet.cli.loading import load_project
from kgvet.cli.options import (
    AnswersFile,
    AsJson,
    Budget,
    DescriptionsFile,
    Given,
    InBrowser,
    MatrixFile,
    NamesFile,
    OptionalSources,
    Overwrite,
    ProjectPath,
    Replace,
    Sources,
    TermsFile,
    TypeRelation,
    listed,
    open_project,
    project_path,
    with_settings,
)
from kgvet.errors import KgvetError, require_choice
from kgvet.extras import require_extra
from kgvet.needs import FACTS_AN_ENTITY, forecast
from kgvet.settings import MODELS, EmbeddingSettings, ReadSettings, ReviewSettings
from kgvet.store.folder import Folder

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
    """Turn a few hundred yes/no answers into a certified patch for a knowledge graph.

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
    replace: Replace = False,
    embed: Annotated[
        bool | None,
        typer.Option(
            help="Train an embedding, to rank and review rules by. Default: as last time, or no."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(help=f"Review with this embedding, trained if need be: {', '.join(MODELS)}."),
    ] = None,
    rules: Annotated[
        list[str] | None,
        typer.Option("--rule", help="Review this rule, or these, in place of curating."),
    ] = None,
    exclude_relations: Annotated[
        str | None,
        typer.Option(
            help="The relations to leave out of all rules, with commas. It is remembered."
        ),
    ] = None,
    budget: Budget = None,
    precision: Annotated[
        float | None, typer.Option(help="Of the certified changes. Default: 0.9.")
    ] = None,
    answers: AnswersFile = None,
    in_browser: InBrowser = False,
    reading: Given,
    reviewing: Given,
) -> None:
    """Load, mine and curate. Run it again to go on, or on the graph's next dump."""
    from kgvet.cli.interviewer import Interviewer
    from kgvet.rules.parser import is_rule_text

    interviewer = Interviewer.checked(rules or [], budget, answers, reviewing)
    if model is not None:
        require_choice("model", model, MODELS)
        if embed is False:
            raise KgvetError("--model trains an embedding, and --no-embed says not to. Give one.")
    if embed or model or reviewing.get("method") == "colt-gp":
        require_extra("embed", "this run")
    opened = load_project(
        project_path(context, project),
        sources,
        names,
        descriptions,
        type_relation,
        replace,
        reading,
    )
    for rule in rules or []:
        if is_rule_text(rule):
            opened.rule(rule)  # A misspelt relation should not wait for the embedding.
    if model:
        summaries.ensure_embedding(opened, model, latest=True)
    lacks_vectors = (
        reviewing.get("method", "evidence") != "evidence" and not opened.status()["models"]
    )
    mining = {} if exclude_relations is None else {"exclude_relations": listed(exclude_relations)}
    if embed is None and (model or lacks_vectors):
        embed = True
    summaries.prepare(opened, embed, **mining)
    if in_browser:
        browser.serve_project(opened)
    else:
        interviewer.after_mining(opened, rules or [], {"precision": precision})


@app.command()
@with_settings(reading=ReadSettings)
def load(
    context: typer.Context,
    sources: OptionalSources = None,
    *,
    project: ProjectPath = None,
    names: NamesFile = None,
    descriptions: DescriptionsFile = None,
    type_relation: TypeRelation = None,
    replace: Replace = False,
    reading: Given,
) -> None:
    """Start a project, or load its graph's next dump. Rules, verdicts and settings are kept."""
    load_project(
        project_path(context, project),
        sources or [],
        names,
        descriptions,
        type_relation,
        replace,
        reading,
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
    overwrite: Overwrite = False,
) -> None:
    """Write the entities' vectors."""
    open_project(context, project).export_vectors(terms, matrix, model, overwrite=overwrite)


app.add_typer(rule_commands.app)
app.add_typer(checking.app)
app.add_typer(consulting.app)
app.add_typer(review_commands.app)
app.add_typer(patching.app)
app.add_typer(applying.app)
app.add_typer(browser.app)
