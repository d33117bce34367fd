"""The public face of kgvet. It only wires the parts together."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kgvet.compute import FloatArray, Workers
from kgvet.embedding.evaluation import LinkPrediction, link_prediction
from kgvet.embedding.scorers import FactScorer, Judge, Scorer, by_rank, by_user, portfolio
from kgvet.embedding.vectors import aligned
from kgvet.errors import KgvetError, require_choice
from kgvet.formats.loading import load_graph, load_names
from kgvet.formats.output import write_whole
from kgvet.formats.patches import (
    GRAPHS,
    PATCHES,
    TABLES,
    format_of,
    graph_bytes,
    patch_bytes,
    table_bytes,
)
from kgvet.formats.sources import Source, TextSource, read_facts
from kgvet.formats.vectors import Matrix, Terms, read_matrix, read_terms, write_vectors
from kgvet.formats.verdicts import disagreements, in_words, read_verdicts, verdict_table
from kgvet.graph.graph import Graph
from kgvet.graph.names import Names
from kgvet.mining.search import mine
from kgvet.mining.why_not import why_not
from kgvet.progress import progress_bar
from kgvet.repair.beliefs import Beliefs, reviewable
from kgvet.repair.explanation import Explanation, Reason, explain, reasons_for, require_terms
from kgvet.repair.patch import patch, repaired, reversed_patch
from kgvet.repair.refinement import Refinement, refine
from kgvet.repair.suspects import suspects
from kgvet.repair.tries import next_try, tries_table
from kgvet.rules.grounding import Grounding, require_relations
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.settings import (
    BROUGHT,
    PRESETS,
    CertifySettings,
    EmbeddingSettings,
    ExportSettings,
    MiningSettings,
    ReadSettings,
    ReviewSettings,
)
from kgvet.store.contents import (
    Contents,
    certificate_parts,
    embedding_parts,
    graph_part,
    names_part,
    rules_part,
)
from kgvet.store.folder import Folder
from kgvet.store.log import SqliteLog
from kgvet.validation.certification import Certification
from kgvet.validation.review import Review
from kgvet.validation.task import Task
from kgvet.validation.verdicts import Answer, current, default_reviewer

if TYPE_CHECKING:
    from kgvet.embedding.trainer import Training

_Path = str | os.PathLike[str]
_Rule = str | Rule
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

    def revision(self) -> object:
        """Changes whenever the graph, its names, its embeddings or its rules do."""
        return [p.path for name, p in self._folder.parts().items() if "certificate" not in name]

    def names(self) -> Names:
        """Gives each term's `name(term)` and `description(term)`."""
        return self._contents.names()

    def facts(self) -> pl.DataFrame:
        graph = self._contents.graph()
        return graph.decode(graph.facts)

    def relations(self) -> pl.DataFrame:
        """Each `relation` and its number of `facts`, the largest first."""
        graph = self._contents.graph()
        table = graph.relations.table.select(relation="term", facts=graph.relation_sizes)
        return table.sort("facts", descending=True, maintain_order=True)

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

    def why_not(self, rule: _Rule) -> list[str]:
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

    def rule(self, rule: _Rule) -> Rule:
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

    def add_rule(self, rule: _Rule) -> Rule:
        """Store a rule of your own, which mining again keeps."""
        grounding = self._grounding(rule)
        if str(grounding.meant) not in self.rules()["rule"]:
            self._contents.add_rule(str(grounding.meant), None, self._contents.graph())
        return grounding.meant

    def count(self, rule: _Rule, time_limit: float | None = None) -> tuple[int, int]:
        """How many instances a rule has, and how many of them are known, without listing them."""
        grounding = self._grounding(rule)
        with Workers(1, time_limit) as workers:
            for new, known in workers.map(grounding.sizes, [workers.halt]):
                return int(new + known), int(known)
        raise KgvetError("the rule has too many instances to count in time. Narrow it.")

    def instances(self, rule: _Rule) -> pl.DataFrame:
        """The distinct head facts that the rule yields, and whether each is `known`."""
        grounding = self._grounding(rule)
        facts = grounding.instances()
        return grounding.graph.decode(facts).with_columns(known=grounding.graph.knows(facts))

    def review(
        self,
        rule: _Rule | Iterable[_Rule] | None = None,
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
                return beliefs.of_task(Task.of_facts(beliefs.graph, read_facts([facts]).table))
            if isinstance(rule, str | Rule) or not isinstance(rule, Iterable | None):
                return beliefs.of_task(Task.of_rule(self._grounding(rule)))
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
                return beliefs.audit(self.rules())
            require_relations([str(relation)], beliefs.graph, self.names())
            return beliefs.audit(
                self.rules(), int(beliefs.graph.relations.numbers([str(relation)])[0])
            )

    def refine(self, rule: _Rule, *, store: bool = True) -> Refinement | None:
        """The exception or further condition that best mends a rule, if one clearly does."""
        grounding = self._grounding(rule)
        with self._beliefs() as beliefs:
            found = refine(grounding, beliefs, self._contents.type_relation())
        if found and store:
            self._contents.add_rule(str(found.rule), str(found.improves), beliefs.graph)
        return found

    def certify(
        self,
        facts: Source | None = None,
        precision: float = 0.9,
        level: float = 0.95,
        budget: int = 300,
        seed: int = 0,
        persist: bool = True,
        *,
        removals: bool = False,
        reviewer: str | None = None,
    ) -> Certification:
        """Freeze `facts`, or the changes that the model trusts, and test them on a fresh sample.

        An open try at the same claim goes on.
        """
        chosen = CertifySettings(precision, level, budget, seed, removals)
        table = None if facts is None else read_facts([facts]).table
        earlier = self._contents.certificates() if persist else []
        with self._beliefs(persist, reviewer=reviewer) as beliefs:
            certificate = next_try(table, chosen, earlier, beliefs, self.rules())
        if persist:
            self._folder.save(certificate_parts(certificate))
        return beliefs.certification(certificate)

    def certification(self, id: str, *, reviewer: str | None = None) -> Certification:
        """Go on with a try of `certificates()`."""
        with self._beliefs(reviewer=reviewer) as beliefs:
            for certificate in self._contents.certificates():
                if (certificate.id, certificate.graph) == (id, beliefs.graph.fingerprint):
                    return beliefs.certification(certificate)
        raise KgvetError(f"no try at a certificate on the present graph has the id {id}.")

    def certificates(self) -> pl.DataFrame:
        """Every try at a certificate, with its `status` and whether it is `in_patch`."""
        return tries_table(self._contents.certificates(), self._contents.graph(), self._answers())

    def explain(self, subject: str, relation: str, object: str) -> Explanation:
        """The rules for and against a fact, their witnesses, the verdicts and the probability."""
        fact = str(subject), str(relation), str(object)
        with self._beliefs() as beliefs:
            found = explain(fact, beliefs, self.rules())
        if found.basis is None and not found.verdicts:
            require_terms(fact, beliefs.graph, self.names())
        return found

    def reasons(self, subject: str, relation: str, object: str) -> list[Reason]:
        """Only the rules of `explain`, which is much quicker."""
        with self._beliefs() as beliefs:
            return reasons_for((str(subject), str(relation), str(object)), beliefs, self.rules())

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

    def export_verdicts(self, path: _Path, format: str | None = None) -> None:
        data = table_bytes(
            in_words(self.verdicts()), format_of(format or Path(path).suffix, TABLES)
        )
        write_whole(self._outside(path), data)

    def last_reviewed(self) -> Rule | None:
        """The rule of the latest answer, if the graph still has its relations."""
        texts = [line.rule for line in self._folder.log.since(0) if line.rule]
        with suppress(KgvetError):
            return self._grounding(texts[-1]).rule if texts else None
        return None

    def patch(self, threshold: float | None = None) -> pl.DataFrame:
        """The changes that reviewers confirmed or a certificate covers.

        With a `threshold`, also those of which only the model is that sure. The sum of the column
        `risk` is the expected number of errors.
        """
        inferred = {}
        if (least := ExportSettings(threshold).threshold) is not None:
            with self._beliefs() as beliefs:
                for action in ("add", "remove"):
                    inferred[action] = beliefs.changes(
                        self.rules(), least, removals=action != "add"
                    )
        contents = self._contents
        return patch(contents.graph(), self._answers(), contents.certificates(), inferred)

    def export(self, path: _Path, format: str | None = None, **settings: object) -> pl.DataFrame:
        """Write the patch, or the repaired graph, in a format or by extension. Return the patch."""
        target = self._outside(path)
        data, changes = self.rendered(format or target.suffix, **settings)
        write_whole(target, data)
        return changes

    def rendered(self, format: str | None, **settings: object) -> tuple[bytes, pl.DataFrame]:
        """What `export` would write, and the patch."""
        chosen = ExportSettings.of(settings)
        format = format_of(format, GRAPHS if chosen.graph else PATCHES)
        changes = self.patch(chosen.threshold)
        if chosen.graph:
            facts = repaired(self._contents.graph(), changes)
            return graph_bytes(facts, format, chosen.base), changes
        changes = reversed_patch(changes) if chosen.reverse else changes
        return patch_bytes(changes, format, chosen.base), changes

    def _answers(self) -> list[Answer]:
        return current(self._folder.log.since(0))

    @contextmanager
    def _beliefs(self, persist: bool = True, **settings: object) -> Iterator[Beliefs]:
        chosen, graph = ReviewSettings.of(settings), self._contents.graph()
        log = self._folder.log if persist else SqliteLog.in_memory()
        with progress_bar("Gathering evidence") as report:
            yield Beliefs(
                graph, cache(partial(self._contents.for_review, graph)), log, chosen, report
            )

    def _all_rules(self) -> list[Rule]:
        if (stored := self.rules()).is_empty():
            raise KgvetError("the project has no rules. Run `kgvet mine`, or give a rule's text.")
        if len(rules := reviewable(stored)) < len(stored):
            _log.warning(f"This review covers the best {len(rules):,} of {len(stored):,} rules.")
        return rules

    def _parsed(self, rules: Iterable[_Rule]) -> list[Rule]:
        """Refuses a rule whose body has a relation that the graph lacks."""
        parsed = [self.rule(rule) for rule in rules]
        if not parsed:
            raise KgvetError("the list of rules is empty, so there is nothing to review.")
        relations = {atom.relation for rule in parsed for atom in rule.body + rule.exceptions}
        require_relations(sorted(relations), self._contents.graph(), self.names())
        return parsed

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

    def _grounding(self, rule: _Rule) -> Grounding:
        return Grounding(self._parsed([rule])[0], self._contents.graph())
