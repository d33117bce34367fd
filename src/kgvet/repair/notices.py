"""What a person should know before applying a patch, in sentences."""

from collections.abc import Iterator

import polars as pl

from kgvet.graph.fact import FACT
from kgvet.graph.names import Names
from kgvet.repair.changes import (
    CONFLICT,
    DROPPED,
    LOST_NODE,
    NEGATED,
    UNKNOWN,
    CertificateState,
    Changes,
)
from kgvet.repair.curated import Curated

_EXAMPLES = 2
_HELD_BACK = {
    NEGATED: "that the graph says are false",
    DROPPED: "dropped upstream after a yes",
    UNKNOWN: "with an unknown term",
    LOST_NODE: "on a blank node that this dump has changed",
    CONFLICT: "in conflict",
}


def notices(
    changes: Changes, names: Names, *, advise: bool = True, open_attempts: bool = True
) -> Iterator[str]:
    """To `advise` is to name the commands that help."""

    def examples(facts: pl.DataFrame) -> str:
        shown = facts.select(FACT).unique(maintain_order=True)
        words = [
            f"{s} –{r}→ {o}" for s, r, o in (map(names.name, f) for f in shown[:_EXAMPLES].rows())
        ]
        return "; ".join(words) + ("; ..." if len(shown) > _EXAMPLES else ".")

    for reason, words in _HELD_BACK.items():
        if len(held := changes.held_back.filter(reason=reason)):
            yield f"Held back: {_facts(len(held))} {words}: {examples(held)}"
    if len(
        doubts := changes.conflicts.filter(~pl.col("blocking")).unique(FACT, maintain_order=True)
    ):
        yield (
            f"Possible conflict: the patch adds {_facts(len(doubts))} beside a value that the "
            f"graph has, where one value is usual: {examples(doubts)}"
        )
    if advise and changes.concerns():
        yield "`kgvet held-back` lists these, and `kgvet resolve` asks about them."
    if waiting := changes.decisions.waiting:
        ids = " ".join(rule.id for rule in waiting[:_EXAMPLES])
        yield (
            f"{len(waiting):,} of the accepted rules add no facts, since they were accepted before "
            "that did so."
            + f" If they always hold, accept them again: `kgvet accept {ids}`."
            * advise
        )
    for state in changes.states:
        is_open = state.outcome.status == "open" and not state.lapsed
        if (open_attempts or not is_open) and (notice := _of_certificate(state, changes)):
            yield notice
        if state.certificate.was_shown(changes.of_samples) and len(
            gone := changes.dropped_since(state.certificate)
        ):
            yield f"Left out: {_facts(len(gone))} certified, but dropped upstream: {examples(gone)}"
    for curated in changes.curated:
        if curated.record.graph != changes.dump.graph.fingerprint:
            yield from _of_curation(curated, advise)
    if advise and any(state.lapsed for state in changes.states):
        yield "`kgvet certify --top-up` asks the further questions."


def _of_certificate(state: CertificateState, changes: Changes) -> str | None:
    certificate, left = state.certificate, _facts(len(state.left))
    if state.lapsed:
        return (
            f"Certificate {certificate.id} needs topping up: its sample no longer shows "
            f"{100 * certificate.settings.precision:g}% for the {left} left of it, so they are out "
            "of the patch."
        )
    if state.in_patch and certificate.graph != changes.dump.graph.fingerprint:
        return f"Certificate {certificate.id} is kept: it still holds for the {left} left of it."
    if state.in_patch or state.left.is_empty():
        return None
    if state.outcome.status == "rejected" and certificate.was_shown(changes.of_samples):
        return (
            f"Certificate {certificate.id} no longer holds: later answers speak against it, so "
            f"the {left} left of it are out of the patch."
        )
    if state.outcome.status == "open" and certificate is changes.certificates[-1]:
        return f"Certificate {certificate.id} is still open, so its {left} are not in the patch."
    return None


def _of_curation(curated: Curated, advise: bool) -> Iterator[str]:
    """After a new dump. It says nothing once the dump has taken up all that was certified."""
    if len(curated.left):
        yield f"{curated.name.capitalize()} is kept: it certifies {_facts(len(curated.left))}."
    elif curated.is_worth_going_on:
        advice = " `kgvet curate` goes on with it." * advise
        yield f"{curated.name.capitalize()} needs more answers to certify what is left.{advice}"


def _facts(count: int) -> str:
    return f"{count:,} fact{'s' * (count != 1)}"
