"""The project's rules as a person reads them: in order, filtered, and with what each would do."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from kgvet.arrays import spread
from kgvet.errors import KgvetError, NothingToReviewError, require_choice
from kgvet.graph.fact import FACT
from kgvet.graph.graph import Graph, fact_table
from kgvet.mining.table import AT_STAKE
from kgvet.project.models import Models
from kgvet.project.repairs import Repairs
from kgvet.project.reviews import Reviews
from kgvet.project.rules import Rulebook, RuleLike
from kgvet.repair.check import all_violations
from kgvet.repair.entailment import ENTAILED
from kgvet.repair.ranking import ranking, unranked
from kgvet.repair.witnesses import witnesses_of
from kgvet.rules.checking import graph_for, ground
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.rules.search import rules_matching
from kgvet.settings import ORDERS, FilterSettings, ReviewSettings
from kgvet.store import files
from kgvet.store.contents import Contents
from kgvet.store.folder import Folder, NewPart
from kgvet.store.rules import RuleStore
from kgvet.validation.pool import Pool
from kgvet.validation.rule_set import reviewable
from kgvet.validation.verdicts import agreed, current

_MOST_MODELLED = 1_000_000
"""In a graph with more facts, the model would hold up the list, so confidence alone ranks."""

_MOST_MODELLED_QUICKLY = 100_000
"""Up to so many facts, the model takes a few seconds, and even a quick list waits for its order."""

_MOST_SHOWN = 100_000
_REVIEWED = {"confidence": "reviewed", "low": "reviewed_low", "high": "reviewed_high"}


class Preview(NamedTuple):
    """What accepting some rules would do."""

    entailed: pl.DataFrame
    """The facts that they would bring into the patch, each with its `rule` and `witnesses`."""
    kept_out: pl.DataFrame
    """The rules' new facts that a verdict, a constraint or an earlier dump would keep out."""
    violations: pl.DataFrame
    """What `check` would report of them."""
    against: pl.DataFrame
    """The facts whose `verdict` speaks against a `rule`."""


