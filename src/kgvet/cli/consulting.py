"""`kgvet consult`: a language model, or a table, gives its opinions before people are asked."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgvet.cli.console import interactive, out, printable, remarks
from kgvet.cli.options import Given, ProjectPath, open_project, with_settings
from kgvet.errors import KgvetError
from kgvet.settings import MOST_OPINIONS, ChatSettings, ConsultSettings
from kgvet.words import counted

if TYPE_CHECKING:
    from kgvet.judges.chat import ChatJudge
    from kgvet.project import Project

app = typer.Typer()


@app.command()
@with_settings(consulting=ConsultSettings, server=ChatSettings)
def consult(
    context: typer.Context,
    *,
    project: ProjectPath = None,
    url: Annotated[
        str | None,
        typer.Option(help="A server with OpenAI's chat interface. Facts are sent there."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model on that server.")] = None,
    answers: Annotated[
        Path | None, typer.Option(help="A table of facts and probabilities, in place of a server.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask in a terminal before sending.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would be sent, with an example.")
    ] = False,
    forget: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only delete this judge's opinions.")
    ] = None,
    consulting: Given,
    server: Given,
) -> None:
    """Ask a language model first. Its opinions are evidence, and never verdicts."""
    opened = open_project(context, project)
    if forget is not None:
        opened.forget_judge(forget)
        out.print(printable(f"The opinions of {forget} are deleted."))
        return
    judge: ChatJudge | Path
    if answers and not (url or model):
        from kgvet.formats.opening import plain_name

        judge, defaults = answers, {"name": Path(plain_name(answers)).stem, "budget": MOST_OPINIONS}
    elif url and model and not answers:
        from kgvet.judges.chat import ChatJudge

        judge, defaults = ChatJudge(url, model, **server), {"name": model}
    elif url and not answers:
        raise KgvetError("name the server's model with --model.")
    else:
        raise KgvetError("name a server with --url and --model, or a table with --answers.")
    settings = vars(ConsultSettings.of(defaults, consulting))
    if (dry_run or not isinstance(judge, Path)) and not _announce(opened, judge, settings, dry_run):
        return
    if url and not yes and interactive() and not typer.confirm("Send them?"):
        remarks.print("Nothing was sent.")
        return
    try:
        done = opened.consult(judge, **settings)
    except KeyboardInterrupt:
        remarks.print("The opinions so far are kept. Run the same command to go on.")
        raise
    silent = f", and none on {done.asked - done.opinions:,}" * (done.asked > done.opinions)
    out.print(
        printable(
            f"{settings['name']} gave an opinion on {counted(done.opinions, 'fact')}{silent}."
        )
    )
    if not done.asked and settings["budget"]:
        remarks.print("No fact is asked twice. To replace a judge's opinions, --forget it first.")
    if done.opinions:
        remarks.print(
            "They change nothing by themselves. `kgvet curate` and `kgvet audit` learn from your "
            "answers how far they hold."
        )


def _announce(project: Project, judge: ChatJudge | Path, settings: Given, dry_run: bool) -> bool:
    """Says what would go where, and whether there is anything to go on with."""
    from kgvet.judges.prompts import statements

    outlook, names = project.consultation(judge, **settings), project.names()
    facts = counted(outlook.facts, "fact")
    if not outlook.facts:
        out.print("No fact is left to ask about." if settings["budget"] else "The budget is 0.")
    elif isinstance(judge, Path):
        out.print(printable(f"{facts} would be looked up in {judge}."))
    else:
        tokens = float(f"{judge.tokens(outlook.facts, outlook.first, names):.2g}")
        out.print(
            printable(
                f"{facts}, with names, descriptions and sources, will go to {judge.model} at "
                f"{judge.url}. That is about {tokens:,.0f} tokens."
            ),
            soft_wrap=True,
        )
        if dry_run:
            out.print(
                printable(f"Such as: {statements(outlook.first[-1:], names)}"), soft_wrap=True
            )
    return bool(outlook.facts) and not dry_run
