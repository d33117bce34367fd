"""Lists of rules, and of the facts that they speak against."""

from typing import Any

import polars as pl
from rich.table import Table
from rich.text import Text

from kgvet.cli.console import counted, out, printable, remarks
from kgvet.graph.fact import FACT
from kgvet.graph.names import Names
from kgvet.mining.table import KNOWN
from kgvet.project import Project
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule

LISTED = 15
_USUAL = {"status": "open", "origin": "mined"}


def print_rules(project: Project, top: int | None, as_json: bool) -> None:
    rules = project.rules()
    if as_json:
        print(rules.head(top or len(rules)).write_json())
    elif rules.is_empty():
        remarks.print("The project has no rules. `kgvet mine` finds them.")
    else:
        shown = numbered(rules).head(top or LISTED)
        out.print(rule_table(shown, project, with_text=True))
        more = " --top N shows more." if len(shown) < len(rules) else ""
        remarks.print(f"{len(shown):,} of {counted(len(rules), 'rule')}.{more}", style="dim")
    tried = project.rules(tried=True).join(rules, "id", "anti")
    for id, text in () if as_json else tried["id", "rule"].iter_rows():
        remarks.print(printable(f"Reviewed, and proposing until you drop it: {id}  {text}"))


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


def numbered(rules: pl.DataFrame) -> pl.DataFrame:
    """With how many of each rule's instances are known, and how many are new."""
    return rules.with_row_index("number", 1).with_columns(KNOWN, new=pl.col("body_size") - KNOWN)


def rule_table(rules: pl.DataFrame, project: Project, with_text: bool = False) -> Table:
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
        if marks := [row[c] for c, usual in _USUAL.items() if row[c] != usual]:
            words.append(f"\n{', '.join(marks)}", "yellow")
        if row["improves"]:
            words.append(f"\n{_improvement(row)}", "green")
        cells = ("" if row[column] is None else f"{row[column]:.0%}" for column in shares.values())
        table.add_row(str(row["number"]), words, *cells, f"{row['known']:,}", f"{row['new']:,}")
    return table


def _improvement(row: dict[str, Any]) -> str:
    number, confidence = row["plain_number"], row["plain_confidence"]
    what = f"#{number} ({confidence:.0%})" if number else printable(row["improves"])
    return f"improves on {what} by dropping {row['exception_confidence']:.0%} of its new facts"
