"""The list of rules, each rule's page, and decisions on them."""

from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Body
from pydantic import BaseModel

from kgvet.mining.table import AT_STAKE
from kgvet.project.listing import folded
from kgvet.settings import Origin, Status
from kgvet.validation.review import ESTIMATES
from kgvet.validation.validator import Estimate
from kgvet.web.api.common import Page, RuleText, TheWindow, TheWorkspace
from kgvet.web.views import Example, Fact, Row, RuleView, Views

router = APIRouter(tags=["rules"])
Order = Literal["sure", "score", "confidence", "pca_confidence", "support", "at_stake", "reviewed"]
_EXAMPLES, _MOST_ALIKE, _FEWEST_ANSWERS, _MOST_MIXED = 4, 10, 3, 8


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
    alike: int | None = None
    """The near-duplicates that this row stands for."""


class RulePage(Page[RuleRow]):
    estimating: bool
    """Whether reviewed confidences are still missing. Ask again with `wait`."""


class RuleDetails(BaseModel):
    rule: RuleView
    stored: RuleRow | None
    """Null for a rule that only the model uses."""
    alike: list[RuleView]


class RuleEstimate(BaseModel):
    estimate: Estimate
    answered: int
    """With a yes or a no."""


class Acceptance(BaseModel):
    """What accepting a rule would do."""

    entailed: int
    kept_out: int
    """New facts that a verdict, a constraint or an earlier dump keeps out."""
    violations: int
    against: Page[Example]
    """The facts whose verdict speaks against it."""


class RefinementRequest(BaseModel):
    rule: str
    store: bool = False


class RefinementView(BaseModel):
    rule: RuleView
    before: Estimate
    after: Estimate
    kept: int
    dropped: int
    examples: list[Fact]
    """Some of the instances that the refinement drops."""


@router.get("/rules")
def list_rules(
    workspace: TheWorkspace,
    window: TheWindow,
    sort: Order = "score",
    descending: bool = True,
    wait: bool = False,
    constraints: bool | None = None,
    status: Status | None = None,
    origin: Origin | None = None,
    fold: bool = False,
) -> RulePage:
    """To `fold` is to give one row for a group of near-duplicates."""
    project, filters = workspace.project, {"status": status, "origin": origin, "text": window.q}
    estimates = ESTIMATES.to_frame() if constraints else workspace.estimates(wait=wait)
    table = project.rules(tried=False, constraints=constraints, **filters)
    if sort == "sure" or fold:
        places = workspace.kept("places", lambda: project.listing()["id", "number", "group"])
        table = table.join(places, "id", maintain_order="left")
        table = table.with_columns(sure=-pl.col("number").cast(pl.Int64))
    table = in_order(with_estimates(folded(table) if fold else table, estimates), sort, descending)
    page = window.page(table, lambda row: rule_row(workspace.views, row))
    return RulePage(**dict(page), estimating=estimates is None)


@router.get("/rule")
def rule_details(workspace: TheWorkspace, rule: str) -> RuleDetails:
    """`rule` is an id or a text."""
    project, views = workspace.project, workspace.views
    meant, listing = project.rule(rule), workspace.kept("listing", project.listing)
    own = listing.filter(id=meant.id)
    alike = listing.join(own, "group", "semi").filter(pl.col("id") != meant.id).sort("number")
    rows = with_estimates(own.drop("group"), None).iter_rows(named=True)
    return RuleDetails(
        rule=views.rule(meant),
        stored=next((rule_row(views, row) for row in rows), None),
        alike=[views.rule(text) for text in alike["rule"][:_MOST_ALIKE]],
    )


@router.get("/rule/estimate")
def estimate(workspace: TheWorkspace, rule: str) -> RuleEstimate:
    found, answered = workspace.project.estimate(rule)
    return RuleEstimate(estimate=found, answered=answered)


@router.get("/rule/acceptance")
def acceptance(workspace: TheWorkspace, rule: str) -> Acceptance:
    entailed, kept_out, violations, against = workspace.project.preview(rule)
    examples = map(workspace.views.example, against[:_EXAMPLES].iter_rows(named=True))
    return Acceptance(
        entailed=len(entailed),
        kept_out=len(kept_out),
        violations=len(violations),
        against=Page(total=len(against), rows=list(examples)),
    )


@router.post("/rule/status")
def decide(workspace: TheWorkspace, rule: RuleText, status: Annotated[Status, Body()]) -> RuleView:
    """Accept a rule, switch it off, or open it again. It need not be stored yet."""
    return workspace.views.rule(workspace.project.decide(rule, status))


@router.post("/rules/{id}/status")
def decide_by_id(
    workspace: TheWorkspace, id: str, status: Annotated[Status, Body(embed=True)]
) -> RuleView:
    return decide(workspace, id, status)


@router.get("/refinements")
def mixed_rules(workspace: TheWorkspace) -> list[RuleView]:
    """The reviewed rules that are partly right, and so worth trying to refine."""
    estimates = workspace.estimates(wait=True)
    assert estimates is not None
    mixed = estimates.filter(
        pl.col("answered") >= _FEWEST_ANSWERS, pl.col("confidence").is_between(0.15, 0.9)
    )
    mixed = mixed.sort("answered", descending=True, maintain_order=True)
    mixed = mixed.unique("group", keep="first", maintain_order=True)
    return [workspace.views.rule(text) for text in mixed["rule"][:_MOST_MIXED]]


@router.post("/refinements")
def refine(workspace: TheWorkspace, given: RefinementRequest) -> RefinementView | None:
    """Search for a refinement. To keep the very one that was shown, post it to `rules`."""
    if (found := workspace.project.refine(given.rule, store=given.store)) is None:
        return None
    examples = found.dropped[:_EXAMPLES].iter_rows(named=True)
    return RefinementView(
        rule=workspace.views.rule(found.rule),
        before=found.before,
        after=found.after,
        kept=len(found.kept),
        dropped=len(found.dropped),
        examples=list(map(workspace.views.fact_in, examples)),
    )


def with_estimates(rules: pl.DataFrame, estimates: pl.DataFrame | None) -> pl.DataFrame:
    known = ESTIMATES.to_frame() if estimates is None else estimates
    known = known.drop("group").rename({"confidence": "reviewed"})
    return rules.join(known, "rule", "left", maintain_order="left").with_columns(at_stake=AT_STAKE)


def in_order(rules: pl.DataFrame, sort: Order, descending: bool = True) -> pl.DataFrame:
    # Negative rules and those that change nothing have the best scores, and the least interest.
    is_off, forbids = pl.col("status") == "off", pl.col("negative") | pl.col("constraint")
    last = {"score": is_off * 4 + (pl.col("at_stake") == 0) * 2 + forbids, "sure": is_off}
    keys = last.get(sort, is_off * 0), sort
    return rules.sort(keys, descending=[False, descending], nulls_last=True, maintain_order=True)


def rule_row(views: Views, row: Row) -> RuleRow:
    """From a row of `with_estimates`."""
    estimate = row["reviewed"], row["low"], row["high"]
    return RuleRow.model_validate(
        {
            **row,
            "rule": views.rule(row["rule"]),
            "improves": row["improves"] and views.rule(row["improves"]),
            "reviewed": None if row["reviewed"] is None else Estimate(*estimate),
            "answered": row["answered"] or 0,
        }
    )
