"""A project's state in words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from kgvet.cli.console import printable, remarks
from kgvet.extras import has_extra
from kgvet.needs import cores, gigabytes, machine_memory
from kgvet.settings import BROUGHT, as_options
from kgvet.validation.reliability import FEWEST_COMPARED
from kgvet.words import Details, counted, graph_in_words

if TYPE_CHECKING:
    import polars as pl

    from kgvet.formats.rules_in import Skipped
    from kgvet.project import Project

_ABOUT_NEEDS = {
    "load": "from TSV; twice as long from RDF",
    "embed": "for each of some 10 passes",
    "mine": "at 3 atoms; up to 6 times as long on a dense graph",
    "review": "until the first question on one rule",
    "audit": "until the first question; twice as long with an embedding",
}


def embedding(details: Details) -> str:
    if details["model"] == BROUGHT:
        return f"your own vectors, of {details['dimensions']:,} dimensions"
    words = (
        f"{details['model']}: {counted(details['epochs'], 'epoch')} in {details['seconds']:.0f} s"
    )
    if details["held_out_mrr"]:
        words += f", held-out MRR {details['held_out_mrr']:.3f}"
    return words


def judge(name: str, own: Details) -> str:
    words = f"{printable(name)}: {counted(own['opinions'], 'opinion')}"
    if not (answered := own["answered"]):
        return f"{words}, on facts that nobody has answered yet"
    return (
        f"{words}; agreed with people on {own['agreed']:,} of {answered:,} "
        f"({own['agreed'] / answered:.0%}), where always saying yes would on {own['true']:,}"
    )


def reviewer(name: str, own: Details) -> str:
    words = f"{printable(name)}: agreed with the others on {own['agreed']:,} of {own['compared']:,}"
    if own["compared"] < FEWEST_COMPARED:
        return f"{words}, which is too few to learn from"
    return (
        f"{words}; says yes to about {own['false_yes']:.0%} of false facts, and no to "
        f"{own['false_no']:.0%} of true ones"
    )


def status_table(status: Details) -> Table:
    rows = {"project": status["path"], "graph": graph_in_words(status["graph"])}
    rows["names"] = "{names:,} names and {descriptions:,} descriptions".format(**status["names"])

    if not (trained := status["embedding"]):
        needed = "" if has_extra("embed") else ", with the extra kgvet[embed]"
        rows["embedding"] = f"none; `kgvet embed` trains one{needed}"
    elif trained["stale"]:
        rows["embedding"] = "of an earlier graph, so not used; `kgvet embed` trains it again"
    else:
        others = ", ".join(status["models"][:-1])
        rows["embedding"] = embedding(trained) + (f"; also kept: {others}" if others else "")

    if not (mined := status["rules"]):
        rows["rules"] = "none; `kgvet mine` finds them"
    elif mined["stale"]:
        rows["rules"] = f"{mined['count']:,}, which are counted on the new graph when next used"
    else:
        scorers = "" if mined.get("recounted") else ", ".join(mined["settings"].get("scorers", ()))
        rows["rules"] = f"{mined['count']:,}" + (f", ranked with {scorers}" if scorers else "")
        if constraints := mined.get("constraints"):
            rows["rules"] += f", and {counted(constraints, 'constraint')}"
        rows["rules"] += f". {mined['remark']}" if mined["remark"] else ""

    rows["verdicts"] = f"{sum(status['verdicts'].values()):,}: " + ", ".join(
        f"{count:,} {word}" for word, count in status["verdicts"].items()
    )
    if disputed := status["disputed"]:
        rows["verdicts"] += (
            f"; {counted(disputed, 'fact')} disputed: `kgvet verdicts --disagreements`"
        )
    if judges := status["judges"]:
        rows["judges"] = "\n".join(judge(name, own) for name, own in judges.items())
    if reviewers := status["reviewers"]:
        rows["agreement"] = "\n".join(reviewer(name, own) for name, own in reviewers.items())
    if status["added"]:
        rows["rules"] += f"; and {status['added']:,} added or refined"
    for decision in ("accepted", "off"):
        rows["rules"] += f"; {status[decision]:,} {decision}" * bool(status[decision])
    if options := as_options(status["remembered"]):
        rows["remembered"] = options
    if attempts := status["certificates"]:
        rows["certificates"] = f"{counted(attempts, 'attempt')}; `kgvet certify --list` shows them"
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for name, words in rows.items():
        table.add_row(name, "\n".join(map(printable, words.split("\n"))))
    return table


def needs_table(needs: Details) -> Table:
    machine = f"{counted(cores(), 'core')} and {gigabytes(machine_memory())}"
    table = Table(box=None, pad_edge=False, header_style="bold")
    table.add_column("job", style="bold")
    table.add_column("memory", justify="right")
    table.add_column("time", justify="right")
    table.add_column(f"estimated, for this machine's {machine}", header_style="dim not bold")
    for job, need in needs.items():
        remark = _ABOUT_NEEDS.get(job, "") if need["fits"] else Text("does not fit", "red")
        table.add_row(job, gigabytes(need["memory"]), duration(need["seconds"]), remark)
    return table


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def print_skipped(skipped: Sequence[Skipped], unit: str) -> None:
    for place, text, reason in skipped:
        if place:
            remarks.print(printable(f"  {unit} {place}: {reason} {text[:300]}"))
        else:
            remarks.print(printable(f"  {text[:300]}: {reason}"))


def schema(rules: pl.DataFrame) -> str:
    """What an ontology or shapes amount to, and what to do next."""
    guards, others = (rules.filter(constraint=each) for each in (True, False))
    words = f"{counted(len(guards), 'constraint')} and {counted(len(others), 'rule')}."
    if len(guards):
        words += " `kgvet check` lists the violations."
    if len(others.filter(status="open")):
        words += " The rules add facts once accepted: `kgvet accept --origin schema`."
    return words


def ensure_embedding(project: Project, model: str | None, latest: bool = False) -> None:
    """Train an embedding if the graph lacks it, and say what came of that."""
    if project.ensure_embedding(model, latest=latest):
        remarks.print(f"Trained {embedding(project.status()['embedding'])}.")


def prepare(project: Project, embed: bool | None, **mining: object) -> None:
    """Embed and mine, unless the project has done so for its graph, and say what came of it."""
    status = project.status()
    wanted = status["remembered"].get("embed", status["embedding"]) if embed is None else embed
    wanted = wanted and has_extra("embed")
    if wanted and not status["models"] and (each := status["needs"]["embed"]["seconds"]) > 60:
        remarks.print(f"Embedding takes about {duration(each)} a pass. --no-embed skips it.")
    steps, status = project.prepare(embed, **mining), project.status()
    if "embed" in steps:
        remarks.print(f"Trained {embedding(status['embedding'])}.")
    if "mine" in steps:
        rules, constraints = status["rules"]["count"], status["rules"]["constraints"]
        remarks.print(f"Mined {counted(rules, 'rule')} and {counted(constraints, 'constraint')}.")
