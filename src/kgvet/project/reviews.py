"""Opens a project's reviews, and asks the model that is behind them."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from kgvet.errors import KgvetError, NothingToReviewError
from kgvet.graph.fact import Triple
from kgvet.graph.graph import fact_table
from kgvet.graph.lexicon import Kind
from kgvet.graph.schema import Selection
from kgvet.mining.thresholds import left_out
from kgvet.project.models import Models
from kgvet.project.rules import Rulebook, RuleLike
from kgvet.repair.changes import Changes
from kgvet.repair.explanation import Explanation, Reason, explain, reasons_for
from kgvet.repair.patch import certified_rows
from kgvet.repair.refinement import Refinement, refine
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.settings import Origin, ReviewSettings
from kgvet.store.contents import Contents
from kgvet.store.folder import CACHES, Folder
from kgvet.store.rules import RuleStore
from kgvet.validation.accuracy import Accuracy
from kgvet.validation.audit import Audit, AuditedFacts
from kgvet.validation.colt.methods import colt_validator
from kgvet.validation.error_search import Search
from kgvet.validation.estimator import Estimator
from kgvet.validation.pool import Pool
from kgvet.validation.review import Review
from kgvet.validation.rule_set import RuleSet, reviewable
from kgvet.validation.shared_review import SharedReview
from kgvet.validation.validator import Estimate

_KINDS: tuple[Kind, ...] = ("entity", "relation", "entity")
_log = logging.getLogger("kgvet")


class Reviews:
    def __init__(
        self,
        folder: Folder,
        contents: Contents,
        rules: RuleStore,
        rulebook: Rulebook,
        models: Models,
    ) -> None:
        self._folder, self._contents = folder, contents
        self._rules, self._rulebook, self._models = rules, rulebook, models

    def revision(self) -> object:
        parts = self._folder.parts()
        derived = [
            part.path
            for name, part in parts.items()
            if name not in CACHES
            and (not name.startswith("certificate") or part.details.get("discarded"))
        ]
        return derived, self._rules.revision(), self._folder.opinions.revision()

    def of_facts(self, facts: pl.DataFrame, settings: ReviewSettings, persist: bool) -> Review:
        pool = Pool.of_facts(self._contents.graph(), facts, listed=True)
        return self._of_pool(pool, settings, persist)

    def of_rule(self, rule: RuleLike, settings: ReviewSettings, persist: bool) -> Review:
        (meant,) = self._rulebook.for_review([rule], persist=persist)
        pool = Pool.of_rule(self._rulebook.grounding(meant))
        if pool.sampled_from:
            _log.warning(
                f"The rule has about {pool.sampled_from:,} instances, so this review "
                f"covers a uniform sample of {len(pool.facts):,}."
            )
        return self._of_pool(pool, settings, persist)

    def estimate(self, rule: RuleLike) -> tuple[Estimate, int]:
        review = self._of_pool(Pool.of_rule(self._rulebook.grounding(rule)), ReviewSettings(), True)
        return review.estimate(), review.decided

    def of_rules(
        self, rules: Iterable[RuleLike] | None, settings: ReviewSettings, persist: bool
    ) -> Review:
        """None stands for all rules that are not off. Each answered fact counts, sampled or not."""
        chosen = self._all() if rules is None else self._rulebook.for_review(rules, persist=persist)
        if settings.method != "evidence":
            raise KgvetError(f"the method {settings.method} takes one rule. Use evidence.")
        belief, stored = self._models.belief(persist, chosen), self._rules.active(tried=True)
        wanted = fact_table({line.fact for line in belief.log.since(0)})
        pool = RuleSet.of(chosen, belief.model.graph, stored, wanted, settings.seed)
        return SharedReview(pool, belief, settings)

    def audit(self, relation: str | None, settings: ReviewSettings, persist: bool) -> Review:
        graph, number = self._contents.graph(), None
        if relation is not None:
            term = self._contents.lexicon().of_facts().term("relation", str(relation))
            number = int(graph.relations.numbers([term])[0])
        pool = AuditedFacts.of(graph, number, self._schema(), self._rules.decisions().constraints)
        if not len(pool.facts):
            raise NothingToReviewError("the graph has only a schema. Name a relation to audit.")
        belief = self._models.belief(persist)
        search = Search(pool, [at for _, at in pool.violations], belief, settings.seed)
        return Audit(pool, search, belief.log, settings)

    def accuracy(self, settings: ReviewSettings) -> Estimate:
        """Estimates the graph's accuracy as an audit does, but with no search for errors."""
        if not len((pool := AuditedFacts.of(self._contents.graph(), None, self._schema())).facts):
            return Estimate(None, 0.0, 1.0)
        accuracy = Accuracy(pool, self._models.belief)
        return Audit(pool, accuracy, self._models.log(), settings).estimate()

    def last_reviewed(self) -> Rule | None:
        texts = [line.rule for line in self._folder.log.since(0) if line.rule]
        if not texts or (rule := parse_rule(texts[-1])).id in self._rules.ids_off():
            return None
        relations = [atom.relation for atom in rule.body + rule.exceptions]
        return rule if (self._contents.graph().relations.numbers(relations) >= 0).all() else None

    def refine(self, rule: RuleLike, *, store: bool) -> Refinement | None:
        def review_of(pool: Pool, refined: bool) -> Review:
            return self._of_pool(pool, ReviewSettings(), True, "refined" if refined else "written")

        if (grounding := self._rulebook.grounding(rule)).rule.is_constraint:
            raise KgvetError(
                "a constraint cannot be refined. Write a narrower one, and accept that."
            )
        found = refine(grounding, review_of, self._contents.type_relation())
        if found and store:
            self._rules.add([found.rule], "refined", found.improves)
        return found

    def explain(self, typed: Triple, changes: Changes) -> Explanation:
        """A term that the graph lacks is refused, unless a rule or a verdict speaks of the fact."""
        fact, belief = self._fact(typed), self._models.belief()
        certified = certified_rows(changes, lambda: belief, fact_table([fact]))
        found = explain(fact, belief, self._rules.active(tried=True), changes.rules_off, certified)
        found = replace(found, opinions=self._folder.opinions.about(fact))
        if not (found.verdicts or found.rules_for or found.rules_against or len(certified)):
            for kind, term in zip(_KINDS, fact, strict=True):
                self._contents.lexicon().term(kind, term)
        return found

    def reasons(self, typed: Triple) -> list[Reason]:
        graph, stored = self._contents.graph(), self._rules.active(tried=True)
        return reasons_for(self._fact(typed), graph, stored)

    def _of_pool(
        self, pool: Pool, settings: ReviewSettings, persist: bool, origin: Origin = "written"
    ) -> Review:
        if settings.method != "evidence":
            graph = self._contents.graph()
            embedded = self._folder.embeddings(graph.fingerprint)
            vectors = self._contents.vectors(graph) if embedded else None
            validator = colt_validator(pool, vectors, settings)
            return Review(pool, validator, self._models.log(persist), settings)
        belief = self._models.belief(persist, [pool.rule] if pool.rule else [], origin)
        return Review(pool, Estimator(pool, [pool.whole()], belief, settings), belief.log, settings)

    def _schema(self) -> Selection:
        """The statements that an audit of the whole graph does not ask about."""
        settings = replace(self._rules.mining_settings(), exclude_relations=())
        return left_out(self._contents.graph(), settings)

    def _fact(self, typed: Triple) -> Triple:
        subject, relation, object_ = map(
            self._contents.lexicon().term_or_new, _KINDS, typed, strict=False
        )
        return subject, relation, object_

    def _all(self) -> list[Rule]:
        if (active := self._rules.active().filter(constraint=False)).is_empty():
            any_off = not self._rules.table()["constraint"].all()
            state = "'s rules are all off" if any_off else " has no rules"
            raise NothingToReviewError(
                f"the project{state}. Run `kgvet mine`, or give a rule's text."
            )
        if len(rules := reviewable(active)) < len(active):
            _log.warning(f"This review covers the best {len(rules):,} of {len(active):,} rules.")
        return rules
