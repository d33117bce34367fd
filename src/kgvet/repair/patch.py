"""The facts to add and to remove, each with its reason."""

from collections import Counter
from collections.abc import Callable, Iterable

import polars as pl

from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.repair.changes import CertificateState, Changes
from kgvet.repair.conflicts import ADDS
from kgvet.repair.curated import Curated
from kgvet.repair.placing import graphs_of
from kgvet.repair.witnesses import witnesses_of
from kgvet.validation.belief import Belief
from kgvet.validation.certificate import expected_share
from kgvet.validation.reliability import mean_error_rates
from kgvet.validation.verdicts import Answer

SCHEMA = pl.Schema(
    dict.fromkeys((*FACT, "action", "reviewer", "rule", "basis"), pl.String)
    | dict.fromkeys(("probability", "risk"), pl.Float64)
    | dict.fromkeys(("witnesses", "certificate", "note", "source"), pl.String)
)
_GRAPHS_NAMED = 3


def patch(
    changes: Changes,
    belief: Callable[[], Belief],
    inferred: Iterable[pl.DataFrame] = (),
    quads: pl.LazyFrame | None = None,
    into: str | None = None,
) -> pl.DataFrame:
    """`inferred` are the model's own changes. With `quads`, each row has its named `graphs`.

    Its `grounds` are its witnesses as a list of facts.
    """
    frames = [
        changes.confirmed.with_columns(basis=pl.lit("confirmed")),
        certified_rows(changes, belief),
        *(
            rows.with_columns(basis=pl.lit("inferred"), risk=_flipped("probability"))
            for rows in inferred
        ),
    ]
    table = _joined(frames)
    table = table.with_columns(witnesses_of(changes.dump.graph, table))
    entailed = changes.entailed.with_columns(basis=pl.lit("entailed"), risk=0.0)
    table = pl.concat([table, _joined([entailed]).with_columns(entailed["grounds"])])
    probability = pl.col("probability").fill_null(_flipped("risk"))
    table = table.with_columns(probability).sort("action", "relation", "subject", "object")
    if quads is not None:
        grounds = (
            table.select("grounds").with_row_index("row").explode("grounds", empty_as_null=False)
        )
        witnesses = grounds.drop_nulls().unnest("grounds")
        table = table.with_columns(graphs_of(table.drop("grounds"), witnesses, quads, into))
    return table


def certified_rows(
    changes: Changes, belief: Callable[[], Belief], among: pl.DataFrame | None = None
) -> pl.DataFrame:
    """The rows that rest on certificates and curations, less their witnesses; or those `among` some
    facts. The risk is the model's, except in a list of the user's own."""
    frames = [
        SCHEMA.to_frame(),
        *(_certified(changes, each) for each in changes.states if each.in_patch),
        *(_curated(changes, each) for each in changes.curated),
    ]
    table = _joined(frames)
    table = table if among is None else table.join(among, FACT, "semi")
    # So far, only a list's rows have a risk.
    listed, chosen = table.drop_nulls("risk"), table.filter(pl.col("risk").is_null())
    if len(chosen):
        chosen = chosen.with_columns(probability=belief().of_table(chosen))
    return pl.concat(
        [
            listed.with_columns(probability=_flipped("risk")),
            chosen.with_columns(risk=_flipped("probability")),
        ]
    )


def reversed_patch(patch: pl.DataFrame) -> pl.DataFrame:
    """What undoes it. The other columns still give the reasons for the change that is undone."""
    return patch.with_columns(action=pl.when(ADDS).then(pl.lit("remove")).otherwise(pl.lit("add")))


def summary(patch: pl.DataFrame) -> str:
    """It holds no user's text, so it is safe in any comment."""
    added = len(patch.filter(ADDS))
    counts = patch["basis"].value_counts().sort("count", "basis", descending=True)
    bases = ", ".join(f"{count:,} {basis}" for basis, count in counts.rows())
    return (
        f"The patch adds {added:,} fact{'s' * (added != 1)} and removes {len(patch) - added:,}"
        + (f" ({bases}). Expected errors: {patch['risk'].sum():,.1f}." if bases else ".")
    )


def destinations(patch: pl.DataFrame) -> str | None:
    """Which named graphs the additions go to, if the graph has any."""
    if "graphs" not in patch or (added := patch.filter(ADDS)).is_empty():
        return None
    counts = Counter(graph for graphs in added["graphs"].to_list() for graph in graphs)
    named = [f"{count:,} to {graph}" for graph, count in counts.most_common(_GRAPHS_NAMED)]
    more = f", and the rest to {len(counts) - len(named):,} others" * (len(counts) > len(named))
    return f"Of the additions, {', '.join(named)}{more}."


def _flipped(column: str) -> pl.Expr:
    """From a probability of being true to the risk of the change, or back."""
    return pl.when(ADDS).then(1 - pl.col(column)).otherwise(column)


def _certified(changes: Changes, state: CertificateState) -> pl.DataFrame:
    """The model does not know what a user's list has going for it, so there a row's risk is the
    sample's share of errors. The facts that left the list without a no are taken to be right, so
    their share of the errors falls on the rest."""
    certificate, (_, drawn, confirmed, _) = state.certificate, state.outcome
    answers = _answers(changes, certificate.facts[:drawn].select(FACT).rows())
    rows = _on_a_sample(state.left, answers, certificate.id)
    if not certificate.is_a_list:
        return rows
    undrawn, removals = certificate.facts[drawn:], certificate.settings.removals
    denied = fact_table(fact for fact, true in changes.verdicts.items() if true == removals)
    share = 1 - expected_share(confirmed, drawn)
    errors = share * len(undrawn) - len(undrawn.join(denied, FACT, "semi"))
    doubt = min(max(errors / len(rows), share), 1)
    # A reviewer may confirm a wrong change, or deny a right one.
    lenient, harsh = mean_error_rates(answers, changes.reviewers)
    if removals:
        lenient, harsh = harsh, lenient
    return rows.with_columns(risk=lenient + (1 - lenient - harsh) * doubt)


def _curated(changes: Changes, curated: Curated) -> pl.DataFrame:
    sample = [fact for each in curated.record.rounds if any(each.bets) for fact in each.drawn[0]]
    return _on_a_sample(curated.left, _answers(changes, sample), curated.name)


def _answers(changes: Changes, sample: Iterable[Triple]) -> list[Answer]:
    return [answer for fact in sample for answer in changes.said.get(fact, ())]


def _on_a_sample(rows: pl.DataFrame, answers: list[Answer], id: str) -> pl.DataFrame:
    return rows.with_columns(
        reviewer=pl.lit(", ".join(sorted({answer.reviewer for answer in answers}))),
        basis=pl.lit("certified"),
        certificate=pl.lit(id),
    )


def _joined(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(
        frame.match_to_schema(SCHEMA, missing_columns="insert", extra_columns="ignore")
        for frame in frames
    )
