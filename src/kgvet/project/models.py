"""Keeps the model of the project's facts, whose evidence is worked out once and stored."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from kgvet.compute import source_digest
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.mining.recount import counted
from kgvet.model.fact_model import FactModel
from kgvet.model.further_rules import IS_FURTHER, further_rules
from kgvet.progress import progress_bar
from kgvet.rules.rule import Rule
from kgvet.store import files
from kgvet.store.contents import Contents
from kgvet.store.folder import Folder, NewPart
from kgvet.store.log import DumpLog, SqliteLog
from kgvet.store.rules import Origin, RuleStore
from kgvet.validation.belief import Belief

_GIVEN = pl.Schema({"rule": pl.String, "negative": pl.Boolean, "origin": pl.String})


class Models:
    def __init__(self, folder: Folder, contents: Contents, rules: RuleStore) -> None:
        self._folder, self._contents, self._rules = folder, contents, rules
        self._lock = threading.Lock()
        self._last: tuple[object, Belief] | None = None

    def log(self, persist: bool = True) -> DumpLog:
        """Without `persist`, the project's verdicts are neither read nor written."""
        log = self._folder.log if persist else SqliteLog.in_memory()
        return DumpLog(log, self._contents.dump(), self._contents.lexicon)

    def belief(
        self, persist: bool = True, rules: Sequence[Rule] = (), origin: Origin = "written"
    ) -> Belief:
        """It weighs the `rules` as if they were stored, with this `origin`."""
        with self._lock:
            revision = self._rules.revision(), self._embedding_name()
            if self._last is None or self._last[0] != revision:
                log = self.log()
                self._last = revision, Belief(self._stored_model(log.dump.graph), log)
            shared = self._last[1]
        model, stored = shared.model, self._rules.active(tried=True)
        given = pl.DataFrame([(str(r), r.negative, origin) for r in rules], _GIVEN, orient="row")
        if len(more := given.filter(IS_FURTHER).unique().join(stored, "rule", "anti")):
            more = counted(model.graph, more["rule"]).with_columns(origin=pl.lit(origin))
            further = further_rules(pl.concat([stored, more], how="diagonal_relaxed"))
            model = self._weighed(model.graph, further, model.arrays)
        if persist and model is shared.model:
            return shared
        return Belief(model, shared.log if persist else self.log(persist=False))

    def _stored_model(self, graph: Graph) -> FactModel:
        """Each release, and each dump, works it out anew."""
        part, earlier, embedding = self._folder.parts().get("model"), None, self._embedding_name()
        stored = part.details if part and part.graph == graph.fingerprint else {}
        if part and stored.get("source") == source_digest():
            with suppress(KgvetError):  # A damaged one is worked out anew.
                arrays = files.read_arrays(part)
                earlier = arrays if sorted(arrays) == stored["arrays"] else None
        model = self._weighed(graph, further_rules(self._rules.active(tried=True)), earlier)
        if model.arrays is earlier and stored["embedding"] != embedding:
            model = model.beside(self._contents.latest_embedding(graph))
        if model.arrays is not earlier:
            details = {"source": source_digest(), "embedding": embedding}
            write, names = partial(files.write_arrays, model.arrays), sorted(model.arrays)
            new = NewPart(write, graph.fingerprint, details | {"arrays": names})
            self._folder.save({"model": new})
        return model

    def _weighed(
        self, graph: Graph, further: pl.DataFrame, earlier: Mapping[str, np.ndarray] | None
    ) -> FactModel:
        with progress_bar("Weighing the evidence") as report:
            model = FactModel.of(graph, further, report, earlier)
            if model.arrays is earlier:
                return model
            return model.beside(self._contents.latest_embedding(graph))

    def _embedding_name(self) -> str | None:
        parts = self._folder.embeddings(self._contents.graph().fingerprint).values()
        return next((part.path.name for part in reversed(parts)), None)
