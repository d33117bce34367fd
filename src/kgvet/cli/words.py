"""Facts, rules and verdicts as they stand on the screen."""

from collections.abc import Sequence

from rich.text import Text

from kgvet.cli.console import printable
from kgvet.graph.fact import Triple
from kgvet.graph.names import Names
from kgvet.rules.rule import Rule

MARKS = {True: ("yes   ", "green"), False: ("no    ", "red"), None: ("unsure", "yellow")}


def rule_words(rule: Rule, names: Names) -> Text:
    words = Text(printable(rule.in_words(names.name)))
    words.highlight_regex(r"–[^→]*→", "cyan")
    return words


def path_words(path: Sequence[Triple], names: Names) -> Text:
    return Text(", ").join(fact_words(fact, names) for fact in path)


def fact_words(fact: Sequence[str | None], names: Names, longest: int = 60) -> Text:
    """An end that is None is that of an empty slot."""
    subject, object_ = (
        Text("nothing", "italic") if end is None else Text(short(names.name(end), longest))
        for end in fact[::2]
    )
    return Text.assemble(subject, arrow(str(fact[1]), names), object_)


def arrow(relation: str, names: Names) -> Text:
    return Text(f" –{printable(names.name(relation))}→ ", "cyan")


def short(text: str, longest: int) -> str:
    return printable(text if len(text) <= longest else text[: longest - 1] + "…")
