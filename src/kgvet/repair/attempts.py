"""The attempts at a certificate: which comes next, and where each stands."""

import logging
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from kgvet.errors import KgvetError
from kgvet.repair.changes import CertificateState, Changes
from kgvet.repair.curated import Curated
from kgvet.settings import CertifySettings
from kgvet.validation.certificate import Certificate, least_trusted, list_digest, trusted

_ATTEMPTS = (
    dict.fromkeys(("id", "status", "action"), pl.String)
    | dict.fromkeys(("precision", "level"), pl.Float64)
    | dict.fromkeys(("facts", "attempt", "asked", "confirmed"), pl.Int64)
    | dict.fromkeys(("stale", "in_patch"), pl.Boolean)
    | {"left": pl.Int64, "bound": pl.Float64, "lapsed": pl.Boolean}
)
_log = logging.getLogger("kgvet")


def attempts_table(changes: Changes) -> pl.DataFrame:
    rows = []
    for state in changes.states:
        each, (status, drawn, confirmed, _) = state.certificate, state.outcome
        settings, left = each.settings, len(state.left)
        claim = "remove" if settings.removals else "add", settings.precision, settings.level
        counts = len(each.facts), each.attempt, drawn, confirmed
        use = each.graph != changes.dump.graph.fingerprint, state.in_patch
        rest = left, each.bound(changes.of_samples, left) if left else None, state.lapsed
        rows.append((each.id, status, *claim, *counts, *use, *rest))
    return pl.DataFrame(
        rows + [_of_curation(c, changes) for c in changes.curated], _ATTEMPTS, orient="row"
    )


def _of_curation(curated: Curated, changes: Changes) -> tuple[object, ...]:
    record, ledger, left = curated.record, curated.ledger, len(curated.left)
    claim = "change", record.settings.precision, record.settings.level
    counts = int((ledger.exposures > 0).sum()), 1, ledger.drawn, ledger.confirmed
    use = record.graph != changes.dump.graph.fingerprint, left > 0
    rest = left, 1 - curated.most_errors / left if left else None, False
    return curated.name, "certified" if left else "open", *claim, *counts, *use, *rest


def attempt_of_list(
    facts: pl.DataFrame, settings: CertifySettings, changes: Changes
) -> Certificate:
    """The set is the part of the list that would enter the patch on the certificate's strength.

    Of a list that changes nothing, such as the graph's own facts, it is the unanswered part.
    """
    if facts.is_empty():
        raise KgvetError("the list of facts is empty, so there is nothing to certify.")
    listed, facts, removals = list_digest(facts), facts.unique(), settings.removals
    for state in _at_this_claim(settings, listed, changes):
        if state.outcome.status != "rejected":
            return going_on(state, changes)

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
    return Certificate.freeze(chosen, settings, changes.every_attempt, changes.dump, listed)


def attempt_of_model(
    propose: Callable[[float], pl.DataFrame],
    settings: CertifySettings,
    changes: Changes,
    limits: str | None,
) -> Certificate:
    """`propose` gives the model's changes that are at least so likely to be right.

    `limits` stands for the relations and rules that it keeps to, if any.
    """
    same = _at_this_claim(settings, limits, changes)
    for state in (each for each in same if each.outcome.status == "open" and len(each.left)):
        if state.lapsed or not state.certificate.facts["rule"].is_in(changes.rules_off).any():
            return going_on(state, changes)

    most, graph = None, changes.dump.graph.fingerprint
    for state in changes.states:
        other, status = state.certificate, state.outcome.status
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
        return Certificate.freeze(chosen, settings, changes.every_attempt, changes.dump, limits)
    for state in (each for each in same if each.outcome.status == "certified"):
        return state.certificate
    raise KgvetError(
        f"the model trusts no unanswered {'removal' if settings.removals else 'new fact'} enough "
        f"for a precision of {settings.precision:g}.\n"
        f"{'Audit' if settings.removals else 'Review'} some more, or ask for a lower precision."
    )


def going_on(state: CertificateState, changes: Changes) -> Certificate:
    """The attempt itself; or a fresh one on what is left of it, where that takes fewer answers.

    Going on with the sample costs more the less is left: at about half, as much as a fresh one.
    """
    old, (status, drawn, _, _) = state.certificate, state.outcome
    for other in (each for each in changes.states if each.certificate.follows == old.id):
        return going_on(other, changes)
    if status != "open" or not 0 < 2 * len(state.left) < len(old.facts) - drawn:
        return old
    settings = replace(old.settings, budget=max(old.settings.budget, CertifySettings().budget))
    return Certificate.freeze(
        state.left, settings, changes.every_attempt, changes.dump, old.listed, old.id
    )


def _at_this_claim(
    settings: CertifySettings, listed: str | None, changes: Changes
) -> list[CertificateState]:
    """The latest first, each as it would stand with this budget, or its own if it has passed."""
    followed, states = {each.follows for each in changes.certificates}, []
    for each in reversed(changes.certificates):
        same = replace(each.settings, budget=settings.budget) == settings
        if same and each.listed == listed and each.id not in followed:
            budget = max(settings.budget, each.settings.budget * each.was_shown(changes.of_samples))
            each = replace(each, settings=replace(settings, budget=budget))
            states.append(changes.state_of(each))
    return states
