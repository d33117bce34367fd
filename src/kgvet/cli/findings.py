"""What reviews, refinements and certificates found, on the screen or as JSON."""

import json

import polars as pl
from rich.table import Table
from rich.text import Text

from kgvet.cli import screen
from kgvet.cli.console import out, printable, remarks
from kgvet.cli.listing import LISTED
from kgvet.cli.words import MARKS, fact_words, path_words, rule_words
from kgvet.graph.fact import FACT
from kgvet.graph.names import Names
from kgvet.project import Project
from kgvet.repair.conflicts import OTHER
from kgvet.repair.explanation import Explanation, Reason
from kgvet.repair.refinement import Refinement
from kgvet.rules.parser import parse_rule
from kgvet.words import counted

_STYLES = {"good": "green", "bad": "red", "open": "dim"}
_EXAMPLES = 5


def print_estimates(estimates: pl.DataFrame, names: Names) -> None:
    """The rules that would add most, with one row for a group of near-duplicates."""
    shown = estimates.drop_nulls("confidence").unique("rule", maintain_order=True)
    shown = shown.with_columns(alike=pl.len().over("group") - 1).filter(rule=pl.col("group"))
    shown = shown.sort(pl.col("new") == 0, -pl.col("low"), maintain_order=True)
    table = _table("rule", "true conf.", "95% interval", "new", "answers", "")
    for row in shown.head(LISTED).iter_rows(named=True):
        rule = parse_rule(row["rule"])
        alike = f" (and {row['alike']:,} like it)" if row["alike"] else ""
        table.add_row(
            Text.assemble(rule_words(rule, names), (f"{alike}  {rule.id}", "dim")),
            f"{row['confidence']:.0%}",
            f"{row['low']:.0%} to {row['high']:.0%}",
            f"{row['new']:,}",
            f"{row['answered']:,}",
            Text(row["standing"], _STYLES[row["standing"]]),
        )
    out.print(table)
    if len(shown) > LISTED:
        remarks.print(f"The surest {LISTED} rules. --json gives all.", style="dim")


def print_refinement(
    project: Project, found: Refinement | None, stored: bool, as_json: bool
) -> None:
    if as_json:
        print(json.dumps(found and found.as_dict()))
    elif found is None:
        out.print(
            "No exception or condition clearly improves this rule. More answers may show one: "
            "`kgvet review RULE`.",
            soft_wrap=True,
        )
    else:
        names = project.names()
        for label, rule, estimate in (
            ("Rule", found.improves, found.before),
            ("Refined", found.rule, found.after),
        ):
            out.print(Text.assemble((f"{label:9}", "bold"), rule_words(rule, names)))
            out.print(f"{'':9}{screen.estimate_words(estimate)}")
        for verb, facts in (("Keeps", found.kept), ("Drops", found.dropped)):
            new = facts.filter(~pl.col("known"))
            out.print(
                f"\n{verb} {counted(len(facts), 'instance')}, {len(new):,} of them new",
                style="bold",
            )
            for *fact, probability in new.select(*FACT, "probability").head(_EXAMPLES).iter_rows():
                out.print(Text(f"{probability:6.0%}  ", "dim") + fact_words(tuple(fact), names))
        if stored:
            out.print(f"\nStored as {found.rule.id}: {printable(str(found.rule))}", soft_wrap=True)


def print_explanation(project: Project, found: Explanation, as_json: bool) -> None:
    if as_json:
        print(json.dumps(found.as_dict()))
        return
    names = project.names()
    out.print(fact_words(found.fact, names, longest=300), style="bold")
    out.print(found.in_words(), soft_wrap=True)
    for answer in found.verdicts:
        who = printable(f" {answer.reviewer}, {answer.time[:10]}")
        out.print(Text.assemble("  ", MARKS[answer.verdict], who))
    for judge, probability in found.opinions.items():
        out.print(printable(f"  The judge {judge} gives it {probability:.0%}."))
    if found.reason and found.reason not in (found.rules_for + found.rules_against)[:LISTED]:
        out.print(f"\nThe model's best rule {'against' if found.known else 'for'} it", style="bold")
        out.print(_reasons((found.reason,), names))
    for heading, reasons in (("for", found.rules_for), ("against", found.rules_against)):
        if reasons:
            out.print(f"\n{counted(len(reasons), 'rule')} {heading} it", style="bold")
            out.print(_reasons(reasons[:LISTED], names))