class Listing:
    def __init__(
        self,
        folder: Folder,
        contents: Contents,
        rules: RuleStore,
        rulebook: Rulebook,
        models: Models,
        reviews: Reviews,
        repairs: Repairs,
    ) -> None:
        self._folder, self._contents, self._rules = folder, contents, rules
        self._rulebook, self._models = rulebook, models
        self._reviews, self._repairs = reviews, repairs

    def table(self, sort: str, filters: FilterSettings, quick: bool = False) -> pl.DataFrame:
        require_choice("sort", sort, ORDERS)
        rules, graph = self._rules.table(), self._contents.graph()
        no_number = pl.lit(None, pl.UInt32).alias("number")
        if quick and sort == "score":
            numbered = unranked(rules).with_columns(no_number)
        elif quick and _MOST_MODELLED_QUICKLY < len(graph.facts) <= _MOST_MODELLED:
            numbered = ranking(rules, graph, None).with_columns(no_number)
            rules = numbered.select("id").join(rules, "id", maintain_order="left")
        else:
            numbered = self._ranking(rules).with_row_index("number", 1)
        table = rules.join(numbered, "id", maintain_order="left").with_columns(at_stake=AT_STAKE)
        table = self.filtered(table, filters)
        if sort == "reviewed":
            table = self.with_reviews(table)
        if sort == "score":
            return table
        if sort == "sure":
            return table.sort("number", maintain_order=True)
        return table.sort(sort, "number", descending=[True, False], nulls_last=True)

    def filtered(self, rules: pl.DataFrame, filters: FilterSettings) -> pl.DataFrame:
        tests = [pl.lit(True)]
        if filters.relation:
            lexicon, heads = self._contents.lexicon(), set(rules["head"])
            terms = [r if r in heads else lexicon.term("relation", r) for r in filters.relation]
            tests.append(pl.col("head").is_in(terms))
        wanted = {"status": filters.status, "origin": filters.origin}
        tests += [pl.col(name) == value for name, value in wanted.items() if value]
        if filters.polarity:
            tests.append(pl.col("negative") == (filters.polarity == "negative"))
        if filters.constraints is not None:
            tests.append(pl.col("constraint") == filters.constraints)
        return rules_matching(rules.filter(tests), self._contents.names(), filters.text or "")

    def with_reviews(self, rules: pl.DataFrame) -> pl.DataFrame:
        """With each one's true confidence and interval, which are null before any verdict."""
        if "reviewed" in rules:
            return rules
        schema = dict.fromkeys(_REVIEWED.values(), pl.Float64) | {"answered": pl.Int64}
        found = pl.DataFrame(schema={"rule": pl.String} | schema)
        chosen = reviewable(rules.filter(pl.col("status") != "off"))
        if chosen and self._folder.log.since(0):
            with suppress(NothingToReviewError):
                estimates = self._reviews.of_rules(chosen, ReviewSettings(), True).estimates()
                found = estimates.rename(_REVIEWED).select(found.columns)
        return rules.join(found, "rule", "left", maintain_order="left")

    def at_stake(self, typed: RuleLike) -> pl.DataFrame:
        """Of a rule with very many new facts, an even sample."""
        graph, facts = self._changes_of(rule := self._rulebook.rule(typed), _MOST_SHOWN)
        table = facts.join(self._verdicts(), FACT, "left", maintain_order="left")
        chances = pl.Series([None] * len(table), dtype=pl.Float64)
        if len(table) and (rule.negative or not rule.forbids):
            chances = pl.Series(self._models.belief(rules=[rule]).of_table(facts), dtype=pl.Float64)
        table = table.with_columns(probability=pl.coalesce(pl.col("verdict").cast(float), chances))
        table = table.with_columns(witnesses_of(graph, table))
        return table.sort("probability", descending=not rule.forbids, maintain_order=True)

    def examples(self, typed: RuleLike, count: int) -> pl.DataFrame:
        graph, facts = self._changes_of(self._rulebook.rule(typed), count)
        return facts.with_columns(witnesses_of(graph, facts))

    def with_witnesses(self, facts: pl.DataFrame) -> pl.DataFrame:
        rules = [parse_rule(text) for text in facts["rule"].drop_nulls().unique()]
        return facts.with_columns(witnesses_of(graph_for(self._contents.dump(), rules), facts))

    def preview(self, typed: Iterable[RuleLike]) -> Preview:
        rules, changes = [self._rulebook.rule(each) for each in typed], self._repairs.changes()
        accepted, dump = changes.decisions.entailing, changes.dump
        more = [rule for rule in rules if not rule.forbids and rule not in accepted]
        entailed, kept_out = ENTAILED.to_frame(), fact_table([])
        if more:
            entailed = changes.entailed_by([*accepted, *more])
            kept_out = pl.concat(self._rulebook.instances(rule) for rule in more).filter(
                known=False
            )
            for taken in (entailed, changes.confirmed, changes.certified_rows()):
                kept_out = kept_out.join(taken, FACT, "anti")
            entailed = entailed.join(changes.entailed, FACT, "anti", maintain_order="left")
        forbidding = [rule for rule in rules if rule.forbids]
        violations = all_violations(graph_for(dump, forbidding), forbidding)
        verdicts = self._verdicts()
        return Preview(
            entailed.drop("action", "grounds"),
            kept_out.select(FACT).unique(maintain_order=True),
            violations.join(verdicts.filter("verdict"), FACT, "anti", maintain_order="left"),
            _against(rules, dump.graph, verdicts),
        )

    def _changes_of(self, rule: Rule, most: int) -> tuple[Graph, pl.DataFrame]:
        """An even sample of its new facts or its violations, and a graph that has their terms."""
        dump = self._contents.dump()
        if rule.forbids:
            facts = all_violations(graph := graph_for(dump, [rule]), [rule]).select(FACT)
            facts = facts[spread(np.arange(len(facts)), most)]
        else:
            pool = Pool.of_instances(ground(rule, dump.graph))
            graph, new = pool.graph, pool.facts[~pool.known]
            facts = graph.decode(spread(new, most))
        return graph, facts.with_columns(rule=pl.lit(str(rule)))

    def _verdicts(self) -> pl.DataFrame:
        verdicts = agreed(current(self._folder.log.since(0)))
        said = pl.Series("verdict", verdicts.values(), pl.Boolean)
        return fact_table(verdicts).with_columns(said)

    def _ranking(self, rules: pl.DataFrame) -> pl.DataFrame:
        """It is kept while the graph and the rules stay the same, so that no decision and no answer
        changes a rule's number."""
        graph, parts = self._contents.graph(), self._folder.parts()
        basis = (
            graph.fingerprint,
            "".join((rules["id"] + rules["origin"]).sort()),
            parts.get("rules"),
        )
        stamp = hashlib.blake2s(repr(basis).encode()).hexdigest()
        if (part := parts.get("listing")) and part.details["stamp"] == stamp:
            with suppress(KgvetError):
                return self._contents.read("listing", part, files.read_table)
        if rules.is_empty():
            return unranked(rules)
        is_small = len(graph.facts) <= _MOST_MODELLED
        table = ranking(rules, graph, self._models.belief().model if is_small else None)
        with suppress(KgvetError):  # A project that is only readable ranks them each time.
            new = NewPart(partial(files.write_table, table), graph.fingerprint, {"stamp": stamp})
            self._folder.save({"listing": new})
        return table


def folded(listing: pl.DataFrame) -> pl.DataFrame:
    """The first rule of each group, with how many are `alike`. A decided rule keeps its row."""
    listing = listing.with_columns(place=pl.coalesce("number", pl.int_range(pl.len())))
    is_first = pl.col("place") == pl.col("place").min().over("group")
    is_shown = is_first | (pl.col("status") != "open")
    alike = pl.when(is_first).then((~is_shown).sum().over("group"))
    return listing.with_columns(alike=alike).filter(is_shown).drop("place")


def _against(rules: Sequence[Rule], graph: Graph, verdicts: pl.DataFrame) -> pl.DataFrame:
    """The noes on the instances of positive rules, and the yeses on those of negative ones."""
    frames = [verdicts.clear().with_columns(rule=pl.lit(None, pl.String))]
    for rule in rules:
        if len(own := verdicts.filter(relation=rule.head.relation, verdict=rule.negative)):
            grounding = ground(rule, graph)
            own = own.filter(grounding.yields(grounding.graph.encode(own)))
            frames.append(own.with_columns(rule=pl.lit(str(rule))))
    return pl.concat(frames)
