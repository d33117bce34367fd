"""The JSON API for the project and its rules."""

from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Body, Request
from pydantic import BaseModel

from kgvet.mining.table import AT_STAKE
from kgvet.rules.parser import parse_rule
from kgvet.settings import Status
from kgvet.validation.review import ESTIMATES
from kgvet.validation.validator import Estimate
from kgvet.validation.verdicts import default_reviewer
from kgvet.web.common import Page, TheDesk, TheWindow, Window
from kgvet.web.desk import Desk
from kgvet.web.wording import RuleView, Term

router = APIRouter(tags=["rules"])
Order = Literal["score", "confidence", "pca_confidence", "support", "at_stake", "reviewed"]
RuleText = Annotated[str, Body(embed=True, max_length=10_000)]
_MOST_RELATIONS = 2000


class Overview(BaseModel):
    name: str
    status: dict[str, Any]
    """As `kgvet status --json` prints it, less the path."""
    reviewer: str | None
    """The name to answer under, unless the server is shared."""
    relations: list[Term]
    """The largest first."""


class RuleRow(BaseModel):
    rule: RuleView
    negative: bool
    constraint: bool
    origin: str
    status: str
    score: float
    confidence: float
    pca_confidence: float
    support: int
    at_stake: int
    """The facts that it would add; or if it is negative, remove. For a required fact, the slots
    that lack it."""
    improves: RuleView | None
    reviewed: Estimate | None
    standing: str | None
    answered: int


class RulePage(Page[RuleRow]):
    estimating: bool
    """Whether reviewed confidences are still missing. Ask again with `wait`."""


class Counted(BaseModel):
    rule: RuleView
    instances: int
    known: int


@router.get("/project")
def overview(desk: TheDesk, request: Request) -> Overview:
    status = desk.project.status()
    del status["path"]
    return Overview(
        name=desk.project.path.name,
        status=status,
        reviewer=None if request.app.state.guard.token else default_reviewer(),
        relations=list(
            map(desk.wording.term, desk.project.relations()["relation"][:_MOST_RELATIONS])
        ),
    )


@router.get("/rules")
def list_rules(
    desk: TheDesk,
    window: TheWindow,
    sort: Order = "score",
    descending: bool = True,
    wait: bool = False,
) -> RulePage:
    return rule_page(desk, window, desk.estimates(wait=wait), sort, descending)


def rule_page(
    desk: Desk,
    window: Window,
    estimates: pl.DataFrame | None,
    sort: Order = "score",
    descending: bool = True,
) -> RulePage:
    wording = desk.wording
    reviewed = (ESTIMATES.to_frame() if estimates is None else estimates).rename(
        {"confidence": "reviewed"}
    )
    table = desk.project.rules().filter(wording.names.matches(window.q, "rule", "id"))
    table = table.join(reviewed, "rule", "left", maintain_order="left").with_columns(
        at_stake=AT_STAKE
    )
    # Negative rules and those that change nothing have the best scores, and the least interest.
    forbids = pl.col("negative") | pl.col("constraint")
    idle = (pl.col("status") == "off") * 4 + (pl.col("at_stake") == 0) * 2 + forbids
    idle *= sort == "score"
    table = table.sort(
        idle, sort, descending=[False, descending], nulls_last=True, maintain_order=True
    )

    def view(row: dict[str, Any]) -> RuleRow:
        rule, estimate = parse_rule(row["rule"]), (row["reviewed"], row["low"], row["high"])
        given = {
            "rule": wording.rule(rule),
            "improves": row["improves"] and wording.rule(parse_rule(row["improves"])),
            "reviewed": None if row["reviewed"] is None else Estimate(*estimate),
            "answered": row["answered"] or 0,
        }
        return RuleRow.model_validate(row | given)

    return RulePage(**dict(window.page(table, view)), estimating=estimates is None)


@router.post("/rules/count")
def count_rule(desk: TheDesk, text: RuleText) -> Counted:
    """Parse and count a rule without storing it."""
    rule = desk.project.rule(text)
    instances, known = desk.project.count(rule, time_limit=5)
    return Counted(rule=desk.wording.rule(rule), instances=instances, known=known)


@router.post("/rules")
def add_rule(desk: TheDesk, text: RuleText) -> RuleView:
    """Store a rule of your own."""
    return desk.wording.rule(desk.project.add_rule(text))


@router.post("/rules/{id}/status")
def decide(desk: TheDesk, id: str, status: Annotated[Status, Body(embed=True)]) -> RuleView:
    """Accept a rule, switch it off, or open it again."""
    return desk.wording.rule(desk.project.decide(id, status))
