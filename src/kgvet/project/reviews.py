"""A project's reviews, and the verdicts that they gather."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError, NothingToReviewError
from kgvet.formats.output import write_whole
from kgvet.formats.patches import TABLES, format_of, table_bytes
from kgvet.formats.sources import Source, read_facts
from kgvet.formats.verdicts import disagreements, in_words, read_verdicts, verdict_table
from kgvet.progress import progress_bar
from kgvet.project.graph import PathLike
from kgvet.project.rules import RuleCalls, RuleLike
from kgvet.repair.beliefs import Beliefs, Proposers, reviewable
from kgvet.rules.grounding import require_relations
from kgvet.rules.rule import Rule
from kgvet.settings import ReviewSettings
from kgvet.store.log import SqliteLog
from kgvet.validation.review import Review
from kgvet.validation.task import Task
from kgvet.validation.validator import Estimate
from kgvet.validation.verdicts import Answer, current, default_reviewer

_log = logging.getLogger("kgvet")


class ReviewCalls(RuleCalls):
    _proposers = Proposers()

    def review(
        self,
        rule: RuleLike | Iterable[RuleLike] | None = None,
        method: str = "evidence",
        strategy: str | None = None,
        reviewer_error: float = 0,
        seed: int = 0,
        persist: bool = True,
        *,
        facts: Source | None = None,
        **settings: object,
    ) -> Review:
        """Review one rule's instances, or `facts`; or a list of rules, or all, on one budget.

        With `persist=False`, verdicts are neither read nor written.
        """
        named = {"method": method, "strategy": strategy, "reviewer_error": reviewer_error}
        with self._beliefs(persist, **named, seed=seed, **settings) as beliefs:
            if facts is not None:
                if rule is not None:
                    raise KgvetError("review either rules, or a list given as facts=.")
                return beliefs.of_task(Task.of_facts(beliefs.graph, read_facts([facts])))
            if isinstance(rule, str | Rule) or not isinstance(rule, Iterable | None):
                task = Task.of_rule(self._grounding(rule))
                if task.sampled_from:
                    _log.warning(
                        f"The rule has about {task.sampled_from:,} instances, so this review "
                        f"covers a uniform sample of {len(task.facts):,}."
                    )
                return beliefs.of_task(task)
            return beliefs.of_rules(self._all_rules() if rule is None else self._parsed(rule))

    def audit(
        self,
        relation: str | None = None,
        reviewer_error: float = 0,
        seed: int = 0,
        persist: bool = True,
        *,
        reviewer: str | None = None,
    ) -> Review:
        """Review the graph's own facts, or one relation's. `estimate()` is their accuracy."""
        settings = {"reviewer_error": reviewer_error, "seed": seed, "reviewer": reviewer}
        with self._beliefs(persist, **settings) as beliefs:
            if relation is None:
                return beliefs.audit()
            require_relations([str(relation)], beliefs.graph, self.names())
            return beliefs.audit(int(beliefs.graph.relations.numbers([str(relation)])[0]))

    def accuracy(self, seed: int = 0) -> Estimate:
        """What `audit(seed=seed).estimate()` gives, without preparing the search for errors."""
        with self._beliefs(seed=seed) as beliefs:
            return beliefs.accuracy()

    def last_reviewed(self) -> Rule | None:
        """The rule of the latest answer, if the graph still has its relations."""
        texts = [line.rule for line in self._folder.log.since(0) if line.rule]
        with suppress(KgvetError):
            return self._grounding(texts[-1]).rule if texts else None
        return None

    def verdicts(self) -> pl.DataFrame:
        """Each reviewer's verdict on each fact (null for unsure), with its reviewer and time."""
        return verdict_table(self._answers())

    def disagreements(self) -> pl.DataFrame:
        """The facts that got both a `yes` and a `no`, from whom, and the majority's `verdict`."""
        return disagreements(self._answers())

    def import_verdicts(self, source: Source, reviewer: str | None = None) -> int:
        """Add a table's verdicts, all or none, and say how many were news to the project."""
        name = ReviewSettings(reviewer=reviewer).reviewer or default_reviewer()
        return self._folder.log.merge(read_verdicts(source, name))

    def export_verdicts(self, path: PathLike, format: str | None = None) -> None:
        data = table_bytes(
            in_words(self.verdicts()), format_of(format or Path(path).suffix, TABLES)
        )
        write_whole(self.outside(path), data)

    def _answers(self) -> list[Answer]:
        return current(self._folder.log.since(0))

    @contextmanager
    def _beliefs(self, persist: bool = True, **settings: object) -> Iterator[Beliefs]:
        chosen, graph = ReviewSettings.of(settings), self._contents.graph()
        if self._proposers.revision != (revision := self.revision()):
            self._proposers = Proposers(revision)
        log = self._folder.log if persist else SqliteLog.in_memory()
        with progress_bar("Gathering evidence") as report:
            embedding = cache(partial(self._contents.for_review, graph))
            proposers = self._proposers if persist else Proposers()
            yield Beliefs(graph, embedding, cache(self.rules), log, chosen, report, proposers)

    def _all_rules(self) -> list[Rule]:
        if (stored := self.rules()).is_empty():
            raise NothingToReviewError(
                "the project has no rules. Run `kgvet mine`, or give a rule's text."
            )
        if len(rules := reviewable(stored)) < len(stored):
            _log.warning(f"This review covers the best {len(rules):,} of {len(stored):,} rules.")
        return rules
