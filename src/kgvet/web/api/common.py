"""What the parts of the JSON API share."""

from collections.abc import Callable
from typing import Annotated

import polars as pl
from fastapi import Body, Depends, Query, Request, Response
from pydantic import BaseModel, StrictBool, StringConstraints

from kgvet.graph.fact import FACT
from kgvet.graph.search import matching
from kgvet.web.views import Row
from kgvet.web.workspace import Workspace

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Text = Annotated[str, StringConstraints(min_length=1)]
RuleText = Annotated[str, Body(embed=True, max_length=10_000)]
Threshold = Annotated[float | None, Query(ge=0.5, le=1)]


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


TheWorkspace = Annotated[Workspace, Depends(_workspace)]


class Page[Item: BaseModel](BaseModel):
    total: int
    rows: list[Item]


class Window:
    """Which rows of a table to give: those that match the words of `q`, from `offset` on."""

    def __init__(
        self,
        q: Annotated[str, Query(max_length=500)] = "",
        offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
        limit: Annotated[int, Query(ge=1, le=500)] = 25,
    ) -> None:
        self.q, self.offset, self.limit = q, offset, limit

    def searched(self, table: pl.DataFrame, workspace: Workspace, *more: str) -> pl.DataFrame:
        """The rows whose fact, with any `more` columns, has the words."""
        return matching(table, pl.concat_list(*FACT, *more), workspace.views.names, self.q)

    def cut(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.slice(self.offset, self.limit)

    def page[Item: BaseModel](self, table: pl.DataFrame, view: Callable[[Row], Item]) -> Page[Item]:
        return Page(total=len(table), rows=list(map(view, self.cut(table).iter_rows(named=True))))


TheWindow = Annotated[Window, Depends()]


class Verdict(BaseModel):
    fact: tuple[Text, Text, Text]
    verdict: StrictBool | None
    """Whether the fact is true; null for unsure."""
    reviewer: Name


def attachment(data: bytes, set_aside: int = 0) -> Response:
    """A download, which a browser never shows as a page. `set_aside` counts what it cannot hold."""
    headers = {"Content-Disposition": "attachment", "Set-Aside": str(set_aside)}
    return Response(data, media_type="application/octet-stream", headers=headers)
