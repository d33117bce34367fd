"""Accepting, dropping and reopening rules, after a look at what that does."""

import polars as pl
import typer
from rich.text import Text

from kgvet.cli.console import heed_ctrl_c, interactive, out, printable, remarks
from kgvet.cli.listing import LISTED
from kgvet.cli.options import Given
from kgvet.cli.picking import named_rule
from kgvet.cli.words import MARKS, fact_words, rule_words
from kgvet.errors import KgvetError
from kgvet.graph.fact import FACT
from kgvet.project import Project
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.settings import Status
from kgvet.words import counted

_EXAMPLES = 3


def decide(
    project: Project, named: list[str], filters: Given, status: Status, *, ask: bool = False
) -> None:
    """On the named rules, or on all that the filters leave. To `ask` takes a terminal."""
    if bool(named) == bool(filters):
        raise KgvetError("name some rules, or choose them with a filter such as --origin schema.")
    chosen = [named_rule(project, name) for name in named]
    if not (chosen := chosen or [*map(parse_rule, project.listing(**filters)["rule"])]):
        raise KgvetError("no rule meets these filters. `kgvet rules` takes the same ones.")
    if filters and status == "accepted":
        checked = set(project.constraints())
        chosen = [rule for rule in chosen if rule not in checked] or chosen
    if status == "accepted" and _is_weighty(project, chosen) and ask and interactive():
        heed_ctrl_c()
        typer.confirm(f"Accept {'it' if len(chosen) == 1 else f'all {len(chosen):,}'}?", abort=True)

    for rule in project.decide_all(chosen, status)[:LISTED]:
        words = rule_words(rule, project.names())
        out.print(
            Text.assemble((f"{status.capitalize()}  ", "bold"), words, (f"  {rule.id}", "dim"))
        )
    if len(chosen) > LISTED:
        out.print(f"and {len(chosen) - LISTED:,} more")
    if status == "off" and (kept := project.patch()["rule"].is_in(list(map(str, chosen))).sum()):
        remarks.print(
            f"The patch keeps {counted(int(kept), 'change')} from them, since those rest on "
            "answers and not on the rule."
        )
    for notice in project.notices():
        remarks.print(printable(notice))


def _is_weighty(project: Project, rules: list[Rule]) -> bool:
    """Says what accepting the rules would do; and whether it adds facts or goes against answers."""
    entailed, kept_out, violations, against = project.preview(*rules)
    they = "It" if len(rules) == 1 else "They"
    s = "s" * (len(rules) == 1)
    if not all(rule.forbids for rule in rules):
        if len(rules) == 1 and (counts := project.count(rules[0]))[0]:
            out.print(f"The graph has {counts[1]:,} of its {counted(counts[0], 'instance')}.")
        out.print(
            f"{they} add{s} {counted(len(entailed), 'fact')} to the patch, with no questions."
        )
        _print_some(entailed, project)
        if len(kept_out):
            out.print(
                f"A verdict, a constraint or an earlier dump keeps out {len(kept_out):,} more."
            )
            _print_some(kept_out, project)
    if any(rule.forbids for rule in rules):
        out.print(f"`kgvet check` will report {counted(len(violations), 'violation')}.")
        _print_some(violations, project)
    if len(against):
        verb = "speaks" if len(against) == 1 else "speak"
        out.print(
            f"{counted(len(against), 'verdict')} {verb} against, and will stand:", style="yellow"
        )
        _print_some(against, project)
    return len(entailed) > 0 or len(against) > 0


def _print_some(facts: pl.DataFrame, project: Project) -> None:
    for row in facts.gather_every(max(len(facts) // _EXAMPLES, 1))[:_EXAMPLES].iter_rows(
        named=True
    ):
        mark = Text.assemble(MARKS[row["verdict"]], " ") if "verdict" in row else ""
        fact = tuple(row[place] for place in FACT)
        out.print(Text.assemble("  ", mark, fact_words(fact, project.names())))
