"""The tries at a certificate: which comes next, and where each stands."""

from collections.abc import Sequence

import polars as pl

from kgvet.errors import KgvetError
from kgvet.graph.fact import FACT
from kgvet.graph.graph import Graph
from kgvet.repair.beliefs import Beliefs
from kgvet.repair.patch import covers_changes
from kgvet.settings import CertifySettings
from kgvet.validation.certificate import Certificate, least_trusted, trusted
from kgvet.validation.review import Review
from kgvet.validation.verdicts import Answer, agreed, current

_TRIES = (
    dict.fromkeys(("id", "status", "action"), pl.String)
    | dict.fromkeys(("precision", "level"), pl.Float64)
    | dict.fromkeys(("facts", "attempt", "asked", "confirmed"), pl.Int64)
    | dict.fromkeys(("stale", "in_patch"), pl.Boolean)
)


def tries_table(tries: Sequence[Certificate], graph: Graph, answers: list[Answer]) -> pl.DataFrame:
    rows, verdicts = [], agreed(answers)
    for each in tries:
        (status, drawn, confirmed, _), settings = each.outcome(verdicts), each.settings
        claim = "remove" if settings.removals else "add", settings.precision, settings.level
        counts = len(each.facts), each.attempt, drawn, confirmed
        used = status == "certified" and covers_changes(each, graph)
        rows.append((each.id, status, *claim, *counts, each.graph != graph.fingerprint, used))
    return pl.DataFrame(rows, _TRIES, orient="row")


def next_try(
    facts: pl.DataFrame | None,
    settings: CertifySettings,
    earlier: Sequence[Certificate],
    beliefs: Beliefs,
    review: Review | None,
) -> Certificate:
    """An open try at the same claim goes on. Without `facts`, the model proposes a set."""
    graph, verdicts = beliefs.graph.fingerprint, agreed(current(beliefs.log.since(0)))
    alike = [c for c in earlier if c.graph == graph and c.settings.removals == settings.removals]
    same = {
        c: c.outcome(verdicts).status for other in alike if (c := other.resumed(settings, facts))
    }
    for certificate, status in reversed(same.items()):
        if status == "open" or (status == "certified" and facts is not None):
            return certificate
    if facts is not None:
        if facts.is_empty():
            raise KgvetError("the list of facts is empty, so there is nothing to certify.")
        return Certificate.freeze(facts, settings, earlier, graph, proposed=False)

    candidates = beliefs.changes(least_trusted(settings), removals=settings.removals, review=review)
    most = None
    for other in (c for c in alike if c.proposed):
        status = other.outcome(verdicts).status
        stricter = other.settings.precision - settings.precision
        if status == "certified" and stricter >= 0:
            candidates, most = candidates.join(other.facts, FACT, "anti"), None
        elif status == "rejected" and stricter <= 0:
            most = max(len(other.facts) // 2, 1)
    if len(chosen := trusted(candidates, settings, most)):
        return Certificate.freeze(chosen, settings, earlier, graph, proposed=True)
    if certified := [c for c, status in same.items() if status == "certified"]:
        return certified[-1]
    raise KgvetError(
        f"the model trusts no unanswered {'removal' if settings.removals else 'new fact'} enough "
        f"for a precision of {settings.precision:g}.\n"
        f"{'Audit' if settings.removals else 'Review'} some more, or ask for a lower precision."
    )
