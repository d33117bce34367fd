"""Lists of facts to read and to judge: predictions, a rule's facts, violations and verdicts.

An answer would move rows from page to page. So with a `listing`, which is any id, a list keeps the
rows and the order that it had when that id was first given.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from kgvet.graph.fact import FACT
from kgvet.web.api.common import Page, TheWindow, TheWorkspace, Verdict
from kgvet.web.views import Example, Fact, RuleView

router = APIRouter(tags=["facts"])
Action = Literal["add", "remove"]
Said = Literal["yes", "no", "unsure"]
_REASONS = 10
_SAID = pl.col("verdict").replace_strict({True: "yes", False: "no"}, default="unsure")


class Listed(Example):
    action: Action | None = None
    probability: float | None = None
    """The probability that the fact is true."""
    rule: RuleView | None
    basis: str = "inferred"
    """Any other than inferred is why its change is in the patch."""
    said: Said | None
    """The verdict of the `reviewer`."""
    new: bool | None = None
    """Whether a violation came with the last dump."""


class FactPage(Page[Listed]):
    is_new: bool
    """Whether the `listing` was made just now."""


class ReasonView(BaseModel):
    rule: RuleView
    score: float
    paths: list[list[Fact]]


class Reasons(BaseModel):
    rules_for: list[ReasonView]
    rules_against: list[ReasonView]
    more: int
    """How many further rules speak of the fact."""


class VerdictRow(BaseModel):
    fact: Fact
    verdict: bool | None
    reviewer: str
    time: datetime
    disputed: bool
    said: Said | None = None
    """The verdict of the reviewer who asks."""


class Effect(BaseModel):
    """What one verdict did to the patch."""

    entered: int
    left: int
    notices: list[str]
    """The notices that are new."""


@dataclass(frozen=True)
class FactList:
    workspace: TheWorkspace
    window: TheWindow
    reviewer: str = ""
    listing: Annotated[str, Query(max_length=64)] = ""

    def page(self, key: Hashable, make: Callable[[], pl.DataFrame]) -> FactPage:
        workspace, is_new = self.workspace, False
        if self.listing:
            table, is_new = workspace.frozen((key, self.listing), make)
        else:
            table = workspace.kept(key, make, workspace.project.last_write())
        table = self.window.searched(table, workspace)
        rows = self.with_own_verdicts(workspace.project.with_witnesses(self.window.cut(table)))
        rows = rows.join(workspace.patch()[*FACT, "basis"], FACT, "left", maintain_order="left")
        rows = rows.with_columns(pl.col("basis").fill_null("inferred"))
        shown = [Listed(**workspace.views.with_rule(row)) for row in rows.iter_rows(named=True)]
        return FactPage(total=len(table), rows=shown, is_new=is_new)

    def with_own_verdicts(self, table: pl.DataFrame) -> pl.DataFrame:
        own = self.workspace.project.verdicts().filter(reviewer=self.reviewer)
        return table.join(own.select(*FACT, said=_SAID), FACT, "left", maintain_order="left")


TheList = Annotated[FactList, Depends()]


@router.get("/predictions")
def predictions(
    facts: TheList,
    action: Action = "add",
    at_least: Annotated[float, Query(ge=0.5, le=1)] = 0.5,
    in_patch: bool = True,
) -> FactPage:
    """The unanswered facts that the model would add, or remove, the surest first.

    Without `in_patch`, those whose change is in the patch already are left out.
    """

    def make() -> pl.DataFrame:
        table = facts.workspace.project.changes(at_least, removals=action == "remove")
        table = table if in_patch else table.join(facts.workspace.patch(), FACT, "anti")
        table = table.with_columns(action=pl.lit(action))
        return table.sort("probability", *FACT, descending=[action == "add", False, False, False])

    return facts.page(("predictions", action, at_least, in_patch), make)


@router.get("/rule/facts")
def facts_of_rule(facts: TheList, rule: str, in_patch: bool = True) -> FactPage:
    """A rule's new facts, or its violations, the surest first. `in_patch` is as for predictions."""

    def make() -> pl.DataFrame:
        table, patch = facts.workspace.project.at_stake(rule), facts.workspace.patch()
        return table if in_patch else table.join(patch, FACT, "anti", maintain_order="left")

    return facts.page(("rule", rule, in_patch), make)


@router.get("/violations")
def violations(facts: TheList, only_new: bool = False) -> FactPage:
    """The facts that break an accepted constraint, less those that a reviewer confirmed."""

    def make() -> pl.DataFrame:
        return facts.workspace.project.check().filter(pl.col("new") | (not only_new))

    return facts.page(("violations", only_new), make)


@router.get("/reasons")
def reasons(workspace: TheWorkspace, subject: str, relation: str, object: str) -> Reasons:
    """The best rules for and against a fact, with their witnesses."""
    views, explained = workspace.views, workspace.project.explain(subject, relation, object)
    best = [explained.reason] if explained.reason else []
    found = list(dict.fromkeys([*best, *explained.rules_for, *explained.rules_against]))
    for_it, against = (
        [
            ReasonView(
                rule=views.rule(reason.rule),
                score=reason.score,
                paths=[[views.fact(fact) for fact in path] for path in reason.paths],
            )
            for reason in [r for r in found if r.rule.negative == negative][:_REASONS]
        ]
        for negative in (False, True)
    )
    return Reasons(rules_for=for_it, rules_against=against, more=len(found) - len(for_it + against))


@router.get("/verdicts")
def verdicts(facts: TheList, disputed: bool = False, only: Said | None = None) -> Page[VerdictRow]:
    """The facts that were first answered last come first, so a correction keeps its place."""
    workspace, window = facts.workspace, facts.window
    sides = pl.col("verdict").drop_nulls().n_unique().over(FACT)
    table = workspace.project.verdicts().reverse().with_columns(disputed=sides > 1)
    table = table.filter(pl.col("disputed") | (not disputed), _SAID.eq(only) if only else True)
    table = facts.with_own_verdicts(window.searched(table, workspace, "reviewer"))
    return window.page(table, lambda row: VerdictRow(fact=workspace.views.fact_in(row), **row))


@router.post("/verdicts", status_code=204, responses={200: {"model": Effect}})
def record(workspace: TheWorkspace, given: Verdict, effect: bool = False) -> Response:
    """Give or correct a verdict outside a review. It replies with its `effect` if asked to."""
    project = workspace.project
    before = (workspace.patch(), project.notices(advise=False)) if effect else None
    project.correct(given.fact, given.verdict, given.reviewer)
    if before is None:
        return Response(status_code=204)
    old, new = before[0], workspace.patch()
    change = Effect(
        entered=len(new.join(old, FACT, "anti")),
        left=len(old.join(new, FACT, "anti")),
        notices=[each for each in project.notices(advise=False) if each not in before[1]],
    )
    return JSONResponse(change.model_dump())
