"""Opens a curation: a new one, or the one that is under way."""

from collections.abc import Sequence
from typing import NamedTuple

from kgvet.project.models import Models
from kgvet.project.repairs import Repairs
from kgvet.repair.candidates import Candidates
from kgvet.repair.curation import Curation, spent_on
from kgvet.rules.rule import Rule
from kgvet.settings import CurateSettings, ReviewSettings
from kgvet.store.contents import Contents
from kgvet.store.curations import Curations
from kgvet.store.folder import Folder


class Budget(NamedTuple):
    settings: CurateSettings
    spent: int
    is_stale: bool
    """Whether it was for an earlier dump."""


class Curating:
    def __init__(
        self,
        folder: Folder,
        contents: Contents,
        curations: Curations,
        repairs: Repairs,
        models: Models,
    ) -> None:
        self._folder, self._contents = folder, contents
        self._curations, self._repairs, self._models = curations, repairs, models

    def curation(
        self, settings: CurateSettings, rules: Sequence[Rule], asking: ReviewSettings
    ) -> Curation:
        belief, off = self._models.belief(rules=rules), self._repairs.rules_off()
        candidates = Candidates.of(belief.model, settings.heads, rules, off)
        id = self._record_for(settings, sorted({str(rule) for rule in rules}))
        changes = self._repairs.following(belief.log, without=id)
        return Curation(id, self._curations, belief, candidates, changes, asking)

    def last_budget(self) -> Budget | None:
        for record in reversed(self._curations.records()):
            if not (record.rules or record.settings.heads):
                is_stale = record.graph != self._folder.parts()["graph"].graph
                return Budget(record.settings, spent_on(record, self._folder.log.since), is_stale)
        return None

    def _record_for(self, settings: CurateSettings, rules: list[str]) -> int:
        """The latest with this level and these limits, unless a dump has taken up most of it.

        An unspent budget goes on under the same settings, and else a new one begins.
        """
        dump, scope = self._contents.dump(), (settings.level, settings.heads, rules)
        for record in reversed(self._curations.records()):
            own = record.settings
            if (own.level, own.heads, record.rules) != scope:
                continue
            same_graph = record.graph == dump.graph.fingerprint
            if not same_graph:
                curated = (each for each in self._repairs.changes().curated)
                if not any(e.record.id == record.id and e.is_worth_going_on for e in curated):
                    break
            spent = spent_on(record, self._folder.log.since)
            if settings.budget and not (same_graph and own == settings and spent < own.budget):
                self._curations.begin_budget(record.id, settings, dump)
            return record.id
        return self._curations.begin(settings, rules, dump)
