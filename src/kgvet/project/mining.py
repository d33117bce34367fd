"""Mining a project's graph."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import polars as pl

from kgvet.embedding.scorers import FactScorer, Judge, Scorer, by_rank, by_user, portfolio
from kgvet.errors import KgvetError
from kgvet.extras import has_extra, how_to_install, require_extra
from kgvet.graph.graph import Graph
from kgvet.mining.executor import Executor
from kgvet.mining.search import mine
from kgvet.mining.why_not import why_not
from kgvet.progress import progress_bar
from kgvet.rules.rule import Rule
from kgvet.settings import MiningSettings, as_options
from kgvet.store.contents import Contents
from kgvet.store.folder import Folder
from kgvet.store.rules import RuleStore

Scorers = str | Scorer | FactScorer | Sequence[str | Scorer | FactScorer]
_BY_COUNTS = "The rules are scored by their counts alone, as the embedding needs an extra."
_log = logging.getLogger("kgvet")


class Mining:
    def __init__(self, folder: Folder, contents: Contents, rules: RuleStore) -> None:
        self._folder, self._contents, self._rules = folder, contents, rules

    def mine(self, settings: MiningSettings, scorers: Scorers, cluster: str | None) -> pl.DataFrame:
        graph, settings = self._contents.graph(), self._in_own_terms(settings)
        return self._mine(graph, settings, settings, scorers, cluster)

    def is_due(self) -> bool:
        """Whether the rules were mined on another dump, or not at all."""
        part = self._folder.parts().get("rules")
        return not part or part.details["mined_on"] != self._contents.graph().fingerprint

    def differs(self, given: Mapping[str, object]) -> bool:
        """Whether some settings are not those of the last mining."""
        return bool(given) and self._changed(given) != self._rules.mining_settings()

    def _in_own_terms(self, settings: MiningSettings) -> MiningSettings:
        lexicon = self._contents.lexicon().of_facts()
        return _with_relations(settings, lambda typed: [lexicon.term("relation", typed)])

    def _changed(self, given: Mapping[str, object]) -> MiningSettings:
        meant = asdict(self._in_own_terms(MiningSettings.of(given)))
        news = {name: meant[name] for name, value in given.items() if value is not None}
        return MiningSettings.of(asdict(self._rules.mining_settings()), news)

    def mine_as_before(
        self, cluster: str | None = None, given: Mapping[str, object] | None = None
    ) -> pl.DataFrame:
        """With the last mining's settings, but for those `given`, as far as the present graph and
        embeddings allow."""
        graph, before = self._contents.graph(), self._changed(given or {})
        if not given and (options := as_options(replace(before, scorers=()).beyond_defaults())):
            _log.info(f"Mining as last time, with {options}.")

        trained = self._contents.trained_models(graph)
        if trained and before.embedding_weight != 0 and not has_extra("embed"):
            _log.warning(f"{_BY_COUNTS} {how_to_install('embed')}")
            trained = []
        now = _with_relations(
            before, lambda term: [term] * int(graph.relations.numbers([term])[0] >= 0)
        )
        now = replace(now, embedding_weight=before.embedding_weight if trained else 0)
        if before.heads and not now.heads:
            raise KgvetError("the graph no longer has the relations of --heads. Give others.")
        return self._mine(graph, now, before, [m for m in before.scorers if m in trained], cluster)

    def why_not(self, rule: Rule) -> list[str]:
        if "rules" not in self._folder.parts():
            raise KgvetError("the project has not been mined yet. Run mine first.")
        contents, settings = self._contents, self._rules.mining_settings()
        mined = self._rules.table().filter(origin="mined")
        return why_not(rule, contents.graph(), mined, settings, contents.type_relation())

    def _mine(
        self,
        graph: Graph,
        settings: MiningSettings,
        to_remember: MiningSettings,
        scorers: Scorers,
        cluster: str | None,
    ) -> pl.DataFrame:
        with progress_bar("Mining") as report:
            judge, used = self._judge(graph, scorers, settings.embedding_weight)
            new_executor = self._cluster(cluster) if cluster else Executor
            mined = mine(
                graph, settings, self._contents.type_relation(), judge, report, new_executor
            )
        details: dict[str, object] = {"partial": mined.partial, "remark": mined.remark}
        if to_remember.scorers and not has_extra("embed") and not judge:
            details["recounted"] = True  # The scorers are kept for when they can be used again.
        else:
            to_remember = replace(to_remember, scorers=used * mined.judged)
        details["settings"] = asdict(to_remember)
        self._rules.save_mined(mined.rules, mined.constraints, graph, details)
        if mined.remark:
            _log.warning(mined.remark)
        return self._rules.table().join(mined.rules, "id", "semi", maintain_order="left")

    def _cluster(self, address: str) -> Callable[[Graph, MiningSettings], Executor]:
        require_extra("cluster", "mining on a cluster")
        from kgvet.mining.cluster import Cluster

        return partial(Cluster, address=str(address), map_graph=self._contents.graph_mapper())

    def _judge(
        self, graph: Graph, scorers: Scorers, weight: float | None
    ) -> tuple[Judge | None, list[str]]:
        """What gives μ2, if anything does; and the names of its parts."""
        several: list[Any] = [scorers]
        if isinstance(scorers, list | tuple | None):
            several = [*(scorers or self._contents.trained_models(graph)[-1:])]
        if several and not scorers and weight is None and not has_extra("embed"):
            _log.warning(f"{_BY_COUNTS} {how_to_install('embed')}")
            return None, []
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


def _with_relations(settings: MiningSettings, terms: Callable[[str], list[str]]) -> MiningSettings:
    """With each relation that the settings name replaced by the terms that it stands for."""
    lists: dict[str, Any] = {
        name: [term for each in getattr(settings, name) for term in terms(each)]
        for name in ("heads", "exclude_heads", "exclude_relations")
    }
    return replace(settings, **lists)
