"""The commands that mine, list, move and decide on rules."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from kgvet.cli import summaries
from kgvet.cli.console import counted, out, printable, remarks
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
from kgvet.settings import PRESETS, MiningSettings

if TYPE_CHECKING:
    from kgvet.project import Project
    from kgvet.store.rules import Status

app = typer.Typer()
Rules = Annotated[
    list[str],
    typer.Argument(
        metavar="RULE...", help="A rule's text, its id, or its number in `kgvet rules`."
    ),
]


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
    """Mine the graph's rules, in place of the mined ones. A new dump is mined as the last was."""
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
    new_terms: NewTerms = False,
) -> None:
    """Add another tool's rules, and count them on this graph."""
    found = open_project(context, project).import_rules(path, new_terms=new_terms)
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
    overwrite: Overwrite = False,
) -> None:
    """Write the rules that are not off."""
    write = partial(open_project(context, project).export_rules, path, format, overwrite=overwrite)
    summaries.print_skipped(with_base(write, base), "rule")


@app.command()
def accept(context: typer.Context, rules: Rules, project: ProjectPath = None) -> None:
    """Accept rules, and keep them. A negative one then holds back the additions that it forbids."""
    _decide(open_project(context, project), rules, "accepted")


@app.command()
def drop(context: typer.Context, rules: Rules, project: ProjectPath = None) -> None:
    """Switch rules off: they ask nothing and propose nothing, also after mining again."""
    _decide(open_project(context, project), rules, "off")


@app.command()
def reopen(context: typer.Context, rules: Rules, project: ProjectPath = None) -> None:
    """Take back the decision to accept or to drop rules."""
    _decide(open_project(context, project), rules, "open")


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


def _decide(project: "Project", named: list[str], status: "Status") -> None:
    from kgvet.cli.listing import rule_words
    from kgvet.cli.picking import named_rule

    chosen = [named_rule(project, name) for name in named]
    for rule in chosen:
        project.decide(rule, status)
        words = rule_words(rule, project.names())
        out.print(
            Text.assemble((f"{status.capitalize()}  ", "bold"), words, (f"  {rule.id}", "dim"))
        )
    if status == "off" and (kept := project.patch()["rule"].is_in(list(map(str, chosen))).sum()):
        remarks.print(
            f"The patch keeps {counted(int(kept), 'change')} from them, since those rest on "
            "answers and not on the rule."
        )
    for notice in project.notices():
        remarks.print(printable(notice))
