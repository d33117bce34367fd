"""Opens a curation, and keeps the model that guides it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from kgvet.compute import source_digest
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.model.appraisals import Appraisals, Appraiser
from kgvet.model.fact_model import FactModel
from kgvet.progress import progress_bar
from kgvet.project.repairs import Repairs
from kgvet.repair.candidates import Candidates
from kgvet.repair.curation import Curation, spent_on
from kgvet.rules.rule import Rule
from kgvet.settings import CurateSettings, ReviewSettings
from kgvet.store import files
from kgvet.store.contents import Contents
from kgvet.store.curations import Curations
from kgvet.store.folder import Folder, NewPart
from kgvet.store.log import DumpLog


class Curating:
    def __init__(
        self,
        folder: Folder,
        contents: Contents,
        curations: Curations,
        repairs: Repairs,
    ) -> None:
        self._folder, self._contents = folder, contents
        self._curations, self._repairs = curations, repairs

    def curation(
        self, settings: CurateSettings, rules: Sequence[Rule], asking: ReviewSettings
    ) -> Curation:
        dump = self._contents.dump()
        model, log = self.model(dump.graph), DumpLog(self._folder.log, dump, self._contents.lexicon)
        id = self._record_for(settings, sorted({str(rule) for rule in rules}))
        changes = self._repairs.following(log, without=id)
        candidates = Candidates.of(model, settings.heads, rules, changes().rules_off)
        return Curation(id, self._curations, model, candidates, changes, log, asking)

    def model(self, graph: Graph) -> FactModel:
        """Its evidence is worked out once for each dump and each release, and stored."""
        part, details = self._folder.parts().get("model"), {"source": source_digest()}
        if part and (part.graph, part.details) == (graph.fingerprint, details):
            with suppress(KgvetError, TypeError):  # A damaged one is worked out anew.
                arrays: Mapping[str, Any] = files.read_arrays(part)
                return FactModel(graph, Appraisals(**arrays))
        with progress_bar("Weighing the evidence") as report:
            appraisals = Appraiser(graph).everything(report)
        write = partial(files.write_arrays, appraisals.arrays())
        self._folder.save({"model": NewPart(write, graph.fingerprint, details)})
        return FactModel(graph, appraisals)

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
