"""The commands that ask questions, and those that ask the model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgvet.cli.options import (
    RULE_HELP,
    AnswersFile,
    AsJson,
    Budget,
    Given,
    ProjectPath,
    Reviewer,
    ReviewerError,
    open_project,
    with_settings,
)
from kgvet.settings import CertifySettings, CurateSettings, ReviewSettings

if TYPE_CHECKING:
    from kgvet.project import Project
    from kgvet.rules.rule import Rule

app = typer.Typer()
Repeats = Annotated[
    float, typer.Option(help="The share of questions that another reviewer has answered.")
]
OnlyRules = Annotated[
    list[str] | None,
    typer.Option("--rule", help="Only the changes that this rule calls for; or several."),
]


@app.command()
@with_settings(curating=CurateSettings)
def curate(
    context: typer.Context,
    *,
    project: ProjectPath = None,
    rules: OnlyRules = None,
    answers: AnswersFile = None,
    reviewer: Reviewer = None,
    reviewer_error: ReviewerError = 0,
    repeats: Repeats = 0,
    as_json: AsJson = False,
    curating: Given,
) -> None:
    """Spend a budget of answers for the most right changes, with their precision certified."""
    from kgvet.cli.interviewer import Interviewer

    opened = open_project(context, project)
    asking = {"reviewer": reviewer, "reviewer_error": reviewer_error, "repeats": repeats}
    interviewer = Interviewer.checked(rules or [], None, answers, asking)
    interviewer.curate(opened, curating | {"rules": _named(opened, rules)}, as_json)


@app.command()
@with_settings(reviewing=ReviewSettings)
def review(
    context: typer.Context,
    rules: Annotated[list[str] | None, typer.Argument(metavar="RULE", help=RULE_HELP)] = None,
    *,
    project: ProjectPath = None,
    pick: Annotated[bool, typer.Option("--pick", help="Choose one rule from a list.")] = False,
    budget: Budget = None,
    answers: AnswersFile = None,
    as_json: AsJson = False,
    reviewing: Given,
) -> None:
    """Answer questions on the rules' facts, and see how far each rule can be trusted."""
    from kgvet.cli.interviewer import Interviewer

    opened = open_project(context, project)
    interviewer = Interviewer.checked(rules or [], budget, answers, reviewing)
    interviewer.review(opened, rules or [], pick=pick, as_json=as_json)


@app.command()
def audit(
    context: typer.Context,
    relation: Annotated[str | None, typer.Argument(help="Default: the whole graph.")] = None,
    project: ProjectPath = None,
    budget: Budget = None,
    answers: AnswersFile = None,
    seed: Annotated[int, typer.Option(help="Seed of the random questions.")] = 0,
    reviewer: Reviewer = None,
    reviewer_error: ReviewerError = 0,
    repeats: Repeats = 0,
    as_json: AsJson = False,
) -> None:
    """Find the graph's errors, and estimate how accurate it is."""
    from kgvet.cli.interviewer import Interviewer

    opened = open_project(context, project)
    settings = {"seed": seed, "reviewer": reviewer, "reviewer_error": reviewer_error}
    Interviewer.checked([], budget, answers, settings | {"repeats": repeats}).audit(
        opened, relation, as_json
    )


@app.command()
def resolve(
    context: typer.Context,
    project: ProjectPath = None,
    budget: Budget = None,
    answers: AnswersFile = None,
    reviewer: Reviewer = None,
    reviewer_error: ReviewerError = 0,
) -> None:
    """Answer questions on the changes that are in conflict, or are held back from the patch."""
    from kgvet.cli.interviewer import Interviewer

    opened = open_project(context, project)
    settings = {"reviewer": reviewer, "reviewer_error": reviewer_error}
    Interviewer.checked([], budget, answers, settings).resolve(opened)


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
    reviewer_error: ReviewerError = 0,
    heads: Annotated[str | None, typer.Option(help="Only these relations, with commas.")] = None,
    rules: OnlyRules = None,
    listed: Annotated[bool, typer.Option("--list", help="Only list the attempts so far.")] = False,
    top_up: Annotated[
        bool, typer.Option("--top-up", help="Go on with the certificates whose sets have shrunk.")
    ] = False,
    discard: Annotated[
        str | None, typer.Option(metavar="ID", help="Give up an attempt. Its answers stay.")
    ] = None,
    as_json: AsJson = False,
    certifying: Given,
) -> None:
    """Freeze a set of changes, and answer a sample of it until its precision is certified."""
    from kgvet.cli.findings import print_attempts
    from kgvet.cli.interviewer import Interviewer

    opened = open_project(context, project)
    if discard:
        opened.discard(discard)
    if listed or discard:
        print_attempts(opened, as_json)
        return
    asking = {"reviewer": reviewer, "reviewer_error": reviewer_error}
    interviewer = Interviewer.checked([], None, answers, asking)
    if top_up:
        interviewer.top_up(opened, as_json)
    else:
        limits = {"heads": heads and heads.split(","), "rules": _named(opened, rules)}
        interviewer.certify(opened, facts, certifying | limits, as_json)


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


def _named(project: Project, rules: list[str] | None) -> list[Rule] | None:
    from kgvet.cli.picking import named_rule

    return [named_rule(project, name) for name in rules] if rules else None
