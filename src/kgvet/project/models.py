"""Keeps the model of the project's facts, whose evidence is worked out once and stored."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

import numpy as np
import polars as pl

from kgvet.compute import source_digest
from kgvet.errors import KgvetError
from kgvet.extras import has_extra
from kgvet.graph.fact import FACT
from kgvet.graph.graph import Graph
from kgvet.mining.recount import counted
from kgvet.mining.thresholds import left_out
from kgvet.model.fact_model import FactModel, Sources
from kgvet.model.further_rules import IS_FURTHER, further_rules
from kgvet.model.studies import Studies
from kgvet.model.trait_rules import Traits, traits_of
from kgvet.rules.rule import Rule
from kgvet.settings import Origin
from kgvet.store import files
from kgvet.store.contents import Contents
from kgvet.store.folder import Folder, NewPart
from kgvet.store.log import DumpLog, SqliteLog
from kgvet.store.rules import RuleStore
from kgvet.validation.belief import Belief

_OPINIONS = pl.Schema(dict.fromkeys((*FACT, "judge"), pl.String) | {"probability": pl.Float64})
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
        shared, stored = self._shared(), self._rules.active(tried=True)
        model = shared.model
        given = pl.DataFrame(
            [(str(r), r.negative, origin) for r in rules if not r.is_constraint],
            _GIVEN,
            orient="row",
        )
        if len(more := given.filter(IS_FURTHER).unique().join(stored, "rule", "anti")):
            more = counted(model.graph, more["rule"]).with_columns(origin=pl.lit(origin))
            both = pl.concat([stored, more], how="diagonal_relaxed")
            model = model.with_further(further_rules(both))
        elif persist:
            return shared
        return Belief(model, shared.log if persist else self.log(persist=False))

    def opinions(self) -> pl.DataFrame:
        return pl.DataFrame(self._folder.opinions.rows(), _OPINIONS, orient="row").drop_nulls()

    def _shared(self) -> Belief:
        with self._lock:
            edits, graph = self._rules.revision(), (log := self.log()).dump.graph
            embeddings = [
                part.path.name for part in self._folder.embeddings(graph.fingerprint).values()
            ]
            if embeddings and not has_extra("embed"):
                embeddings[-1] += ", vectors only"  # They give other evidence than their model.
            revision = edits, embeddings, self._folder.opinions.revision()
            if self._last is None or self._last[0] != revision:
                self._last = revision, Belief(self._model(graph, "".join(embeddings[-1:])), log)
            return self._last[1]

    def _model(self, graph: Graph, embedding_name: str) -> FactModel:
        omitted = left_out(graph, self._rules.mining_settings())
        source = [source_digest(), omitted.relations.tolist(), omitted.classes.tolist()]
        if graph.provenance and graph.provenance.evidence_headings:
            # The same facts may come again with other scores.
            source.append(self._folder.parts()["graph"].path.name)

        @cache
        def traits() -> Traits:
            if arrays := self._read("modeltraits", graph, source):
                return Traits(**arrays)
            self._write("modeltraits", graph, source, (found := traits_of(omitted.rest))._asdict())
            return found

        def keep(studies: Studies) -> None:
            self._write("model", graph, source, studies.arrays)

        embedding = (
            cache(partial(self._contents.latest_embedding, graph)) if embedding_name else None
        )
        further = further_rules(self._rules.active(tried=True))
        sources = Sources(omitted, further, traits, embedding, embedding_name, self.opinions())
        arrays = self._read("model", graph, source)
        return FactModel(sources, Studies(arrays) if arrays else None, keep)

    def _read(self, name: str, graph: Graph, source: object) -> Mapping[str, np.ndarray] | None:
        """None for that of another dump or another `source`, and for a damaged one."""
        part = self._folder.parts().get(name)
        if part and (part.graph, part.details["source"]) == (graph.fingerprint, source):
            with suppress(KgvetError):
                arrays = files.read_arrays(part)
                return arrays if len(arrays) == part.details["arrays"] else None
        return None

    def _write(
        self, name: str, graph: Graph, source: object, arrays: Mapping[str, np.ndarray]
    ) -> None:
        """Nothing is lost if that fails, such as on a full disk: they are worked out again."""
        details = {"source": source, "arrays": len(arrays)}
        part = NewPart(partial(files.write_arrays, arrays), graph.fingerprint, details)
        with suppress(KgvetError):
            if self._folder.parts()["graph"].graph == graph.fingerprint:
                self._folder.save({name: part})
