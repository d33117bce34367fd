"""Facts, rules and verdicts as they stand on the screen."""

import re
from collections.abc import Sequence

from rich.text import Text

from kgvet.cli.console import printable
from kgvet.graph.fact import Triple
from kgvet.graph.names import Names
from kgvet.graph.terms import LITERAL
from kgvet.rules.rule import Rule

MARKS = {True: ("yes   ", "green"), False: ("no    ", "red"), None: ("unsure", "yellow")}


def rule_words(rule: Rule, names: Names) -> Text:
    words = Text(printable(rule.in_words(names.name)))
    words.highlight_regex(r"–[^→]*→", "cyan")
    return words


def path_words(path: Sequence[Triple], names: Names) -> Text:
    return Text(", ").join(fact_words(fact, names) for fact in path)


def fact_words(
    fact: Sequence[str | None], names: Names, longest: int = 60, exact: bool = False
) -> Text:
    """An end that is None is an empty slot's. An `exact` literal has its quotes and its tag."""

    def words(end: str | None) -> Text:
        if end is None:
            return Text("nothing", "italic")
        text = short(names.name(end), longest)
        if exact and (literal := re.match(LITERAL, end)):
            tag = f"^^{names.name(literal[2])}" if literal[2] else end[len(literal[1]) + 2 :]
            return Text.assemble(f'"{text}"', (printable(tag), "dim"))
        return Text(text)

    return Text.assemble(words(fact[0]), arrow(str(fact[1]), names), words(fact[2]))


def arrow(relation: str, names: Names) -> Text:
    return Text(f" –{printable(names.name(relation))}→ ", "cyan")


def short(text: str, longest: int) -> str:
    return printable(text if len(text) <= longest else text[: longest - 1] + "…")
