"""The result of a check, as text or as JUnit's XML."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

import polars as pl
from rich.text import Text

from kgvet.cli.console import out, printable
from kgvet.cli.words import fact_words, rule_words
from kgvet.formats.rules_in import Skipped
from kgvet.graph.fact import FACT
from kgvet.project import Project
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.words import counted

_SHOWN, _IN_A_REPORT = 5, 100


def print_violations(
    project: Project, found: pl.DataFrame, top: int | None, older: int, dated: bool
) -> None:
    """`older` violations were left out. If they are `dated`, the new ones are marked."""
    names, by_rule = project.names(), _by_rule(found)
    constraints = {*by_rule, *project.constraints()}
    for rule, own in by_rule.items():
        count = (f"  {counted(len(own), 'violation')}", "bold red")
        out.print(Text.assemble(rule_words(rule, names), count, (f"  {rule.id}", "dim")))
        for *fact, is_new in own.select(*FACT, "new").head(top or _SHOWN).iter_rows():
            mark = Text("  new  " if dated and is_new else "       " if dated else "  ", "yellow")
            out.print(mark + fact_words(tuple(fact), names, exact=True))
        if more := max(len(own) - (top or _SHOWN), 0):
            out.print(f"{' ' * (2 + 5 * dated)}and {more:,} more", style="dim")
    news = f", {found['new'].sum():,} of them new" * (dated and not older and len(found) > 0)
    out.print(
        f"{counted(len(found), 'new violation' if older else 'violation')}{news}; "
        f"{len(by_rule):,} of {counted(len(constraints), 'constraint')} broken."
        + f" {older:,} older ones are left out."
        * bool(older),
        style="bold",
        soft_wrap=True,
    )


def _by_rule(found: pl.DataFrame) -> dict[Rule, pl.DataFrame]:
    """The rules with most new violations come first, and within each rule the new ones."""
    order = pl.col("new").sum().over("id"), pl.len().over("id"), pl.col("id"), pl.col("new")
    by_rule = found.sort(order, descending=True, maintain_order=True).partition_by("id")
    return {parse_rule(own["rule"][0]): own for own in by_rule}


def junit(
    project: Project, found: pl.DataFrame, unread: Sequence[Skipped], most: int | None
) -> str:
    """A test case for each constraint, and a skipped one for each `unread` part of a schema."""
    names, by_rule, most = project.names(), _by_rule(found), most or _IN_A_REPORT
    constraints = list(dict.fromkeys([*by_rule, *project.constraints()]))
    sizes = {
        "tests": len(constraints) + len(unread),
        "failures": len(by_rule),
        "skipped": len(unread),
    }
    counts = {name: str(size) for name, size in sizes.items()}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="kgvet check")
    for rule in constraints:
        name, relation = f"{rule.in_words(names.name)} ({rule.id})", names.name(rule.head.relation)
        case = ElementTree.SubElement(suite, "testcase", name=_xml(name), classname=_xml(relation))
        if (own := by_rule.get(rule)) is not None:
            message = f"{counted(len(own), 'violation')}, {own['new'].sum():,} new"
            facts = (
                " ".join(t or "(missing)" for t in row) for row in own.select(FACT)[:most].rows()
            )
            failure = ElementTree.SubElement(case, "failure", message=message, type="violation")
            failure.text = "\n".join(map(_xml, [str(rule), *facts]))
    for _, text, reason in unread:
        case = ElementTree.SubElement(
            suite, "testcase", name=_xml(text), classname="not understood"
        )
        ElementTree.SubElement(case, "skipped", message=_xml(reason))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True)


def _xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
