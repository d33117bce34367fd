"""Opens a project's reviews, and asks the model that is behind them."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial

import polars as pl

from kgvet.errors import NothingToReviewError
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.graph.lexicon import Kind
from kgvet.progress import progress_bar
from kgvet.project.rules import Rulebook, RuleLike
from kgvet.repair.beliefs import Beliefs, Proposers, reviewable
from kgvet.repair.explanation import Explanation, Reason, explain, reasons_for
from kgvet.repair.refinement import Refinement, refine
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.settings import ReviewSettings
from kgvet.store.contents import Contents
from kgvet.store.folder import Folder
from kgvet.store.log import DumpLog, SqliteLog
from kgvet.store.rules import RuleStore
from kgvet.validation.review import Review
from kgvet.validation.task import Task

_KINDS: tuple[Kind, ...] = ("entity", "relation", "entity")
_DEFAULTS = ReviewSettings()
_log = logging.getLogger("kgvet")


class Reviews:
    def __init__(
        self, folder: Folder, contents: Contents, rules: RuleStore, rulebook: Rulebook
    ) -> None:
        self._folder, self._contents = folder, contents
        self._rules, self._rulebook, self._proposers = rules, rulebook, Proposers()

    def revision(self) -> object:
        parts = self._folder.parts()
        derived = [
            part.path
            for name, part in parts.items()
            if not name.startswith(("certificate", "model"))
        ]
        return derived, self._rules.revision()

    @contextmanager
    def beliefs(
        self, settings: ReviewSettings = _DEFAULTS, persist: bool = True
    ) -> Iterator[Beliefs]:
        """Without `persist`, the verdicts are neither read nor written."""
        dump = self._contents.dump()
        if self._proposers.revision != (revision := self.revision()):
            self._proposers = Proposers(revision)
        log = DumpLog(
            self._folder.log if persist else SqliteLog.in_memory(), dump, self._contents.lexicon
        )
        with progress_bar("Gathering evidence") as report:
            embedding = cache(partial(self._contents.for_review, dump.graph))
            stored = cache(partial(self._rules.active, tried=True))
            proposers = self._proposers if persist else Proposers()
            yield Beliefs(dump.graph, embedding, stored, log, settings, report, proposers)

    def of_facts(self, facts: pl.DataFrame, settings: ReviewSettings, persist: bool) -> Review:
        with self.beliefs(settings, persist) as beliefs:
            return beliefs.of_task(Task.of_facts(beliefs.graph, facts))

    def of_rule(self, rule: RuleLike, settings: ReviewSettings, persist: bool) -> Review:
        (meant,) = self._rulebook.for_review([rule], persist=persist)
        with self.beliefs(settings, persist) as beliefs:
            task = Task.of_rule(self._rulebook.grounding(meant))
            if task.sampled_from:
                _log.warning(
                    f"The rule has about {task.sampled_from:,} instances, so this review "
                    f"covers a uniform sample of {len(task.facts):,}."
                )
            return beliefs.of_task(task)

    def of_rules(
        self, rules: Iterable[RuleLike] | None, settings: ReviewSettings, persist: bool
    ) -> Review:
        """None stands for all rules that are not off."""
        chosen = self._all() if rules is None else self._rulebook.for_review(rules, persist=persist)
        with self.beliefs(settings, persist) as beliefs:
            return beliefs.of_rules(chosen)

    def audit(self, relation: str | None, settings: ReviewSettings, persist: bool) -> Review:
        with self.beliefs(settings, persist) as beliefs:
            if relation is None:
                return beliefs.audit()
            term = self._contents.lexicon().of_facts().term("relation", str(relation))
            return beliefs.audit(int(beliefs.graph.relations.numbers([term])[0]))

    def last_reviewed(self) -> Rule | None:
        texts = [line.rule for line in self._folder.log.since(0) if line.rule]
        if not texts or (rule := parse_rule(texts[-1])).id in self._rules.with_status("off")["id"]:
            return None
        relations = [atom.relation for atom in rule.body + rule.exceptions]
        return rule if (self._contents.graph().relations.numbers(relations) >= 0).all() else None

    def refine(self, rule: RuleLike, *, store: bool) -> Refinement | None:
        grounding = self._rulebook.grounding(rule)
        with self.beliefs() as beliefs:
            found = refine(grounding, beliefs, self._contents.type_relation())
        if found and store:
            self._rules.add([found.rule], "refined", found.improves)
        return found

    def explain(self, typed: Triple, curated: pl.DataFrame) -> Explanation:
        """A term that the graph lacks is refused, unless a rule or a verdict speaks of the fact."""
        fact = self._fact(typed)
        with self.beliefs() as beliefs:
            found = explain(fact, beliefs, curated.join(fact_table([fact]), FACT, "semi"))
        if found.basis is None and not found.verdicts:
            for kind, term in zip(_KINDS, fact, strict=True):
                self._contents.lexicon().term(kind, term)
        return found

    def reasons(self, typed: Triple) -> list[Reason]:
        with self.beliefs() as beliefs:
            return reasons_for(self._fact(typed), beliefs)

    def _fact(self, typed: Triple) -> Triple:
        subject, relation, object_ = map(self._contents.lexicon().term_or_new, _KINDS, typed)
        return subject, relation, object_

    def _all(self) -> list[Rule]:
        if (active := self._rules.active()).is_empty():
            state = "'s rules are all off" if len(self._rules.table()) else " has no rules"
            raise NothingToReviewError(
                f"the project{state}. Run `kgvet mine`, or give a rule's text."
            )
        if len(rules := reviewable(active)) < len(active):
            _log.warning(f"This review covers the best {len(rules):,} of {len(active):,} rules.")
        return rules