def print_attempts(project: Project, as_json: bool) -> None:
    attempts = project.certificates()
    if as_json:
        print(attempts.write_json())
    elif attempts.is_empty():
        remarks.print("There is no attempt at a certificate yet. `kgvet certify` proposes one.")
    else:
        table = _table("id", "status", "to", "facts", "left", "precision", "confirmed", "")
        for row in attempts.iter_rows(named=True):
            use = "needs --top-up" if row["lapsed"] else "in the patch" * row["in_patch"]
            counts = (
                f"{row['facts']:,}",
                f"{row['left']:,}",
                f"{row['precision']:g}",
                f"{row['confirmed']} of {row['asked']}",
            )
            status = "lapsed" if row["lapsed"] else row["status"]
            table.add_row(row["id"], status, row["action"], *counts, use)
        out.print(table)


def print_held_back(project: Project, top: int | None, as_json: bool) -> None:
    """With the additions that are in the patch, but beside another value."""
    held, names = project.held_back(), project.names()
    if as_json:
        print(held[:top].write_json())
        return
    doubts = project.conflicts().filter(~pl.col("blocking")).unique(FACT, maintain_order=True)
    doubts = doubts.with_columns(
        action=pl.lit("add"), reason=pl.lit("possible conflict, in the patch")
    )
    listed = pl.concat([held, doubts.select(held.columns)])
    for (reason,), rows in listed.group_by("reason", maintain_order=True):
        out.print(f"{str(reason).capitalize()}: {len(rows):,}", style="bold")
        for *terms, action in rows.select(*FACT, *OTHER, "action").head(top or LISTED).iter_rows():
            fact, other = tuple(terms[:3]), tuple(terms[3:])
            out.print(Text(f"  {action:8}") + fact_words(fact, names))
            if other[0] is not None and other != fact:
                out.print(Text(f"  {'against':8}") + fact_words(other, names), style="dim")
    advice = "`kgvet resolve` asks about them." if len(listed) else "Nothing is held back."
    remarks.print(advice, style="dim")


def print_verdicts(project: Project, top: int | None, as_json: bool) -> None:
    verdicts = project.verdicts().sort("time", maintain_order=True).reverse()
    names = project.names()
    if as_json:
        print(verdicts[:top].write_json())
        return
    for *fact, verdict, reviewer, time in verdicts.head(top or LISTED).iter_rows():
        words = fact_words(tuple(fact), names)
        who = printable(f"  {reviewer}, {time:%Y-%m-%d}")
        out.print(Text.assemble(MARKS[verdict], " ", words, (who, "dim")))
    remarks.print(f"{counted(len(verdicts), 'verdict')}.", style="dim")


def print_disagreements(project: Project, top: int | None, as_json: bool) -> None:
    disputed, names = project.disagreements(), project.names()
    if as_json:
        print(disputed[:top].write_json())
        return
    for *fact, yes, no, verdict in disputed.head(top or LISTED).iter_rows():
        out.print(Text.assemble(MARKS[verdict], " ", fact_words(tuple(fact), names)))
        out.print(printable(f"       yes: {', '.join(yes)}; no: {', '.join(no)}"), style="dim")
    remarks.print(
        f"{counted(len(disputed), 'disagreement')}. The majority counts in estimates, and a tie is "
        "unsure. A disputed fact stays out of the patch.",
        style="dim",
    )


def _reasons(reasons: tuple[Reason, ...], names: Names) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", min_width=6, no_wrap=True)
    table.add_column(overflow="fold")
    for reason in reasons:
        table.add_row(f"{reason.score:.0%}", rule_words(reason.rule, names))
        for path in reason.paths:
            table.add_row("", Text("because ") + path_words(path, names), style="dim")
    return table


def _table(first: str, *others: str) -> Table:
    table = Table(box=None, header_style="bold", pad_edge=False)
    table.add_column(first, overflow="fold")
    for heading in others:
        table.add_column(heading, justify="right", no_wrap=True)
    return table
