"""The public face of kgvet. It only wires the parts together."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kgvet.compute import FloatArray
from kgvet.embedding.evaluation import LinkPrediction, link_prediction
from kgvet.embedding.scorers import FactScorer, Judge, Scorer, by_rank, by_user, portfolio
from kgvet.embedding.vectors import aligned
from kgvet.errors import KgvetError, require_choice
from kgvet.formats.loading import load_graph, load_names
from kgvet.formats.patches import write_patch
from kgvet.formats.sources import Source, TextSource, read_facts
from kgvet.formats.vectors import Matrix, Terms, read_matrix, read_terms, write_vectors
from kgvet.graph.graph import Graph, fact_table
from kgvet.graph.names import Names
from kgvet.mining.search import mine
from kgvet.mining.why_not import why_not
from kgvet.progress import progress_bar
from kgvet.repair.patch import confirmed_patch
from kgvet.repair.suspects import suspects
from kgvet.rules.grounding import Grounding, require_relations
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.settings import (
    BROUGHT,
    PRESETS,
    EmbeddingSettings,
    MiningSettings,
    ReadSettings,
    ReviewSettings,
)
from kgvet.store.contents import Contents, embedding_parts, graph_part, names_part, rules_part
from kgvet.store.folder import Folder
from kgvet.store.log import SqliteLog, default_reviewer
from kgvet.validation.methods import make_validator
from kgvet.validation.review import Review
from kgvet.validation.task import Task
from kgvet.validation.verdicts import current

if TYPE_CHECKING:
    from kgvet.embedding.trainer import Training

_Path = str | os.PathLike[str]
_Scorer = str | Scorer | FactScorer
_log = logging.getLogger("kgvet")


class Project:
    """A graph, what was learned from it, and the verdicts on its facts, kept in one folder.

    Further `settings` of a call are the fields of its class in `kgvet.settings`.
    """

    def __init__(self, folder: Folder) -> None:
        """Use `Project.create` or `Project.open`."""
        self._folder, self._contents = folder, Contents(folder)

    @classmethod
    def create(
        cls,
        path: _Path,
        *sources: Source,
        names: TextSource | None = None,
        descriptions: TextSource | None = None,
        type_relation: str | None = None,
        **settings: object,
    ) -> "Project":
        """Start a project from files, frames or lists of triples. Never overwrites one."""
        Folder.require_absent(Path(path))
        texts = load_names(Names(), names, descriptions)
        graph = graph_part(*load_graph(sources, ReadSettings.of(settings), type_relation))
        return cls(Folder.create(Path(path), {"graph": graph, "names": names_part(texts)}))

    @classmethod
    def open(cls, path: _Path) -> "Project":
        return cls(Folder.open(Path(path)))

    @property
    def path(self) -> Path:
        return self._folder.path

    def __repr__(self) -> str:
        return f"Project.open({str(self.path)!r})"

    def load(
        self,
        *sources: Source,
        names: TextSource | None = None,
        descriptions: TextSource | None = None,
        type_relation: str | None = None,
        **settings: object,
    ) -> None:
        """Replace the graph, and keep rules, verdicts and names. Names alone may be given too."""
        if not sources and (type_relation or settings):
            raise KgvetError("these settings apply to a graph. Give its files too.")
        parts = {}
        if names is not None or descriptions is not None:
            parts["names"] = names_part(load_names(self._contents.names(), names, descriptions))
        if sources or not parts:
            graph, details = load_graph(sources, ReadSettings.of(settings), type_relation)
            earlier = self._contents.type_relation()
            if type_relation is None and earlier and graph.relations.numbers([earlier])[0] >= 0:
                details["type_relation"] = earlier
            parts["graph"] = graph_part(graph, details)
        self._folder.save(parts)

    def status(self) -> dict[str, Any]:
        """What the project holds, as `kgvet status --json` prints it."""
        return self._folder.status()

    def names(self) -> Names:
        """Gives each term's `name(term)` and `description(term)`."""
        return self._contents.names()

    def facts(self) -> pl.DataFrame:
        graph = self._contents.graph()
        return graph.decode(graph.facts)

    def embed(self, model: str = "complex", seed: int = 0, **settings: object) -> "Training":
        """Train an embedding, which then guides mining and reviews. Other models' are kept."""
        chosen = EmbeddingSettings.of({"model": model, "seed": seed}, settings)
        graph = self._contents.graph()
        with progress_bar("Embedding") as report:
            from kgvet.embedding.trainer import train

            embedding, training = train(graph, chosen, self.names(), report)
        details = asdict(training) | {"settings": asdict(chosen)}
        self._folder.save(embedding_parts(embedding, graph, details))
        return training

    def vectors(self, model: str | None = None) -> tuple[list[str], FloatArray]:
        """The entities' terms, and a matrix with a row for each: a model's, or else the latest."""
        graph = self._contents.graph()
        matrix = np.array(self._contents.vectors(graph, model).matrix)
        return graph.entities.table["term"].to_list(), matrix

    def export_vectors(self, terms: _Path, matrix: _Path, model: str | None = None) -> None:
        """Write `vectors(model)` as a table of row numbers and terms, and a .npy file."""
        write_vectors(*self.vectors(model), self._outside(terms), self._outside(matrix))

    def load_vectors(self, terms: Terms, matrix: Matrix) -> None:
        """Review with entity vectors from elsewhere, until the next `embed`.

        `terms` names the rows: a list, a dict from term to row, or a file. `matrix` is an array, a
        tensor or a .npy file, and may be complex.
        """
        graph = self._contents.graph()
        vectors = aligned(read_terms(terms), read_matrix(matrix), graph)
        details = {"model": BROUGHT, "dimensions": vectors.matrix.shape[1]}
        self._folder.save(embedding_parts(vectors, graph, details))

    def link_prediction(
        self, test: Source, known: _Path | Sequence[Source] = (), model: str | None = None
    ) -> LinkPrediction:
        """Score the embedding on `test`, filtering by the graph, `test` and the `known` sources."""
        graph = self._contents.graph()
        embedding = self._contents.embedding(graph, model)
        tested = read_facts([test]).table
        others = [known] if isinstance(known, str | os.PathLike | pl.DataFrame) else known or ()
        return link_prediction(embedding, graph, tested, read_facts([tested, *others]).table)

    def mine(
        self,
        preset: str | None = None,
        max_atoms: int | None = None,
        constants: bool | None = None,
        exceptions: bool | None = None,
        negative: bool | None = None,
        embedding_weight: float | None = None,
        cluster: str | None = None,
        *,
        scorers: _Scorer | Sequence[_Scorer] = (),
        **settings: object,
    ) -> pl.DataFrame:
        """Mine the rules, store them in place of the earlier ones, and return them, best first.

        `scorers` are trained models by name, or models of your own; μ2 is their mean. A setting
        that is given overrides the preset. If the result is partial or empty, the logger
        "kgvet" warns of it, and `status()["rules"]` says so.
        """
        if cluster:
            raise KgvetError("mining on a cluster is not supported.")
        if preset is not None:
            require_choice("preset", preset, PRESETS)
        named: dict[str, object] = {
            "max_atoms": max_atoms,
            "constants": constants,
            "negative": negative,
        }
        named |= {"exceptions": exceptions, "embedding_weight": embedding_weight}
        chosen = MiningSettings.of(PRESETS.get(preset or "", {}), named, settings)
        graph = self._contents.graph()
        require_relations([*chosen.heads, *chosen.exclude_heads], graph, self.names())
        with progress_bar("Mining") as report:
            judge, used = self._judge(graph, scorers, chosen.embedding_weight)
            chosen = replace(chosen, scorers=used)
            mined = mine(graph, chosen, self._contents.type_relation(), judge, report)
        details = {"settings": asdict(chosen), "partial": mined.partial, "remark": mined.remark}
        self._folder.save({"rules": rules_part(mined.rules, graph, details)})
        if mined.remark:
            _log.warning(mined.remark)
        return mined.rules

    def why_not(self, rule: str | Rule) -> list[str]:
        """Why the last mining did not give a rule, in sentences. Empty if it did."""
        grounding = self._grounding(rule)
        if not (mined := self.status()["rules"]):
            raise KgvetError("the project has not been mined yet. Run mine first.")
        graph, settings = self._contents.graph(), MiningSettings.of(mined["settings"])
        return why_not(
            grounding.meant, graph, self.rules(), settings, self._contents.type_relation()
        )

    def suspects(self) -> pl.DataFrame:
        """The known facts that stored negative rules contradict, each with its rule and score."""
        return suspects(self._contents.graph(), self.rules())

    def rules(self) -> pl.DataFrame:
        """The stored rules, best first, with their counts on the present graph."""
        return self._contents.rules()

    def rule(self, rule: str | Rule) -> Rule:
        """The rule that a text spells, or the stored rule with an id."""
        if isinstance(rule, Rule):
            return rule
        if not isinstance(rule, str):
            raise KgvetError(f"give one rule, as its text or its id, not {rule!r}.")
        if not re.fullmatch(r"\s*\w+\s*", rule):
            return parse_rule(rule)
        stored = self.rules().filter(id=rule.strip().lower())["rule"]
        if stored.is_empty():
            raise KgvetError(f"no stored rule has the id {rule}. `kgvet rules` lists them.")
        return parse_rule(stored[0])

    def instances(self, rule: str | Rule) -> pl.DataFrame:
        """The distinct head facts that the rule yields, and whether each is `known`."""
        grounding = self._grounding(rule)
        facts = grounding.instances()
        return grounding.graph.decode(facts).with_columns(known=grounding.graph.knows(facts))

    def review(
        self,
        rule: str | Rule | None = None,
        method: str = "evidence",
        strategy: str | None = None,
        reviewer_error: float = 0,
        seed: int = 0,
        persist: bool = True,
        *,
        facts: Source | None = None,
        reviewer: str | None = None,
    ) -> Review:
        """Review a rule's instances, or `facts`. With `persist=False`, the log is not touched."""
        chosen = ReviewSettings(method, strategy, reviewer_error, seed, reviewer)
        if rule is not None and facts is None:
            task = Task.of_rule(self._grounding(rule))
        elif facts is not None and rule is None:
            task = Task.of_facts(self._contents.graph(), read_facts([facts]).table)
        else:
            raise KgvetError("review either a rule, or a list given as facts=.")
        validator = make_validator(task, self._contents.for_review(task.graph), chosen)
        log = self._folder.log if persist else SqliteLog.in_memory()
        return Review(task, validator, log, reviewer or default_reviewer(), chosen.seed)

    def verdicts(self) -> pl.DataFrame:
        """Each reviewer's verdict on each fact (null for unsure), with its reviewer and time."""
        answers = current(self._folder.log.since(0))
        times = pl.Series([answer.time for answer in answers], dtype=pl.String)
        return fact_table(answer.fact for answer in answers).with_columns(
            verdict=pl.Series([answer.verdict for answer in answers], dtype=pl.Boolean),
            reviewer=pl.Series([answer.reviewer for answer in answers], dtype=pl.String),
            time=times.str.to_datetime("%+", time_zone="UTC"),
        )

    def last_reviewed(self) -> Rule | None:
        """The rule of the latest answer, if the graph still has its relations."""
        texts = [line.rule for line in self._folder.log.since(0) if line.rule]
        with suppress(KgvetError):
            return self._grounding(texts[-1]).rule if texts else None
        return None

    def patch(self) -> pl.DataFrame:
        """The new facts that were confirmed and the known ones that were denied, by `action`."""
        return confirmed_patch(self._contents.graph(), current(self._folder.log.since(0)))

    def export(self, path: _Path, format: str | None = None) -> pl.DataFrame:
        """Write the patch as "tsv", "csv" or "parquet" (by default, by extension); return it."""
        patch = self.patch()
        write_patch(patch, self._outside(path), format)
        return patch

    def _outside(self, path: _Path) -> Path:
        if self._folder.owns(Path(path)):
            raise KgvetError(f"{path} is one of the project's own files. Export to another file.")
        return Path(path)

    def _judge(
        self, graph: Graph, scorers: _Scorer | Sequence[_Scorer], weight: float | None
    ) -> tuple[Judge | None, list[str]]:
        """What gives μ2, if anything does; and the names of its parts."""
        several = (
            [*scorers] if isinstance(scorers, list | tuple) else [scorers] * (scorers is not None)
        )
        if weight == 0 or not (several := several or [*self._contents.trained_models(graph)[-1:]]):
            if weight:
                raise KgvetError(
                    f"embedding_weight={weight:g} needs a trained embedding of the present graph.\n"
                    "Run embed first, or set embedding_weight to 0."
                )
            return None, []
        judges = [
            by_rank(self._contents.embedding(graph, s), graph)
            if isinstance(s, str)
            else by_user(s, graph)
            for s in several
        ]
        return portfolio(judges), [s if isinstance(s, str) else "own scorer" for s in several]

    def _grounding(self, rule: str | Rule) -> Grounding:
        parsed, graph = self.rule(rule), self._contents.graph()
        require_relations(
            (a.relation for a in parsed.body + parsed.exceptions), graph, self.names()
        )
        return Grounding(parsed, graph)
