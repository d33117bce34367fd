"""The changes that the model would make, though nobody was asked about them."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from kgvet.graph.fact import FACT
from kgvet.graph.graph import fact_table
from kgvet.model.appraisals import Appraisals
from kgvet.rules.checking import ground
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.validation.belief import Belief
from kgvet.validation.certificate import COLUMNS
from kgvet.validation.pool import Pool

_MOST_BORNE_OUT, _MOST_OF_A_RULE = 50, 200_000


def proposals(
    belief: Belief,
    at_least: float,
    off: Collection[str],
    *,
    removals: bool,
    rules: Sequence[Rule] = (),
) -> pl.DataFrame:
    """`COLUMNS` for the unanswered facts that should come, or go, with this probability or more.

    They are those that the `rules` call for, if any are given. A change whose best rule is `off` is
    left out.
    """
    model, frames = belief.model, [COLUMNS.to_frame()]

    def likely(rows: Appraisals) -> tuple[np.ndarray, np.ndarray]:
        true = belief.of(rows)
        return (at := np.flatnonzero((1 - true if removals else true) >= at_least)), true[at]

    if not rules:
        at, true = likely(rows := (every := model.appraisals())[every.known == removals])
        table = model.graph.decode(rows.facts[at])
        frames.append(table.with_columns(probability=true, rule=model.rules(rows[at])))
    for rule in rules or _borne_out(belief, off):
        if rule.negative == removals:
            pool = Pool.of_instances(ground(rule, model.graph))
            facts = pool.facts[pool.known == removals]
            facts = facts[:: 1 + len(facts) // _MOST_OF_A_RULE]
            at, true = likely(model.appraise(pool.graph, facts))
            table = pool.graph.decode(facts[at])
            frames.append(table.with_columns(probability=true, rule=pl.lit(str(rule))))
    found = pl.concat(frames).filter(~pl.col("rule").is_in(list(off)).fill_null(False))
    answered = fact_table(answer.fact for answer in belief.answers())
    return found.unique(FACT, keep="first", maintain_order=True).join(
        answered, FACT, "anti", maintain_order="left"
    )


def _borne_out(belief: Belief, off: Collection[str]) -> list[Rule]:
    """The rules under which reviewers often confirmed new facts beyond the model's candidates."""
    model = belief.model
    answers = [
        a for a in belief.answers() if a.rule and a.verdict is not None and a.rule not in off
    ]
    facts = model.graph.encode(fact_table(answer.fact for answer in answers))
    beyond = (model.appraisals().positions(facts) < 0) & ~model.graph.knows(facts)
    schema = {"rule": pl.String, "true": pl.Boolean}
    table = pl.DataFrame([(a.rule, a.verdict) for a in answers], schema, orient="row").filter(
        beyond
    )
    shares = table.group_by("rule").agg(pl.mean("true"), pl.len()).filter(pl.col("true") >= 0.4)
    best = shares.sort("len", "rule", descending=True)["rule"][:_MOST_BORNE_OUT]
    return [parse_rule(text) for text in best]
