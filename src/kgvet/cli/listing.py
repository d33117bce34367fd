"""Lists of rules, and of the facts that they would add or speak against."""

from typing import Any

import polars as pl
from rich.table import Table
from rich.text import Text

from kgvet.cli.console import out, printable, remarks
from kgvet.cli.words import MARKS, fact_words, path_words, rule_words
from kgvet.graph.fact import FACT
from kgvet.mining.table import AT_STAKE
from kgvet.project import Project
from kgvet.project.listing import folded
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.words import counted

LISTED = 15
_USUAL = {"status": "open", "origin": "mined"}


def print_rules(
    project: Project,
    top: int | None,
    as_json: bool,
    sort: str = "sure",
    fold: bool = True,
    quick: bool = False,
    **filters: Any,
) -> None:
    """`fold` gives one row to a group of near-duplicates. A `quick` list waits for no model."""
    rules = project.listing(sort, quick=quick, **filters)
    if as_json:
        print(project.with_reviews(rules[:top]).write_json())
        return
    if rules.is_empty():
        none = "No rule meets these filters." if filters else "The project has no rules."
        remarks.print(none + " `kgvet mine` finds them." * (not filters))
    else:
        rows = folded(rules) if fold else rules
        rows = rows.sort(fold & (pl.col("status") == "off"), maintain_order=True)
        shown, is_numbered = rows.head(top or LISTED), rules["number"].count() > 0
        shown = project.with_reviews(shown) if is_numbered else shown
        out.print(rule_table(shown, project, with_text=True))
        more = f" `kgvet show {'N' if is_numbered else 'ID'}` gives a rule's facts."
        more += " --top N shows more." * (len(shown) < len(rows))
        more += " `kgvet rules` ranks them with the model." * (not is_numbered)
        remarks.print(f"{len(shown):,} of {counted(len(rules), 'rule')}.{more}", style="dim")
        if not filters and len(guards := rules.filter("constraint", pl.col("status") != "off")):
            catching = len(guards.filter(AT_STAKE > 0))
            remarks.print(
                f"{len(guards):,} are constraints, and {catching:,} of those catch something: "
                "`kgvet rules --constraints`.",
                style="dim",
            )
    tried = project.rules(tried=True).join(project.rules(), "id", "anti")
    for id, text in tried["id", "rule"].iter_rows():
        remarks.print(printable(f"Reviewed, and proposing until you drop it: {id}  {text}"))


def print_rule(project: Project, rule: Rule, top: int | None, as_json: bool) -> None:
    """With its new facts or its violations, the surest first, and the reasons for each."""
    facts, names = project.at_stake(rule), project.names()
    if as_json:
        print(facts[:top].drop("grounds").write_json())
        return
    out.print(rule_words(rule, names), style="bold")
    out.print(printable(f"{rule.id}  {rule}"), style="dim", soft_wrap=True)
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", no_wrap=True)
    table.add_column(overflow="fold")
    for row in facts.head(top or LISTED).iter_rows(named=True):
        fact, chance = tuple(row[place] for place in FACT), row["probability"]
        mark = "" if chance is None else f"{chance:.0%}"
        table.add_row(
            mark if row["verdict"] is None else Text(*MARKS[row["verdict"]]),
            fact_words(fact, names, exact=rule.is_constraint),
        )
        if others := [each for g in row["grounds"] or () if (each := tuple(g.values())) != fact]:
            lead = "beside " if rule.is_constraint else "because "
            table.add_row("", Text(lead) + path_words(others, names), style="dim")
    out.print("", table)
    noun = "violation" if rule.forbids else "new fact"
    meaning = " The percentage is the chance that the fact is true." * bool(
        facts["probability"].count()
    )
    shown = min(len(facts), top or LISTED)
    remarks.print(f"{shown:,} of {counted(len(facts), noun)}.{meaning}", style="dim")
    listing = project.listing()
    group = listing.filter(pl.col("group").is_in(listing.filter(id=rule.id)["group"].implode()))
    if len(alike := group.filter(pl.col("id") != rule.id)):
        out.print("\nRules that are much the same", style="bold")
        out.print(rule_table(alike.head(LISTED), project))


def print_suspects(project: Project, top: int | None, as_json: bool) -> None:
    suspects, names = project.suspects(), project.names()
    if as_json:
        print(suspects[:top].write_json())
        return
    for (rule,), facts in suspects.head(top or LISTED).group_by("rule", maintain_order=True):
        out.print(rule_words(parse_rule(rule), names))
        for fact in facts.select(FACT).iter_rows():
            out.print(Text("  ") + fact_words(fact, names))
    advice = "" if len(suspects) else " `kgvet mine --negative` finds negative rules."
    remarks.print(f"{counted(len(suspects), 'suspect')}.{advice}", style="dim")


def rule_table(rules: pl.DataFrame, project: Project, with_text: bool = False) -> Table:
    """For rows of `Project.listing`."""
    shares = {"holds": "confidence", "embed.": "embedding_quality", "reviewed": "reviewed"}
    shares = {name: c for name, c in shares.items() if c in rules and rules[c].count()}
    table, names = Table(box=None, header_style="bold", pad_edge=False), project.names()
    if is_numbered := rules["number"].count() > 0:
        table.add_column("#", justify="right", style="bold")
    table.add_column("rule", overflow="fold")
    for heading in (*shares, "would"):
        table.add_column(heading, justify="right", no_wrap=True)
    others = project.listing("score", quick=not is_numbered)
    plain = others.select(improves="rule", before="number", was="confidence")
    for row in rules.join(plain, "improves", "left", maintain_order="left").iter_rows(named=True):
        words = rule_words(parse_rule(row["rule"]), names)
        if with_text:
            words.append(f"\n{'' if is_numbered else 'ID '}{row['id']}", "dim")
        marks = [row[column] for column, usual in _USUAL.items() if row[column] != usual]
        marks += [f"and {alike:,} like it"] if (alike := row.get("alike")) else []
        if marks:
            words.append(("  " if with_text else "\n") + ", ".join(marks), "yellow")
        if row["improves"]:
            words.append(f"\n{_improvement(row)}", "green")
        row["confidence"] = row["pca_confidence" if row["negative"] else "confidence"]
        is_idle = not (row["body_size"] or row["pca_body_size"])
        is_idle |= row["origin"] == "schema" and not row["constraint"]  # It holds by declaration.
        cells = ("" if is_idle else _percent(row[column]) for column in shares.values())
        table.add_row(*[str(row["number"])] * is_numbered, words, *cells, _effect(row))
    return table


def _percent(share: float | None) -> str:
    """It rounds to 100% only what is that."""
    return "" if share is None else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _effect(row: dict[str, Any]) -> Text:
    if not (count := row["at_stake"]):
        return Text("guard" if row["negative"] or row["constraint"] else "add 0", "dim")
    if row["negative"]:
        return Text(f"flag {count:,}", "red")
    return (
        Text(f"miss {count:,}", "yellow") if row["constraint"] else Text(f"add {count:,}", "green")
    )


def _improvement(row: dict[str, Any]) -> str:
    what = f"#{row['before']} ({row['was']:.0%})" if row["before"] else printable(row["improves"])
    return f"improves on {what} by dropping {row['exception_confidence']:.0%} of its new facts"
