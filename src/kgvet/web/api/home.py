"""What the project holds."""

import os
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel

from kgvet.web.api.common import TheWorkspace
from kgvet.web.guard import MOST_UPLOADED
from kgvet.web.views import Term

router = APIRouter(tags=["project"])
_MOST_RELATIONS = 2000


class Budget(BaseModel):
    answers: int
    spent: int


class Overview(BaseModel):
    name: str
    status: dict[str, Any] | None = None
    """As `kgvet status --json` prints it, less the path. Null until a graph is loaded."""
    reviewer: str | None
    """$KGVET_REVIEWER, unless the server is shared."""
    relations: list[Term] = []
    """The largest first."""
    budget: Budget | None = None
    """The budget of the last curation of this dump."""
    precision: float = 0.9
    """The precision of the last curation of any dump."""
    is_mined: bool = False
    lacks_patterns: bool = False
    most_uploaded: int = MOST_UPLOADED
    """In bytes."""


@router.get("/project")
def overview(workspace: TheWorkspace, request: Request) -> Overview:
    name = workspace.path.name
    reviewer = None if request.app.state.guard.token else os.environ.get("KGVET_REVIEWER")
    if not workspace.has_project:
        return Overview(name=name, reviewer=reviewer)
    project = workspace.project
    status, last = project.status(), project.last_budget()
    del status["path"]

    def of_the_graph() -> dict[str, Any]:
        largest = project.relations()["relation"][:_MOST_RELATIONS]
        relations = list(map(workspace.views.term, largest))
        return {
            "relations": relations,
            "lacks_patterns": project.lacks_patterns(),
            "is_mined": project.is_mined(),
        }

    found = Overview(
        name=name, reviewer=reviewer, status=status, **workspace.kept("overview", of_the_graph)
    )
    if (job := request.app.state.jobs.last) and (job.kind, job.status) == ("mine", "running"):
        found.is_mined = False
    if last:
        found.precision = last.settings.precision
        found.budget = (
            None if last.is_stale else Budget(answers=last.settings.budget, spent=last.spent)
        )
    return found
