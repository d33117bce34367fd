"""The commands that mine, list, move and decide on rules."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kgvet.cli import summaries
from kgvet.cli.console import out, printable, remarks
from kgvet.cli.loading import load_project
from kgvet.cli.options import (
    AsJson,
    DescriptionsFile,
    Given,
    NamesFile,
    NewTerms,
    OptionalSources,
    Overwrite,
    ProjectPath,
    Replace,
    Top,
    TypeRelation,
    open_project,
    project_path,
    with_base,
    with_settings,
)
from kgvet.errors import require_choice
from kgvet.extras import require_extra
from kgvet.settings import (
    MODELS,
    ORDERS,
    PRESETS,
    FilterSettings,
    MiningSettings,
    ReadSettings,
)
from kgvet.words import counted

app = typer.Typer()
Rules = Annotated[
    list[str] | None,
    typer.Argument(metavar="RULE", help="A rule's text, its id, or its number in `kgvet rules`."),
]


@app.command()
@with_settings(mining=MiningSettings, reading=ReadSettings)
def mine(
    context: typer.Context,
    sources: OptionalSources = None,
    *,
    project: ProjectPath = None,
    names: NamesFile = None,
    descriptions: DescriptionsFile = None,
    type_relation: TypeRelation = None,
    replace: Replace = False,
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
    reading: Given,
) -> None:
    """Mine rules, in place of those mined before. With GRAPH, load that first.

    A new dump is mined as the last one was, unless you give settings. An embedding that the
    settings call for is trained, if the project lacks it.
    """
    from kgvet.cli.listing import print_rules

    chosen = MiningSettings.with_preset(preset, mining)  # No mistake should wait for the loading.
    for model in chosen.scorers:
        require_choice("model", model, MODELS)
    if needs_embedding := chosen.embedding_weight != 0 and bool(
        chosen.scorers or chosen.embedding_weight
    ):
        require_extra("embed", "mining with an embedding")
    if sources or names or descriptions or type_relation or replace or reading:
        given = names, descriptions, type_relation, replace, reading
        opened = load_project(project_path(context, project), sources or [], *given, remarks)
    else:
        opened = open_project(context, project)
    if needs_embedding:
        named: list[str | None] = [*chosen.scorers]
        for each in named or [None]:
            summaries.ensure_embedding(opened, each)
    mined = opened.mine(preset, cluster=cluster, **mining)
    if as_json:
        print(opened.rules()[:top].write_json())
    elif len(mined) or opened.status()["rules"]["constraints"]:
        sort = "score" if preset else "sure"
        print_rules(opened, top, as_json=False, sort=sort, fold=not preset, quick=True)


@app.command()
@with_settings(filters=FilterSettings)
def rules(
    context: typer.Context,
    *,
    project: ProjectPath = None,
    sort: Annotated[
        str | None,
        typer.Option(help=f"One of: {', '.join(ORDERS)}. Default: sure; constraints by at_stake."),
    ] = None,
    unfold: Annotated[bool, typer.Option("--all", help="Give near-duplicates a row each.")] = False,
    top: Top = None,
    as_json: AsJson = False,
    filters: Given,
) -> None:
    """List the rules, and first those that would change the graph most surely."""
    from kgvet.cli.listing import print_rules

    fold = not unfold and sort in (None, "sure")
    sort = sort or ("at_stake" if filters.get("constraints") else "sure")
    print_rules(
        open_project(context, project), top, as_json, sort.replace("-", "_"), fold, **filters
    )


@app.command()
def show(
    context: typer.Context,
    rule: Annotated[str, typer.Argument(help="A rule's text, its id, or its number.")],
    project: ProjectPath = None,
    top: Top = None,
    as_json: AsJson = False,
) -> None:
    """Show a rule's new facts, or its violations, with their reasons."""
    from kgvet.cli.listing import print_rule
    from kgvet.cli.picking import named_rule

    opened = open_project(context, project)
    print_rule(opened, named_rule(opened, rule), top, as_json)


@app.command()
def schema(context: typer.Context, project: ProjectPath = None) -> None:
    """Say what the graph's own RDFS, OWL and SHACL declare, and what of it is not understood."""
    found = open_project(context, project).schema()
    out.print(f"The graph declares {summaries.schema(found.rules)}", soft_wrap=True)
    summaries.print_skipped(found.skipped, "line")


@app.command()
def import_rules(
    context: typer.Context,
    path: Annotated[
        Path,
        typer.Argument(help="RDFS, OWL or SHACL; or from AMIE, AnyBURL, RuLES, RuDiK or kgvet."),
    ],
    project: ProjectPath = None,
    new_terms: NewTerms = False,
) -> None:
    """Add an ontology, shapes or another tool's rules, and count them on this graph."""
    found = open_project(context, project).import_rules(path, new_terms=new_terms)
    is_schema = len(found.rules) and (found.rules["origin"] == "schema").all()
    what = summaries.schema(found.rules) if is_schema else f"{counted(len(found.rules), 'rule')}."
    out.print(f"Imported {what}", soft_wrap=True)
    if idle := len(found.rules.filter(body_size=0, pca_body_size=0)):
        out.print(f"{idle:,} of them have no instance in this graph.")
    summaries.print_skipped(found.skipped, "line")


@app.command()
def export_rules(
    context: typer.Context,
    path: Path,
    project: ProjectPath = None,
    format: Annotated[
        str | None,
        typer.Option(help="txt, json, amie, anyburl, sparql or shacl. Default: by extension."),
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="In SPARQL and SHACL, what plain ids are put after.")
    ] = None,
    accepted: Annotated[bool, typer.Option("--accepted", help="Only the accepted rules.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write the rules that are not off; as SHACL, the accepted constraints."""
    export = open_project(context, project).export_rules
    write = partial(export, path, format, accepted=accepted, overwrite=overwrite)
    summaries.print_skipped(with_base(write, base), "rule")
    remarks.print(printable(f"Wrote {path}."))


@app.command()
@with_settings(filters=FilterSettings)
def accept(
    context: typer.Context,
    rules: Rules = None,
    *,
    project: ProjectPath = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask to confirm.")] = False,
    filters: Given,
) -> None:
    """Say that rules always hold. A rule's facts enter the patch, and a constraint is checked."""
    from kgvet.cli.deciding import decide

    decide(open_project(context, project), rules or [], filters, "accepted", ask=not yes)


@app.command()
@with_settings(filters=FilterSettings)
def drop(
    context: typer.Context, rules: Rules = None, *, project: ProjectPath = None, filters: Given
) -> None:
    """Switch rules off: they ask nothing and propose nothing, also after mining again."""
    from kgvet.cli.deciding import decide

    decide(open_project(context, project), rules or [], filters, "off")


@app.command()
@with_settings(filters=FilterSettings)
def reopen(
    context: typer.Context, rules: Rules = None, *, project: ProjectPath = None, filters: Given
) -> None:
    """Take back the decision to accept or to drop rules."""
    from kgvet.cli.deciding import decide

    decide(open_project(context, project), rules or [], filters, "open")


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
    """List the known facts that negative rules and constraints contradict."""
    from kgvet.cli.listing import print_suspects

    print_suspects(open_project(context, project), top, as_json)
