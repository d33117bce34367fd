"""The changes that a curation may ask about or certify."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgvet.compute import IntArray
from kgvet.errors import KgvetError
from kgvet.graph.dump import HAS_BLANK
from kgvet.graph.graph import Graph
from kgvet.model.appraisals import Appraisals
from kgvet.model.fact_model import FactModel
from kgvet.rules.checking import ground
from kgvet.rules.rule import Rule
from kgvet.validation.pool import Pool

_LIKELY, _FEWEST, _MOST = 0.0, 5_000, 400_000
"""Changes with these prior log odds or more are taken, within these numbers."""

_MOST_OF_A_RULE = 50_000


@dataclass(frozen=True, eq=False)
class Candidates:
    appraisals: Appraisals
    table: pl.DataFrame
    """For each: the fact, its `action`, and the `rule` that speaks for the change."""

    @classmethod
    def of(
        cls, model: FactModel, heads: Sequence[str], rules: Sequence[Rule], off: Collection[str]
    ) -> Candidates:
        """Finds the candidates of the `heads` and `rules`, if given; none of a rule that is off.

        No one can be asked about a blank node, and no patch in RDF could name it.
        """
        graph, texts = model.graph, None
        if rules:
            facts, texts = _at_stake(graph, rules)
            rows = model.appraise(graph, facts)
        else:
            rows = model.appraisals(graph.relations.numbers(heads) if heads else None)
        odds, at = rows.for_change, np.arange(len(rows))
        if heads:
            at = at[np.isin(rows.facts[:, 1], graph.relations.numbers(heads))]
        count = int(np.clip((odds[at] > _LIKELY).sum(), _FEWEST, _MOST))
        if count < len(at):
            at = np.sort(at[np.argpartition(-odds[at], count)[:count]])
        rows = rows[at]
        table = graph.decode(rows.facts).with_columns(
            action=pl.Series(["add", "remove"]).gather(rows.known.astype(int)),
            rule=model.rules(rows) if texts is None else texts.gather(at),
        )
        is_off = pl.col("rule").is_in(list(off))
        kept = table.select(~(HAS_BLANK | is_off.fill_null(False))).to_series()
        return cls(rows[kept.to_numpy()], table.filter(kept))


def _at_stake(graph: Graph, rules: Sequence[Rule]) -> tuple[IntArray, pl.Series]:
    """The new facts that the rules yield and the known ones that they deny, each with its rule.

    The model knows only the graph's own terms, so a fact with another is left out.
    """
    by_rule = []
    sizes = [len(graph.entities), len(graph.relations), len(graph.entities)]
    for rule in rules:
        pool = Pool.of_rule(ground(rule, graph))
        facts = pool.facts[(pool.known == rule.negative) & (pool.facts < sizes).all(axis=1)]
        by_rule.append(facts[:: 1 + len(facts) // _MOST_OF_A_RULE])
    facts, first = np.unique(np.concatenate(by_rule), axis=0, return_index=True)
    if not len(facts):
        raise KgvetError(
            "these rules call for no change in the graph's own terms.\n"
            "For a rule with new terms, use `kgvet review` and `kgvet certify`."
        )
    owner = np.repeat(np.arange(len(rules)), [len(each) for each in by_rule])[first]
    return facts, pl.Series("rule", list(map(str, rules))).gather(owner)
