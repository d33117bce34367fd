"""Naming a rule, and choosing one from a list."""

import polars as pl
from rich.text import Text

from kgvet.cli.console import out, printable
from kgvet.cli.listing import rule_table
from kgvet.cli.words import rule_words
from kgvet.errors import KgvetError
from kgvet.project import Project
from kgvet.project.listing import folded
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.words import counted

_PAGE = 8


def named_rule(project: Project, name: str) -> Rule:
    """A rule by its text, its id, or its number in the listing."""
    if not (name.isdecimal() and len(name) < 12):
        return project.rule(name)
    rules = project.listing()
    if not 1 <= int(name) <= len(rules):
        raise KgvetError(f"there is no rule {name}: the project has {counted(len(rules), 'rule')}.")
    return parse_rule(rules["rule"][int(name) - 1])


def _default_rule(project: Project) -> Rule:
    """The rule that was reviewed last, or else the best one that has something to add."""
    if last := project.last_reviewed():
        return last
    if (rules := _promising(project)).is_empty():
        raise KgvetError("the project has no rules. Run `kgvet mine`, or give a rule's text.")
    return parse_rule(rules["rule"][0])


def pick_rule(project: Project, *, ask: bool) -> Rule | None:
    """Page through the rules until the user chooses one. None if they quit."""
    default, names = _default_rule(project), project.names()
    if not ask:
        return default
    rules, start = _promising(project), 0
    if len(rules):
        out.print(rule_table(rules.head(_PAGE), project))
    while True:
        verb = "go on with" if default == project.last_reviewed() else "take"
        out.print(Text.assemble(f"\nPress Enter to {verb}: ", rule_words(default, names)))
        try:
            reply = out.input("Or type a rule's number or text, m for more, q to quit: ").strip()
        except EOFError:
            return None
        if reply.lower() == "q":
            return None
        if reply.lower() == "m":
            start = start + _PAGE if start + _PAGE < len(rules) else 0
            out.print(rule_table(rules.slice(start, _PAGE), project))
            continue
        try:
            return named_rule(project, reply) if reply else default
        except KgvetError as error:
            out.print(*map(printable, str(error).split("\n")), sep="\n", style="red")


def _promising(project: Project) -> pl.DataFrame:
    """The rules that are not off, and first those that would change the graph."""
    return folded(project.listing(constraints=False).filter(pl.col("status") != "off"))
