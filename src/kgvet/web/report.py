"""The findings as one HTML file, which loads nothing and runs no script."""

from contextlib import suppress
from datetime import date
from pathlib import Path

import jinja2
import polars as pl

from kgvet.errors import NothingToReviewError
from kgvet.project import Project
from kgvet.repair.conflicts import ADDS
from kgvet.validation.validator import Estimate
from kgvet.web.api import facts, patch, rules
from kgvet.web.api.common import Page, Window
from kgvet.web.workspace import Workspace

_FOLDER = Path(__file__).parent
_RULES, _RELATIONS, _CHANGES, _WIDEST_INTERVAL = 30, 20, 250, 0.5


def write_report(
    project: Project, path: str | Path, threshold: float | None = None, *, overwrite: bool = False
) -> None:
    project.write_file(path, report_page(Workspace(project), threshold), overwrite=overwrite)


def report_page(workspace: Workspace, threshold: float | None) -> bytes:
    """It is about the patch at this `threshold`."""
    project, window = workspace.project, Window(limit=_CHANGES)
    verdicts, changes = project.verdicts(), workspace.patch(threshold)
    by_relation = changes.group_by("relation").agg(added=ADDS.sum(), removed=(~ADDS).sum())
    by_relation = by_relation.sort(-pl.sum_horizontal("added", "removed").cast(int), "relation")
    loader = jinja2.FileSystemLoader(_FOLDER)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters |= {"count": "{:,}".format, "percent": _percent, "term": workspace.views.term}
    page = pages.get_template("report.html").render(
        name=project.path.name,
        today=date.today(),
        status=project.status(),
        threshold=threshold,
        notices=project.notices(advise=False, open_attempts=False),
        reviewers=verdicts.group_by("reviewer").agg(pl.len()).sort("reviewer").rows(),
        accuracy=_accuracy(project) if len(verdicts) else None,
        violations=len(project.check()) if project.constraints() else None,
        relations={"rows": by_relation[:_RELATIONS].rows(), "total": len(by_relation)},
        additions=patch.patch(workspace, window, threshold, "add"),
        removals=patch.patch(workspace, window, threshold, "remove"),
        rules=_best_rules(workspace, are_reviewed=len(verdicts) > 0),
        disputed=facts.verdicts(facts.FactList(workspace, window), disputed=True),
    )
    return page.encode()


def _accuracy(project: Project) -> Estimate | None:
    estimate = project.accuracy()
    is_narrow = (estimate.high or 1) - (estimate.low or 0) < _WIDEST_INTERVAL
    return estimate if is_narrow and estimate.confidence is not None else None


def _best_rules(workspace: Workspace, *, are_reviewed: bool) -> Page[rules.RuleRow]:
    """A rule has an estimate only if some of its own facts were answered."""
    project, estimates = workspace.project, None
    listing = project.listing().filter(
        pl.col("status") != "off", ~pl.col("constraint") | (pl.col("status") == "accepted")
    )
    listing = listing.sort(pl.col("status") != "accepted", maintain_order=True)
    if are_reviewed and len(shown := listing[:_RULES].filter(constraint=False)):
        with suppress(NothingToReviewError):
            estimates = project.review(shown["rule"]).estimates().filter(pl.col("answered") > 0)
    table = rules.with_estimates(listing, estimates)
    return Window(limit=_RULES).page(table, lambda row: rules.rule_row(workspace.views, row))


def _percent(share: float) -> str:
    """Never rounds to 0% or 100%, which would claim certainty."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
