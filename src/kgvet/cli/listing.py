"""Lists of rules, and choosing one."""

from typing import Any

import polars as pl
from rich.table import Table
from rich.text import Text

from kgvet.cli.console import counted, out, printable, remarks
from kgvet.errors import KgvetError
from kgvet.graph.fact import FACT
from kgvet.graph.names import Names
from kgvet.mining.table import AT_STAKE, KNOWN
from kgvet.project import Project
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule

LISTED, _PAGE = 15, 8


def print_rules(project: Project, top: int | None, as_json: bool) -> None:
    rules = project.rules()
    if as_json:
        print(rules.head(top or len(rules)).write_json())
    elif rules.is_empty():
        remarks.print("The project has no rules. `kgvet mine` finds them.")
    else:
        shown = _numbered(rules).head(top or LISTED)
        out.print(_table(shown, project, with_text=True))
        more = " --top N shows more." if len(shown) < len(rules) else ""
        remarks.print(f"{len(shown):,} of {counted(len(rules), 'rule')}.{more}", style="dim")


def print_suspects(project: Project, top: int | None, as_json: bool) -> None:
    suspects, names = project.suspects(), project.names()
    if as_json:
        print(suspects[:top].write_json())
        return
    for (rule,), facts in suspects.head(top or LISTED).group_by("rule", maintain_order=True):
        out.print(rule_words(parse_rule(rule), names))
        for subject, relation, object_ in facts.select(FACT).iter_rows():
            out.print(
                printable(f"  {names.name(subject)} –{names.name(relation)}→ {names.name(object_)}")
            )
    advice = "" if len(suspects) else " `kgvet mine --negative` finds negative rules."
    remarks.print(f"{counted(len(suspects), 'suspect')}.{advice}", style="dim")


def rule_words(rule: Rule, names: Names) -> Text:
    words = Text(printable(rule.in_words(names.name)))
    words.highlight_regex(r"–[^→]*→", "cyan")
    return words


def named_rule(project: Project, name: str) -> Rule:
    """A rule by its text, its id, or its number in the listing."""
    if not (name.isdecimal() and len(name) < 12):
        return project.rule(name)
    rules = project.rules()
    if not 1 <= int(name) <= len(rules):
        raise KgvetError(f"there is no rule {name}: the project has {counted(len(rules), 'rule')}.")
    return parse_rule(rules["rule"][int(name) - 1])


def _default_rule(project: Project) -> Rule:
    """The rule that was reviewed last, or else the best one that has something to add."""
    if last := project.last_reviewed():
        return last
    if (rules := _numbered(project.rules())).is_empty():
        raise KgvetError("the project has no rules. Run `kgvet mine`, or give a rule's text.")
    return parse_rule(_promising_first(rules)["rule"][0])


def pick_rule(project: Project, *, ask: bool) -> Rule | None:
    """Page through the rules until the user chooses one. None if they quit."""
    default, names = _default_rule(project), project.names()
    if not ask:
        return default
    rules, start = _promising_first(_numbered(project.rules())), 0
    if len(rules):
        out.print(_table(rules.head(_PAGE), project))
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
            out.print(_table(rules.slice(start, _PAGE), project))
            continue
        try:
            return named_rule(project, reply) if reply else default
        except KgvetError as error:
            out.print(*map(printable, str(error).split("\n")), sep="\n", style="red")


def _numbered(rules: pl.DataFrame) -> pl.DataFrame:
    """With how many of each rule's instances are known, and how many are new."""
    return rules.with_row_index("number", 1).with_columns(KNOWN, new=pl.col("body_size") - KNOWN)


def _promising_first(rules: pl.DataFrame) -> pl.DataFrame:
    """First the rules that would change the graph."""
    return rules.sort(AT_STAKE == 0, maintain_order=True)


def _table(rules: pl.DataFrame, project: Project, with_text: bool = False) -> Table:
    shares = {"conf.": "confidence", "PCA": "pca_confidence"}
    if rules["embedding_quality"].count():
        shares |= {"embed.": "embedding_quality", "score": "score"}
    table, names = Table(box=None, header_style="bold", pad_edge=False), project.names()
    table.add_column("#", justify="right", style="bold")
    table.add_column("rule", overflow="fold")
    for heading in (*shares, "known", "new"):
        table.add_column(heading, justify="right", no_wrap=True)
    everything = project.rules().with_row_index("number", 1)
    plain = everything.select(improves="rule", plain_number="number", plain_confidence="confidence")
    for row in rules.join(plain, "improves", "left", maintain_order="left").iter_rows(named=True):
        words = rule_words(parse_rule(row["rule"]), names)
        if with_text:
            words.append(f"\n{row['id']}  {printable(row['rule'])}", "dim")
        if row["improves"]:
            words.append(f"\n{_improvement(row)}", "green")
        cells = ("" if row[column] is None else f"{row[column]:.0%}" for column in shares.values())
        table.add_row(str(row["number"]), words, *cells, f"{row['known']:,}", f"{row['new']:,}")
    return table


def _improvement(row: dict[str, Any]) -> str:
    number, confidence = row["plain_number"], row["plain_confidence"]
    what = f"#{number} ({confidence:.0%})" if number else printable(row["improves"])
    return f"improves on {what} by dropping {row['exception_confidence']:.0%} of its new facts"
