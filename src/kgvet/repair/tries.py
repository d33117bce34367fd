"""The tries at a certificate: which comes next, and where each stands."""

import logging
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from kgvet.errors import KgvetError
from kgvet.repair.changes import Changes, Standing
from kgvet.repair.curated import Curated
from kgvet.settings import CertifySettings
from kgvet.validation.certificate import Certificate, least_trusted, list_digest, trusted

_TRIES = (
    dict.fromkeys(("id", "status", "action"), pl.String)
    | dict.fromkeys(("precision", "level"), pl.Float64)
    | dict.fromkeys(("facts", "attempt", "asked", "confirmed"), pl.Int64)
    | dict.fromkeys(("stale", "in_patch"), pl.Boolean)
    | {"left": pl.Int64, "bound": pl.Float64, "lapsed": pl.Boolean}
)
_log = logging.getLogger("kgvet")


def tries_table(changes: Changes) -> pl.DataFrame:
    rows = []
    for standing in changes.standings:
        each, (status, drawn, confirmed, _) = standing.certificate, standing.outcome
        settings, left = each.settings, len(standing.left)
        claim = "remove" if settings.removals else "add", settings.precision, settings.level
        counts = len(each.facts), each.attempt, drawn, confirmed
        use = each.graph != changes.dump.graph.fingerprint, standing.in_patch
        rest = left, each.bound(changes.of_samples, left) if left else None, standing.lapsed
        rows.append((each.id, status, *claim, *counts, *use, *rest))
    return pl.DataFrame(
        rows + [_of_curation(c, changes) for c in changes.curated], _TRIES, orient="row"
    )


def _of_curation(curated: Curated, changes: Changes) -> tuple[object, ...]:
    record, ledger, left = curated.record, curated.ledger, len(curated.left)
    claim = "change", record.settings.precision, record.settings.level
    counts = int((ledger.exposures > 0).sum()), 1, ledger.drawn, ledger.confirmed
    use = record.graph != changes.dump.graph.fingerprint, left > 0
    rest = left, 1 - curated.most_errors / left if left else None, False
    return curated.name, "certified" if left else "open", *claim, *counts, *use, *rest


def try_of_list(facts: pl.DataFrame, settings: CertifySettings, changes: Changes) -> Certificate:
    """The set is the part of the list that would enter the patch on the certificate's strength.

    Of a list that changes nothing, such as the graph's own facts, it is the unanswered part.
    """
    if facts.is_empty():
        raise KgvetError("the list of facts is empty, so there is nothing to certify.")
    listed, facts, removals = list_digest(facts), facts.unique(), settings.removals
    for standing in _at_this_claim(settings, listed, changes):
        if standing.outcome.status != "rejected":
            return going_on(standing, changes)

    if changes.changing(facts, removals=removals).is_empty():
        chosen = changes.unanswered(facts)
    else:
        dump, precision = changes.dump, settings.precision
        chosen = changes.unsettled(facts, removals=removals, precision=precision, since=dump.load)
    left_out = "have a verdict or a certificate, change nothing, or conflict with another change"
    if chosen.is_empty():
        raise KgvetError(f"all facts of the list {left_out}, so there is nothing to certify.")
    if len(chosen) < len(facts):
        _log.warning(
            f"{len(facts) - len(chosen):,} of the list's {len(facts):,} facts {left_out}. "
            f"The certificate is about the other {len(chosen):,}."
        )
    return Certificate.freeze(chosen, settings, changes.every_try, changes.dump, listed)


def try_of_model(
    propose: Callable[[float], pl.DataFrame],
    settings: CertifySettings,
    changes: Changes,
    limits: str | None,
) -> Certificate:
    """`propose` gives the model's changes that are at least so likely to be right.

    `limits` stands for the relations and rules that it keeps to, if any.
    """
    same = _at_this_claim(settings, limits, changes)
    for standing in (each for each in same if each.outcome.status == "open" and len(each.left)):
        if standing.lapsed or not standing.certificate.facts["rule"].is_in(changes.rules_off).any():
            return going_on(standing, changes)

    most, graph = None, changes.dump.graph.fingerprint
    for standing in changes.standings:
        other, status = standing.certificate, standing.outcome.status
        if (other.listed, other.graph, other.settings.removals) == (
            limits,
            graph,
            settings.removals,
        ):
            if status == "certified" and other.settings.precision >= settings.precision:
                most = None
            elif status == "rejected" and other.settings.precision <= settings.precision:
                most = max(len(other.facts) // 2, 1)
    candidates = changes.unsettled(
        propose(least_trusted(settings)), removals=settings.removals, precision=settings.precision
    )
    if len(chosen := trusted(candidates, settings, most)):
        return Certificate.freeze(chosen, settings, changes.every_try, changes.dump, limits)
    for standing in (each for each in same if each.outcome.status == "certified"):
        return standing.certificate
    raise KgvetError(
        f"the model trusts no unanswered {'removal' if settings.removals else 'new fact'} enough "
        f"for a precision of {settings.precision:g}.\n"
        f"{'Audit' if settings.removals else 'Review'} some more, or ask for a lower precision."
    )


def going_on(standing: Standing, changes: Changes) -> Certificate:
    """The try itself; or a fresh one on what is left of it, where that takes fewer answers.

    Going on with the sample costs more the less is left, and as much as a fresh try at about half.
    """
    old, (status, drawn, _, _) = standing.certificate, standing.outcome
    for other in (each for each in changes.standings if each.certificate.follows == old.id):
        return going_on(other, changes)
    if status != "open" or not 0 < 2 * len(standing.left) < len(old.facts) - drawn:
        return old
    settings = replace(old.settings, budget=max(old.settings.budget, CertifySettings().budget))
    return Certificate.freeze(
        standing.left, settings, changes.every_try, changes.dump, old.listed, old.id
    )


def _at_this_claim(
    settings: CertifySettings, listed: str | None, changes: Changes
) -> list[Standing]:
    """The latest first, each as it would stand with this budget, or its own if it has passed."""
    followed, standings = {each.follows for each in changes.certificates}, []
    for each in reversed(changes.certificates):
        same = replace(each.settings, budget=settings.budget) == settings
        if same and each.listed == listed and each.id not in followed:
            budget = max(settings.budget, each.settings.budget * each.was_shown(changes.of_samples))
            each = replace(each, settings=replace(settings, budget=budget))
            standings.append(changes.standing(each))
    return standings
