"""The facts to add and to remove, each with its reason."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
import polars as pl

from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import Graph
from kgvet.rules.grounding import Grounding
from kgvet.rules.parser import parse_rule
from kgvet.validation.certificate import Certificate, expected_share
from kgvet.validation.verdicts import Answer, agreed

SCHEMA = pl.Schema(
    dict.fromkeys((*FACT, "action", "reviewer", "rule", "basis"), pl.String)
    | dict.fromkeys(("probability", "risk"), pl.Float64)
    | dict.fromkeys(("witnesses", "certificate"), pl.String)
)
ADDS = pl.col("action") == "add"
_BLOCK = 1 << 19


def patch(
    graph: Graph,
    verdicts: Sequence[Answer],
    certificates: Sequence[Certificate],
    inferred: Mapping[str, pl.DataFrame],
) -> pl.DataFrame:
    """`inferred` holds the model's own changes for each action.

    A fact that has a verdict goes by that alone. Any other goes by the first certificate that
    covers it, or else by the model.
    """
    outcomes, by_fact = agreed(verdicts), defaultdict(list)
    for answer in verdicts:
        by_fact[answer.fact].append(answer)
    parts = [
        _answered(outcomes, by_fact),
        *_certified(graph, certificates, outcomes, by_fact),
        *(t.with_columns(action=pl.lit(a), basis=pl.lit("inferred")) for a, t in inferred.items()),
    ]
    table = pl.concat(part.match_to_schema(SCHEMA, missing_columns="insert") for part in parts)
    table = table.unique(FACT, keep="first", maintain_order=True).drop_nulls("action")
    table = table.filter(pl.Series(graph.knows(graph.encode(table))) != ADDS)
    risk = pl.when(ADDS).then(1 - pl.col("probability")).otherwise("probability")
    table = table.with_columns(risk=risk).sort("action", "relation", "subject", "object")
    return table.with_columns(witnesses=_witnesses(graph, table))


def reversed_patch(patch: pl.DataFrame) -> pl.DataFrame:
    """What undoes it. The other columns still give the reasons for the change that is undone."""
    return patch.with_columns(action=pl.when(ADDS).then(pl.lit("remove")).otherwise(pl.lit("add")))


def repaired(graph: Graph, texts: pl.DataFrame, patch: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """In blocks. `texts` are the statements that were set apart from the graph as names."""
    blocks = (graph.facts[start : start + _BLOCK] for start in range(0, len(graph.facts), _BLOCK))
    for facts in chain(
        map(graph.decode, blocks), texts.unique(maintain_order=True).iter_slices(_BLOCK)
    ):
        yield facts.join(patch, FACT, "anti", maintain_order="left")
    yield patch.filter(ADDS).select(FACT)


def summary(patch: pl.DataFrame) -> str:
    added = len(patch.filter(ADDS))
    bases = ", ".join(
        f"{n:,} {basis}" for basis, n in patch["basis"].value_counts(sort=True).rows()
    )
    return (
        f"The patch adds {added:,} fact{'s' * (added != 1)} and removes {len(patch) - added:,}"
        + (f" ({bases}). Expected errors: {patch['risk'].sum():,.1f}." if bases else ".")
    )


def covers_changes(certificate: Certificate, graph: Graph) -> bool:
    """Whether it can go into a patch. Leaving out the facts that change nothing would void it."""
    known = graph.knows(graph.encode(certificate.facts))
    unchanged = known != certificate.settings.removals
    return certificate.graph == graph.fingerprint and not unchanged.any()


def _answered(
    outcomes: Mapping[Triple, bool | None], by_fact: Mapping[Triple, list[Answer]]
) -> pl.DataFrame:
    """A fact that is disputed or in doubt gets no action, which keeps it out of the patch."""
    rows = []
    for fact, true in outcomes.items():
        backing = [answer for answer in by_fact[fact] if answer.verdict == true]
        action = None if true is None else "add" if true else "remove"
        rule = next((answer.rule for answer in reversed(backing) if answer.rule), None)
        reviewers = ", ".join(answer.reviewer for answer in backing)
        rows.append((*fact, action, reviewers, rule, "confirmed", float(bool(true))))
    return pl.DataFrame(rows, list(SCHEMA.items())[:8], orient="row")


def _certified(
    graph: Graph,
    certificates: Sequence[Certificate],
    outcomes: Mapping[Triple, bool | None],
    by_fact: Mapping[Triple, list[Answer]],
) -> Iterator[pl.DataFrame]:
    for certificate in certificates:
        status, drawn, confirmed, _ = certificate.outcome(outcomes)
        if status == "certified" and covers_changes(certificate, graph):
            removals, right = certificate.settings.removals, expected_share(confirmed, drawn)
            names = {a.reviewer for fact in certificate.sample[:drawn] for a in by_fact[fact]}
            yield certificate.facts.with_columns(
                pl.col("probability").fill_null(1 - right if removals else right),
                action=pl.lit("remove" if removals else "add"),
                reviewer=pl.lit(", ".join(sorted(names))),
                basis=pl.lit("certified"),
                certificate=pl.lit(certificate.id),
            )


def _witnesses(graph: Graph, table: pl.DataFrame) -> pl.Series:
    """One way in which each fact's rule yields it, if it still does."""
    texts, facts = pl.Series([None] * len(table), dtype=pl.String), table.with_row_index("at")
    for (text,), own in facts.drop_nulls("rule").group_by("rule"):
        grounding = Grounding(parse_rule(text), graph)
        numbered = grounding.graph.encode(own)
        if len(yielded := np.flatnonzero(grounding.yields(numbered))):
            texts.scatter(own["at"][yielded], grounding.witness_texts(numbered[yielded]))
    return texts
