"""`kgvet apply`: the patch goes into the store that the graph came from."""

from typing import TYPE_CHECKING, Annotated

import typer

from kgvet.cli.console import interactive, out, printable, remarks
from kgvet.cli.options import Given, ProjectPath, open_project, with_base
from kgvet.errors import KgvetError
from kgvet.words import counted

if TYPE_CHECKING:
    from kgvet.graph.names import Names
    from kgvet.project.applying import Update

app = typer.Typer()
_RELATIONS_SHOWN = 12


@app.command()
def apply(
    context: typer.Context,
    url: Annotated[
        str, typer.Argument(metavar="URL", help="Where the store takes SPARQL updates.")
    ],
    project: ProjectPath = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before sending.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would change.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last application.")] = False,
    query_url: Annotated[
        str | None,
        typer.Option(help="Where it takes queries. Default: URL, with /query for /update."),
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="As for export.")] = None,
    base: Annotated[str | None, typer.Option(help="As for export.")] = None,
    into: Annotated[str | None, typer.Option(help="As for export.")] = None,
) -> None:
    """Show what the patch will change in a SPARQL store, send it, and keep the reverse."""
    opened = open_project(context, project)
    settings: Given = {"threshold": threshold, "into": into}
    update = with_base(
        lambda base: opened.update(url, undo=undo, query_url=query_url, base=base, **settings), base
    )
    _show(update, opened.names())
    if dry_run:
        return
    if len(update.changes) and not yes:
        if not interactive():
            raise KgvetError("nothing was sent. Give --yes to send this without being asked.")
        if not typer.confirm("Send it?"):
            remarks.print("Nothing was sent.")
            return
    reverse = update.send()
    if len(update.changes):
        out.print(f"Made and checked {counted(len(update.changes), 'change')}.")
    if reverse:
        out.print(printable(f"--undo takes this back, and so does {reverse}."), soft_wrap=True)


def _show(update: Update, names: Names) -> None:
    import polars as pl
    from rich.table import Table

    from kgvet.cli.words import fact_words, short
    from kgvet.graph.fact import FACT

    changes, there = (
        update.changes,
        f" {counted(update.in_place, 'change is', 'changes are')} there already.",
    )
    added, there = len(changes.filter(action="add")), there * bool(update.in_place)
    what = f"will gain {counted(added, 'fact')} and lose {len(changes) - added:,}"
    out.print(
        printable(f"{update.endpoint} {what if len(changes) else 'needs no change'}.{there}"),
        soft_wrap=True,
    )
    if len(aside := update.set_aside):
        remarks.print(printable(f"Set aside: {len(aside):,}. The first: {aside['reason'][0]}"))
    if changes.is_empty():
        return
    table = Table("", "facts", "relation", "such as", box=None, pad_edge=False, header_style="dim")
    table.columns[1].justify = "right"
    counts = changes.group_by("action", "relation").agg(pl.len(), pl.first("subject", "object"))
    counts = counts.sort("action", "len", "relation", descending=[True, True, False])
    for action, count, *fact in counts.select("action", "len", *FACT).head(_RELATIONS_SHOWN).rows():
        name = short(names.name(fact[1]), 30)
        table.add_row(action, f"{count:,}", name, fact_words((fact[0], fact[1], fact[2]), names))
    out.print(table)
    if len(counts) > _RELATIONS_SHOWN:
        out.print(
            f"And {len(counts) - _RELATIONS_SHOWN:,} more. `kgvet export` lists every change.",
            style="dim",
        )
    graphs = changes["graph"].value_counts(sort=True).head(3).rows()
    out.print(
        printable("Graphs: " + ", ".join(f"{g} ({n:,})" for g, n in graphs) + "."), soft_wrap=True
    )
