"""A project's rules."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from kgvet.compute import Workers
from kgvet.embedding.scorers import FactScorer, Judge, Scorer, by_rank, by_user, portfolio
from kgvet.errors import KgvetError, require_choice
from kgvet.formats.output import write_whole
from kgvet.formats.patches import format_of
from kgvet.formats.rules_in import Skipped, read_rules
from kgvet.formats.rules_out import FORMATS, rules_text
from kgvet.graph.graph import Graph
from kgvet.mining.crew import Crew
from kgvet.mining.search import mine
from kgvet.mining.why_not import why_not
from kgvet.progress import progress_bar
from kgvet.project.graph import GraphCalls, PathLike, as_path
from kgvet.repair.suspects import suspects
from kgvet.rules.grounding import Grounding, require_relations
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.settings import PRESETS, MiningSettings
from kgvet.store.contents import rules_part

RuleLike = str | Rule
_Scorer = str | Scorer | FactScorer
_log = logging.getLogger("kgvet")


class ImportedRules(NamedTuple):
    rules: pl.DataFrame
    skipped: list[Skipped]
    """The rules of the file that cannot be represented, each with its line and the reason."""


class RuleCalls(GraphCalls):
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
        "kgvet" warns of it, and `status()["rules"]` says so. `cluster` is the address of a Dask
        scheduler, whose workers then do the counting.
        """
        if preset is not None:
            require_choice("preset", preset, PRESETS)
        named: dict[str, object] = {"max_atoms": max_atoms, "embedding_weight": embedding_weight}
        named |= {"constants": constants, "exceptions": exceptions, "negative": negative}
        chosen = MiningSettings.of(PRESETS.get(preset or "", {}), named, settings)
        graph = self._contents.graph()
        require_relations([*chosen.heads, *chosen.exclude_heads], graph, self.names())
        with progress_bar("Mining") as report:
            judge, used = self._judge(graph, scorers, chosen.embedding_weight)
            hire = self._cluster(cluster) if cluster else Crew
            mined = mine(graph, chosen, self._contents.type_relation(), judge, report, hire)
        chosen = replace(chosen, scorers=used * mined.judged)
        details = {"settings": asdict(chosen), "partial": mined.partial, "remark": mined.remark}
        self._folder.save({"rules": rules_part(mined.rules, graph, details)})
        if mined.remark:
            _log.warning(mined.remark)
        return mined.rules

    def why_not(self, rule: RuleLike) -> list[str]:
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

    def rule(self, rule: RuleLike) -> Rule:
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

    def add_rule(self, rule: RuleLike) -> Rule:
        """Store a rule of your own, which mining again keeps."""
        grounding = self._grounding(rule)
        if str(grounding.meant) not in self.rules()["rule"]:
            self._contents.add_rules([str(grounding.meant)], None, self._contents.graph())
        return grounding.meant

    def import_rules(self, path: PathLike) -> ImportedRules:
        """Store the rules of another tool's file, counted on this graph."""
        rules, skipped = read_rules(as_path(path), self._contents.type_relation())
        if skipped:
            _log.warning(f"{len(skipped):,} of the file's rules cannot be represented.")
        table = self._contents.add_rules(list(map(str, rules)), None, self._contents.graph())
        return ImportedRules(table, skipped)

    def export_rules(
        self, path: PathLike, format: str | None = None, base: str | None = None
    ) -> list[Skipped]:
        """Write the stored rules, and return those that the format cannot hold."""
        target = self.outside(path)
        text, skipped = rules_text(
            self.rules(), format_of(format or target.suffix or "txt", FORMATS), base
        )
        write_whole(target, text.encode())
        if skipped:
            _log.warning(f"{len(skipped):,} of the rules cannot be written in this format.")
        return skipped

    def count(self, rule: RuleLike, time_limit: float | None = None) -> tuple[int, int]:
        """How many instances a rule has, and how many of them are known, without listing them.

        Above 20 million, the first is an estimate.
        """
        grounding = self._grounding(rule)
        with Workers(1, time_limit) as workers:
            for new, known in workers.map(grounding.sizes, [workers.halt]):
                return int(new + known), int(known)
        raise KgvetError("the rule has too many instances to count in time. Narrow it.")

    def instances(self, rule: RuleLike) -> pl.DataFrame:
        """The distinct head facts that the rule yields, and whether each is `known`."""
        grounding = self._grounding(rule)
        facts = grounding.instances()
        return grounding.graph.decode(facts).with_columns(known=grounding.graph.knows(facts))

    def _parsed(self, rules: Iterable[RuleLike]) -> list[Rule]:
        """Refuses a rule whose body has a relation that the graph lacks."""
        parsed = [self.rule(rule) for rule in rules]
        if not parsed:
            raise KgvetError("the list of rules is empty, so there is nothing to review.")
        relations = {atom.relation for rule in parsed for atom in rule.body + rule.exceptions}
        require_relations(sorted(relations), self._contents.graph(), self.names())
        return parsed

    def _grounding(self, rule: RuleLike) -> Grounding:
        return Grounding(self._parsed([rule])[0], self._contents.graph())

    def _cluster(self, address: str) -> Callable[[Graph, MiningSettings], Crew]:
        from kgvet.mining.cluster import Cluster

        return partial(Cluster, address=str(address), map_graph=self._contents.graph_mapper())

    def _judge(
        self, graph: Graph, scorers: _Scorer | Sequence[_Scorer], weight: float | None
    ) -> tuple[Judge | None, list[str]]:
        """What gives μ2, if anything does; and the names of its parts."""
        several: list[Any] = [scorers]
        if isinstance(scorers, list | tuple | None):
            several = [*(scorers or self._contents.trained_models(graph)[-1:])]
        if weight == 0 or not several:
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
