"""The findings as one HTML file, which loads nothing and runs no script."""

from contextlib import suppress
from datetime import date
from pathlib import Path

import jinja2
import polars as pl
from fastapi import APIRouter, Response

from kgvet.errors import NothingToReviewError
from kgvet.project import Project
from kgvet.validation.review import ESTIMATES
from kgvet.web import results, rules
from kgvet.web.common import TheDesk, Window, attachment
from kgvet.web.desk import Desk

router = APIRouter(tags=["results"])
_FOLDER = Path(__file__).parent
_RULES, _CHANGES = 100, 500


def write_report(project: Project, path: str | Path, *, overwrite: bool = False) -> None:
    project.write_file(path, report_page(Desk(project)), overwrite=overwrite)


@router.get("/report", response_class=Response)
def download(desk: TheDesk) -> Response:
    """As `kgvet report` writes it."""
    return attachment(report_page(desk))


def report_page(desk: Desk) -> bytes:
    project, verdicts = desk.project, desk.project.verdicts()
    accuracy = None
    if len(verdicts):
        estimate = project.accuracy()
        narrow = (estimate.high or 1) - (estimate.low or 0) < 0.5
        accuracy = estimate if narrow and estimate.confidence is not None else None
    loader = jinja2.FileSystemLoader(_FOLDER)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters |= {"count": "{:,}".format, "percent": _percent}
    page = pages.get_template("report.html").render(
        name=project.path.name,
        today=date.today(),
        status=project.status(),
        reviewers=verdicts.group_by("reviewer").agg(pl.len()).sort("reviewer").rows(),
        accuracy=accuracy,
        rules=_best_rules(desk, reviewed=len(verdicts) > 0),
        patch=results.patch(desk, Window(limit=_CHANGES)),
        disputed=results.verdicts(desk, Window(limit=_CHANGES), disputed=True),
    )
    return page.encode()


def _best_rules(desk: Desk, *, reviewed: bool) -> rules.RulePage:
    """Only those that are shown get an estimate."""
    page = rules.rule_page(desk, window := Window(limit=_RULES), ESTIMATES.to_frame())
    if reviewed and (
        shown := [row.rule.id for row in page.rows if row.status != "off" and not row.constraint]
    ):
        with suppress(NothingToReviewError):
            return rules.rule_page(desk, window, desk.project.review(shown).estimates())
    return page


def _percent(share: float) -> str:
    """Never rounds to 0% or 100%, which would claim certainty."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
