"""From a project's verdicts to its patch: certificates, held-back changes, and the model's own."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import cast

import polars as pl

from kgvet.errors import KgvetError
from kgvet.project.models import Models
from kgvet.repair.attempts import attempt_of_list, attempt_of_model, going_on
from kgvet.repair.changes import Changes
from kgvet.repair.conflicts import Constraints
from kgvet.repair.inferred import proposals
from kgvet.repair.patch import patch
from kgvet.rules.rule import Rule
from kgvet.settings import CertifySettings, ExportSettings, ReviewSettings
from kgvet.store.contents import Contents, certificate_parts
from kgvet.store.curations import Curations
from kgvet.store.folder import Folder
from kgvet.store.log import DumpLog, SqliteLog
from kgvet.store.rules import RuleStore
from kgvet.validation.belief import Belief
from kgvet.validation.certificate import Certificate
from kgvet.validation.certification import Certification
from kgvet.validation.resolution import Resolution
from kgvet.validation.review import Review
from kgvet.validation.verdicts import VerdictLog, current


class Repairs:
    def __init__(
        self,
        folder: Folder,
        contents: Contents,
        rules: RuleStore,
        models: Models,
        curations: Curations,
    ) -> None:
        self._folder, self._contents, self._rules, self._models = folder, contents, rules, models
        self._curations = curations

    def changes(self) -> Changes:
        return self.following(self._folder.log)()

    def proposals(
        self, threshold: float, *, removals: bool, review: Review | None, judged: bool = True
    ) -> pl.DataFrame:
        """The model's changes, less the facts that a dump has dropped or negates.

        Unless they are `judged`, no judge's opinion counts.
        """
        ExportSettings(threshold=threshold or 0)  # Refuses what is no threshold.
        belief = self._belief(review)
        if not judged and (model := belief.model.without_opinions()) is not belief.model:
            belief = Belief(model, belief.log)
        found = proposals(belief, threshold, self.rules_off(), removals=removals)
        found = found.filter(~self._contents.dump().bars(found))
        return found.sort("probability", descending=not removals, maintain_order=True)

    def patch(self, changes: Changes, threshold: float | None, into: str | None) -> pl.DataFrame:
        inferred = [
            changes.unsettled(
                self.proposals(threshold, removals=r, review=None, judged=False), removals=r
            )
            for r in (False, True)
            if threshold is not None
        ]
        quads = self._contents.rows() if self._contents.details()["named_graphs"] else None
        into = into or self._folder.memory.settings().get("into")
        return patch(
            changes, self._models.belief, inferred, quads, None if into == "auto" else into
        )

    def certify(
        self,
        facts: pl.DataFrame | None,
        settings: CertifySettings,
        asking: ReviewSettings,
        persist: bool,
        review: Review | None,
        heads: Sequence[str],
        rules: Sequence[Rule],
    ) -> Certification:
        """The model's set keeps to the relations `heads` and to the `rules`, if any are given."""
        if facts is not None and (heads or rules):
            raise KgvetError("heads and rules limit the model's set, and not a list of your own.")
        changes = (
            self.changes() if persist else self.following(SqliteLog.in_memory(), stored=False)()
        )

        def propose(at_least: float) -> pl.DataFrame:
            belief, removals = self._belief(review, persist, rules), settings.removals
            found = proposals(belief, at_least, self.rules_off(), removals=removals, rules=rules)
            return found.filter(pl.col("relation").is_in(heads)) if heads else found

        if facts is None:
            limits = json.dumps([sorted(heads), sorted(rule.id for rule in rules)])
            certificate = attempt_of_model(
                propose, settings, changes, limits if heads or rules else None
            )
        else:
            certificate = attempt_of_list(facts, settings, changes)
        return self._opened(certificate, asking, persist)

    def certification(self, id: str, asking: ReviewSettings) -> Certification:
        changes = self.changes()
        for state in (each for each in changes.states if each.certificate.id == id):
            return self._opened(going_on(state, changes), asking, persist=True)
        raise _no_such_attempt(id)

    def discard(self, id: str) -> None:
        changes = self.changes()
        if not (found := [each for each in changes.every_attempt if each.id == id]):
            raise _no_such_attempt(id)
        if any(each.in_patch for each in changes.states if each.certificate.id == id):
            raise KgvetError(f"the certificate {id} holds, so there is no attempt to give up.")
        self._folder.save(certificate_parts(replace(found[0], discarded=True)))

    def resolution(self, asking: ReviewSettings) -> Resolution:
        changes = self.following(log := self._models.log())
        return Resolution(
            lambda: changes().concerns(), log.dump.graph, log, self._models.belief, asking
        )

    def _belief(
        self, review: Review | None, persist: bool = True, rules: Sequence[Rule] = ()
    ) -> Belief:
        """The project's, unless a `review` of the present graph keeps verdicts of its own."""
        belief, own = self._models.belief(persist, rules), review and review.belief
        if own and own.model.graph.fingerprint == belief.model.graph.fingerprint:
            return own if cast(DumpLog, own.log).log is not self._folder.log else belief
        return belief

    def rules_off(self) -> list[str]:
        return list(self._rules.decisions().off)

    def _opened(
        self, certificate: Certificate, asking: ReviewSettings, persist: bool
    ) -> Certification:
        stored = {each.id: each.settings for each in self._contents.certificates()}
        if persist and stored.get(certificate.id) != certificate.settings:
            self._folder.save(certificate_parts(certificate))
        changes = self.following(log := self._models.log(persist), stored=persist)

        def belief() -> Belief:
            return self._models.belief() if persist else Belief(self._models.belief().model, log)

        def count_left() -> int:
            return len(changes().state_of(certificate).left)

        return Certification(certificate, log.dump.graph, log, asking, belief, count_left)

    def following(
        self, log: VerdictLog | SqliteLog, *, stored: bool = True, without: int | None = None
    ) -> Callable[[], Changes]:
        """Gives the changes on the present dump, worked out anew after a verdict or a decision.

        They rest on the `stored` certificates and curations, `without` one of the latter.
        """
        dump, lines = self._contents.dump(), log.since(0)

        @lru_cache(1)
        def constraints(_: int) -> Constraints:
            return Constraints(dump, self._rules.decisions())

        @lru_cache(1)
        def at(_: int, edit: int) -> Changes:
            certificates = self._contents.certificates() if stored else []
            curations = [e for e in self._curations.records() if stored and e.id != without]
            return Changes(dump, current(lines), certificates, constraints(edit), curations)

        def changes() -> Changes:
            lines.extend(log.since(lines[-1].id if lines else 0))
            return at(len(lines), self._rules.last_edit())

        return changes


def _no_such_attempt(id: str) -> KgvetError:
    return KgvetError(f"no attempt at a certificate has the id {id}.")
