"""The rules that a person names, writes, imports and decides on."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, get_args
from uuid import uuid4

import polars as pl

from kgvet.compute import Workers
from kgvet.errors import KgvetError, require_choice
from kgvet.formats.kinds import format_of_file
from kgvet.formats.opening import rereadable
from kgvet.formats.readers.rdf import SYNTAXES
from kgvet.formats.rules_in import Skipped, read_rules
from kgvet.formats.schemas import schema_of_file
from kgvet.graph.fact import FACT
from kgvet.graph.search import find_entities, find_relations
from kgvet.rules.checking import graph_for, ground, violations
from kgvet.rules.grounding import Grounding
from kgvet.rules.parser import parse_rule, parse_typed
from kgvet.rules.resolving import Resolver, resolve
from kgvet.rules.rule import Rule
from kgvet.settings import CurateSettings, Status
from kgvet.store.contents import Contents
from kgvet.store.rules import RuleStore

RuleLike = str | Rule
_MOST_SUGGESTED = 20
_log = logging.getLogger("kgvet")


class ImportedRules(NamedTuple):
    rules: pl.DataFrame
    skipped: list[Skipped]
    """The rules of the file that cannot be represented, each with its line and the reason."""


class Rulebook:
    def __init__(self, contents: Contents, store: RuleStore) -> None:
        self._contents, self._store = contents, store

    def rule(self, rule: RuleLike) -> Rule:
        """A stored rule stands as it is, even on a dump that lacks some of its terms."""
        if isinstance(rule, Rule):
            return rule
        if not isinstance(rule, str):
            raise KgvetError(f"give one rule, as its text or its id, not {rule!r}.")
        if re.fullmatch(r"\s*\w+\s*", rule):
            if (stored := self._store.table(tried=True).filter(id=rule.strip().lower())).is_empty():
                raise KgvetError(f"no stored rule has the id {rule}. `kgvet rules` lists them.")
            return parse_rule(stored["rule"][0])
        typed, new = parse_typed(rule)
        lexicon = self._contents.lexicon()
        lexicon = lexicon if typed.is_constraint else lexicon.of_facts()
        try:
            return resolve(typed, lexicon, new=new)
        except KgvetError:
            if self._store.has(meant := Resolver([typed], lexicon).resolved(typed)):
                return meant
            raise

    def grounding(self, rule: RuleLike) -> Grounding:
        return ground(self.rule(rule), self._contents.graph())

    def count(self, rule: RuleLike, time_limit: float | None) -> tuple[int, int]:
        if self.rule(rule).is_constraint:
            return len(found := self.instances(rule)), int(found["known"].sum())
        grounding = self.grounding(rule)
        with Workers(1, time_limit) as workers:
            for new, known in workers.map(grounding.sizes, [workers.halt]):
                return int(new + known), int(known)
        raise KgvetError("the rule has too many instances to count in time. Narrow it.")

    def instances(self, rule: RuleLike) -> pl.DataFrame:
        if (meant := self.rule(rule)).is_constraint:
            found = violations(meant, graph_for(self._contents.dump(), [meant]))
            return found.with_columns(known=pl.repeat(meant.negative, pl.len()))
        grounding = self.grounding(meant)
        facts = grounding.instances()
        return grounding.graph.decode(facts).with_columns(known=grounding.graph.knows(facts))

    def add(self, rule: RuleLike, improves: RuleLike | None) -> Rule:
        meant, before = self.rule(rule), None if improves is None else self.rule(improves)
        self._store.add([meant], "refined" if before else "written", before)
        return meant

    def decide(self, rules: Iterable[RuleLike], status: Status) -> list[Rule]:
        require_choice("status", status, get_args(Status))
        self._store.decide(meant := [self.rule(rule) for rule in rules], status)
        return meant

    def schema(self) -> ImportedRules:
        return self._imported(*self._contents.schema())

    def for_review(self, rules: Iterable[RuleLike], *, persist: bool) -> list[Rule]:
        """The rules that are not off. An unstored one is noted, in case a yes bears it out."""
        given = [self.rule(rule) for rule in rules]
        if not given:
            raise KgvetError("the list of rules is empty, so there is nothing to review.")
        off = self._store.ids_off()
        if not (active := [rule for rule in given if rule.id not in off]):
            raise KgvetError(
                f"the rule is switched off, so it asks nothing. `kgvet reopen {given[0].id}` "
                "switches it on again."
            )
        if left_out := len(given) - len(active):
            _log.warning(f"This review leaves out the {left_out:,} of its rules that are off.")
        if persist:
            self._store.try_out(active)
        return active

    def find(self, text: str, kind: str, relation: str | None) -> pl.DataFrame:
        require_choice("kind", kind, FACT)
        graph, names = self._contents.graph(), self._contents.names()
        if kind == "relation":
            return find_relations(graph, names, text)
        number = graph.relations.numbers([relation or ""])[0]
        facts = graph.facts_of(number) if number >= 0 else graph.facts
        return find_entities(graph, names, text, facts[:, FACT.index(kind)])

    def limits(
        self, heads: str | Iterable[str] | None, rules: RuleLike | Iterable[RuleLike] | None
    ) -> tuple[list[str], list[Rule]]:
        """The relations and the rules that a job is to keep to."""
        lexicon, typed = (
            self._contents.lexicon().of_facts(),
            CurateSettings.of({"heads": heads}).heads,
        )
        several = [rules] if isinstance(rules, str | Rule) else rules
        meant = [] if several is None else self.for_review(several, persist=True)
        return sorted({lexicon.term("relation", each) for each in typed}), meant

    def import_file(self, path: Path, *, new_terms: bool) -> ImportedRules:
        """A file of rules; or of RDF, with an ontology or shapes."""
        with rereadable(path) as file:
            if format_of_file(file) not in SYNTAXES:
                return self._import_text(file, new_terms)
            schema = schema_of_file(file, self._contents.graph(), self._contents.lexicon())
        if schema.skipped:
            _log.warning(f"Not understood: {len(schema.skipped):,} of the schema's parts.")
        name = str(path.resolve()) if path.is_file() else uuid4().hex
        if gone := self._store.add_schema(schema.rules, name):
            _log.warning(f"Removed: {gone:,} of the rules that the file declared before.")
        used = pl.Series(list({rule.head.relation for rule in schema.rules}))
        if not self._contents.dump().has_relations(used).any():
            _log.warning(f"The graph has none of the schema's relations, such as {used.min()!s}.")
        return self._imported(*schema)

    def _import_text(self, path: Path, new_terms: bool) -> ImportedRules:
        """A rule whose body names a term that the graph lacks yields nothing, and does no harm.

        One that would yield facts with such a term, or ignore an exception, needs `new_terms`.
        """
        lines, skipped = read_rules(path, self._contents.type_relation())
        lexicon = self._contents.lexicon().of_facts()
        resolver, rules = Resolver(list(lines), lexicon), []
        for rule, line in lines.items():
            try:
                meant, unknown = resolver.resolved(rule), resolver.unknown(rule)
            except KgvetError as error:
                skipped.append(Skipped(line, str(rule), str(error)))
                continue
            if (
                new_terms
                or not unknown
                or rule.is_constraint
                or not resolver.can_fire(rule)
                or self._store.has(meant)
            ):
                rules.append(meant)
                continue
            cause = f"the graph has no {' '.join(unknown[0])}."
            if len(skipped) < _MOST_SUGGESTED:
                cause = str(lexicon.refusal(*unknown[0], []))
            skipped.append(Skipped(line, str(rule), f"{cause} If it is new, give --new-terms."))
        if skipped:
            _log.warning(f"{len(skipped):,} of the file's rules are left out.")
        self._store.add(rules, "imported")
        return self._imported(rules, skipped)

    def _imported(self, rules: list[Rule], skipped: list[Skipped]) -> ImportedRules:
        stored = self._store.table() if rules else self._store.none()
        imported = stored.filter(pl.col("id").is_in([rule.id for rule in rules]))
        return ImportedRules(imported, sorted(skipped))
