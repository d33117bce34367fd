"""What the parts of the JSON API share."""

from collections.abc import Callable
from typing import Annotated, Any

import polars as pl
from fastapi import Depends, Query, Request, Response
from pydantic import BaseModel, StrictBool, StringConstraints

from kgvet.web.desk import Desk

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Text = Annotated[str, StringConstraints(min_length=1)]


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


class Page[Row: BaseModel](BaseModel):
    total: int
    rows: list[Row]


class Window:
    """Which rows of a table to give: those that match the words of `q`, from `offset` on."""

    def __init__(
        self,
        q: Annotated[str, Query(max_length=500)] = "",
        offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
        limit: Annotated[int, Query(ge=1, le=500)] = 25,
    ) -> None:
        self.q, self.offset, self.limit = q, offset, limit

    def page[Row: BaseModel](
        self, table: pl.DataFrame, view: Callable[[dict[str, Any]], Row]
    ) -> Page[Row]:
        rows = table.slice(self.offset, self.limit).iter_rows(named=True)
        return Page(total=len(table), rows=[view(row) for row in rows])


TheWindow = Annotated[Window, Depends()]


class Verdict(BaseModel):
    fact: tuple[Text, Text, Text]
    verdict: StrictBool | None
    """Whether the fact is true; null for unsure."""
    reviewer: Name


def attachment(data: bytes) -> Response:
    """A download, which a browser never shows as a page."""
    headers = {"Content-Disposition": "attachment"}
    return Response(data, media_type="application/octet-stream", headers=headers)
