"""Checks a project's graph, or another dump of it, against the accepted constraints."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.schemas import schema_of_graph
from kgvet.formats.sources import Source
from kgvet.graph.blanks import new_labels
from kgvet.graph.dump import Dump
from kgvet.graph.fact import Triple
from kgvet.project.loading import Loader, usual_type_relation
from kgvet.repair.check import check
from kgvet.rules.rule import Rule
from kgvet.store.contents import Contents
from kgvet.store.folder import Folder
from kgvet.store.rules import RuleStore
from kgvet.validation.verdicts import agreed, current

_log = logging.getLogger("kgvet")


class Checks:
    def __init__(
        self, folder: Folder, contents: Contents, rules: RuleStore, loader: Loader
    ) -> None:
        self._folder, self._contents, self._rules, self._loader = folder, contents, rules, loader

    def check(self, sources: Sequence[Source], settings: Mapping[str, object]) -> pl.DataFrame:
        """The constraints that `sources` declare count too."""
        verdicts = agreed(current(self._folder.log.since(0)))
        confirmed = [fact for fact, true in verdicts.items() if true]
        dump, declared = self._contents.dump(), list[Rule]()
        project_dump, earlier = dump, dump.earlier
        if sources:
            dump, earlier = self._beside(self._loader.read(sources, settings)), self._contents.dump
            declared = schema_of_graph(dump.graph).rules
            confirmed = _relabelled(confirmed, project_dump, dump)
        if not (constraints := list(self._rules.decisions(declared).constraints)):
            _log.warning(
                "No constraint is accepted, so nothing was checked. `kgvet rules --constraints` "
                "lists the mined ones, and `kgvet import-rules` reads OWL and SHACL."
            )
        read = pl.Series(
            sorted({each for rule in constraints for each in rule.relations}), dtype=pl.String
        )
        if (
            sources
            and project_dump.has_relations(read).any()
            and not dump.has_relations(read).any()
        ):
            raise KgvetError(
                f"the graph has none of the constraints' relations, such as {read[0]}.\n"
                "Is it a release of this project's graph, with its terms spelt the same way?"
            )
        return check(dump, constraints, confirmed, earlier)

    def _beside(self, other: Dump) -> Dump:
        """Another dump, with the project's taxonomy; or with its own subclasses, if it has any."""
        taxonomy = self._contents.graph().taxonomy
        own = replace(taxonomy, graph=other.graph)
        if not own.stated:
            own = replace(own, imported=[*taxonomy.stated, *taxonomy.imported])
        if own.type_relation is None:
            own = replace(own, type_relation=usual_type_relation(other.graph))
        return replace(other, graph=replace(other.graph, taxonomy=own))


def _relabelled(facts: list[Triple], old: Dump, new: Dump) -> list[Triple]:
    """With the labels that the new dump has for their blank nodes."""
    blanks = {term for fact in facts for term in fact if term.startswith("_:")}
    if not blanks or old.blanks == new.blanks:
        return facts
    labels = new_labels(blanks, old.blank_statements(), new.blank_statements(), 0)
    return [(labels.get(s, s), relation, labels.get(o, o)) for s, relation, o in facts]
