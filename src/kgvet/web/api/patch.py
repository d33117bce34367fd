"""The patch and its certificates."""

from typing import Any, Literal

import polars as pl
from fastapi import APIRouter
from pydantic import BaseModel

from kgvet.repair.patch import summary
from kgvet.web.api.common import Page, TheWindow, TheWorkspace, Threshold
from kgvet.web.api.facts import Action
from kgvet.web.views import Example, RuleView
from kgvet.web.workspace import Workspace

router = APIRouter(tags=["patch"])
Basis = Literal["confirmed", "certified", "entailed", "inferred"]


class Change(Example):
    action: Action
    probability: float
    """The probability that the fact is true."""
    basis: Basis
    rule: RuleView | None
    reviewer: str | None
    note: str | None
    source: str | None


class Totals(BaseModel):
    added: int
    removed: int
    bases: dict[Basis, int]
    expected_errors: float


class Attempt(BaseModel):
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
    """All but the rows is about the whole patch, whatever is filtered."""

    summary: str
    totals: Totals
    notices: list[str]
    """What is held back, and what a new dump has done to each certificate."""
    to_resolve: bool
    certificates: list[Attempt]


@router.get("/patch")
def patch(
    workspace: TheWorkspace,
    window: TheWindow,
    threshold: Threshold = None,
    action: Action | None = None,
    basis: Basis | None = None,
) -> PatchView:
    """With a `threshold`, it also holds the changes that only the model is that sure of."""
    changes, filters = workspace.patch(threshold), {"action": action, "basis": basis}
    table = changes.filter(True, **{name: value for name, value in filters.items() if value})
    page = window.page(
        window.searched(table, workspace), lambda row: Change(**workspace.views.with_rule(row))
    )
    state = workspace.kept("state", lambda: _state(workspace), workspace.project.last_write())
    return PatchView(**dict(page), summary=summary(changes), totals=_totals(changes), **state)


@router.post("/certificates")
def certify(workspace: TheWorkspace, claim: Claim) -> Attempt:
    """Freeze the changes that the model trusts, or go on with the open attempt at this claim."""
    frozen = workspace.project.certify(**claim.model_dump()).certificate
    return Attempt(**workspace.project.certificates().filter(id=frozen.id).row(0, named=True))


@router.post("/certificates/{id}/discard", status_code=204)
def discard(workspace: TheWorkspace, id: str) -> None:
    """Give up an attempt that has not passed. Its answers stay."""
    workspace.project.discard(id)


def _state(workspace: Workspace) -> dict[str, Any]:
    project = workspace.project
    return {
        "notices": project.notices(advise=False),
        "to_resolve": project.resolve().size > 0,
        "certificates": [Attempt(**row) for row in project.certificates().reverse().to_dicts()],
    }


def _totals(changes: pl.DataFrame) -> Totals:
    added = len(changes.filter(action="add"))
    return Totals(
        added=added,
        removed=len(changes) - added,
        bases=dict(changes["basis"].value_counts().rows()),
        expected_errors=float(changes["risk"].sum()),
    )
