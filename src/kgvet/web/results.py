"""The JSON API for what a review leads to: predictions, refinements, the patch and the verdicts."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from kgvet.formats.patches import table_bytes
from kgvet.graph.fact import FACT
from kgvet.repair.patch import summary
from kgvet.rules.parser import parse_rule
from kgvet.validation.validator import Estimate
from kgvet.web.common import Page, TheDesk, TheWindow, Verdict, attachment
from kgvet.web.wording import Fact, RuleView, Wording

router = APIRouter(tags=["results"])
Action = Literal["add", "remove"]
_EXAMPLES, _REASONS, _FEWEST_ANSWERS, _MOST_MIXED = 4, 10, 3, 8


class Change(BaseModel):
    fact: Fact
    action: Action
    probability: float
    """That the fact is true."""
    basis: str = "inferred"
    rule: RuleView | None


class ReasonView(BaseModel):
    rule: RuleView
    score: float
    paths: list[list[Fact]]


class Reasons(BaseModel):
    rules_for: list[ReasonView]
    rules_against: list[ReasonView]
    more: int
    """How many further rules speak of the fact."""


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
    """Of the dropped."""


class Try(BaseModel):
    id: str
    status: str
    action: Literal[Action, "change"]
    """A curation certifies changes of both kinds."""
    precision: float
    level: float
    facts: int
    asked: int
    confirmed: int
    stale: bool
    in_patch: bool
    left: int
    lapsed: bool


class Claim(BaseModel):
    precision: float = 0.9
    removals: bool = False


class PatchView(Page[Change]):
    summary: str
    notices: list[str]
    """What is held back, and what a new dump has done to each certificate."""
    to_resolve: bool
    certificates: list[Try]


class VerdictRow(BaseModel):
    fact: Fact
    verdict: bool | None
    reviewer: str
    time: datetime
    disputed: bool


@router.get("/predictions")
def predictions(
    desk: TheDesk,
    window: TheWindow,
    action: Action = "add",
    at_least: Annotated[float, Query(ge=0.5, le=1)] = 0.5,
) -> Page[Change]:
    """The unanswered facts that the model would add, or remove, the surest first."""
    table = desk.project.changes(at_least, removals=action == "remove")
    table = table.filter(desk.wording.names.matches(window.q, *FACT))
    table = table.with_columns(action=pl.lit(action))
    table = table.sort("probability", *FACT, descending=[action == "add", False, False, False])
    return window.page(table, partial(_change, desk.wording))


@router.get("/reasons")
def reasons(desk: TheDesk, subject: str, relation: str, object: str) -> Reasons:
    """The best rules for and against a fact, with their witnesses."""
    wording, explained = desk.wording, desk.project.explain(subject, relation, object)
    best = [explained.reason] if explained.reason else []
    found = list(dict.fromkeys([*best, *explained.rules_for, *explained.rules_against]))
    for_it, against = (
        [
            ReasonView(
                rule=wording.rule(reason.rule),
                score=reason.score,
                paths=[[wording.fact(fact) for fact in path] for path in reason.paths],
            )
            for reason in [r for r in found if r.rule.negative == negative][:_REASONS]
        ]
        for negative in (False, True)
    )
    return Reasons(rules_for=for_it, rules_against=against, more=len(found) - len(for_it + against))


@router.get("/refinements")
def mixed_rules(desk: TheDesk) -> list[RuleView]:
    """The reviewed rules that are partly right, and so worth trying to refine."""
    estimates = desk.estimates(wait=True)
    assert estimates is not None
    mixed = estimates.filter(
        pl.col("answered") >= _FEWEST_ANSWERS, pl.col("confidence").is_between(0.15, 0.9)
    )
    mixed = mixed.sort("answered", descending=True, maintain_order=True)
    mixed = mixed.unique("group", keep="first", maintain_order=True)
    return [desk.wording.rule(parse_rule(text)) for text in mixed["rule"][:_MOST_MIXED]]


@router.post("/refinements")
def refine(desk: TheDesk, given: RefinementRequest) -> RefinementView | None:
    if (found := desk.project.refine(given.rule, store=given.store)) is None:
        return None
    return RefinementView(
        rule=desk.wording.rule(found.rule),
        before=found.before,
        after=found.after,
        kept=len(found.kept),
        dropped=len(found.dropped),
        examples=[desk.wording.fact(row) for row in found.dropped.head(_EXAMPLES).iter_rows()],
    )


@router.post("/certificates")
def certify(desk: TheDesk, claim: Claim) -> Try:
    """Freeze the changes that the model trusts, or go on with the open try at this claim."""
    frozen = desk.project.certify(**claim.model_dump()).certificate
    return Try(**desk.project.certificates().filter(id=frozen.id).row(0, named=True))


@router.get("/patch")
def patch(desk: TheDesk, window: TheWindow, threshold: float | None = None) -> PatchView:
    changes, tries = desk.project.patch(threshold), desk.project.certificates().reverse()
    page = window.page(
        changes.filter(desk.wording.names.matches(window.q, *FACT)), partial(_change, desk.wording)
    )
    certificates = [Try(**row) for row in tries.iter_rows(named=True)]
    return PatchView(
        **dict(page),
        summary=summary(changes),
        notices=desk.project.notices(advise=False),
        to_resolve=desk.project.resolve().size > 0,
        certificates=certificates,
    )


@router.get("/patch/{format}", response_class=Response)
def download(
    desk: TheDesk,
    format: str,
    threshold: float | None = None,
    reverse: bool = False,
    graph: bool = False,
    base: str | None = None,
    set_aside: bool = False,
) -> Response:
    """The patch, or the repaired graph, as `kgvet export` writes it.

    The header Set-Aside counts the rows that the format cannot hold; `set_aside` gives them as TSV.
    """
    settings = {"threshold": threshold, "reverse": reverse, "graph": graph, "base": base}
    rendered = desk.project.render(format, **settings)
    response = attachment(table_bytes(rendered.set_aside, "tsv") if set_aside else rendered.data)
    response.headers["Set-Aside"] = str(len(rendered.set_aside))
    return response


@router.get("/verdicts")
def verdicts(desk: TheDesk, window: TheWindow, disputed: bool = False) -> Page[VerdictRow]:
    """The facts that were first answered last come first, so a correction keeps its place."""
    wording = desk.wording
    sides = pl.col("verdict").drop_nulls().n_unique().over(FACT)
    table = desk.project.verdicts().reverse().with_columns(disputed=sides > 1)
    table = table.filter(
        wording.names.matches(window.q, *FACT, "reviewer"), pl.col("disputed") | (not disputed)
    )
    return window.page(table, lambda row: VerdictRow(fact=_fact(wording, row), **row))


@router.post("/verdicts", status_code=204)
def record(desk: TheDesk, given: Verdict) -> None:
    """Give or correct a verdict outside a review."""
    desk.project.import_verdicts([(*given.fact, given.verdict)], given.reviewer)


def _fact(wording: Wording, row: dict[str, Any]) -> Fact:
    return wording.fact([row[place] for place in FACT])


def _change(wording: Wording, row: dict[str, Any]) -> Change:
    rule = row.get("rule") and wording.rule(parse_rule(row["rule"]))
    return Change.model_validate(row | {"fact": _fact(wording, row), "rule": rule})
