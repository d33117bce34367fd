"""Changes that cannot all be right, or that would leave the graph at odds with itself."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl

from kgvet.arrays import spanned
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import Graph, fact_table
from kgvet.graph.spellings import equivalents
from kgvet.repair.suspects import contradicted

OTHER = tuple(f"other_{place}" for place in FACT)
CONFLICTS = pl.Schema(
    dict.fromkeys((*FACT, *OTHER, "concern"), pl.String) | {"blocking": pl.Boolean}
)
"""A change, the fact that it clashes with, and why. One that is not `blocking` is only a doubt."""

ADDS = pl.col("action") == "add"

_FEWEST_SUBJECTS, _SURPLUS_BEFORE, _SURPLUS_AFTER = 8, 0.05, 0.25
_AS_OTHER, _AS_OWN = dict(zip(FACT, OTHER, strict=True)), dict(zip(OTHER, FACT, strict=True))


class Constraints:
    """What the graph declares or shows of its relations, and the negative rules one accepted."""

    def __init__(self, graph: Graph, accepted: pl.DataFrame) -> None:
        self._graph, self._accepted = graph, accepted

    def conflicts(
        self, changes: pl.DataFrame, verdicts: Mapping[Triple, bool | None]
    ) -> pl.DataFrame:
        """`CONFLICTS`, among rows of a fact and its `action`."""
        added, removed = (changes.filter(which).select(FACT) for which in (ADDS, ~ADDS))

        def said(wanted: bool) -> pl.DataFrame:
            return fact_table(fact for fact, verdict in verdicts.items() if verdict is wanted)

        def blocking(found: pl.DataFrame, concern: str | pl.Expr) -> pl.DataFrame:
            words = pl.lit(concern) if isinstance(concern, str) else concern
            return found.with_columns(concern=words, blocking=True)

        parts, used = [CONFLICTS.to_frame()], set(added["relation"].unique())
        for end, what in (("subject", "value"), ("object", "subject")):
            if declared := self._declared_single[end] & used:
                found = self._second_values(added, removed, declared, end)
                parts.append(blocking(found, f"The relation is declared to have one {what} only."))
        if usual := (self._nearly_single.keys() & used) - self._declared_single["subject"]:
            vouched = pl.concat([added, said(True)]).rename(_AS_OTHER).with_columns(blocking=True)
            found = self._against_habit(added, removed, usual).join(vouched.unique(), OTHER, "left")
            concern = pl.lit("The relation nearly always has one value only.")
            parts.append(found.with_columns(pl.col("blocking").fill_null(False), concern=concern))
        if len(self._inverses):
            found = self._parted_inverses(added, removed, said(False))
            parts.append(blocking(found, "The two are declared to hold together or not at all."))
        if self._accepted["negative"].any():
            found = contradicted(self._graph, self._accepted, added)
            found = found.with_columns(pl.col(a).alias(other) for a, other in _AS_OTHER.items())
            parts.append(blocking(found, "An accepted rule forbids it: " + pl.col("rule")))
        return pl.concat(part.select(CONFLICTS.names()) for part in parts).sort(*FACT, *OTHER)

    @cached_property
    def _declared_single(self) -> dict[str, set[str]]:
        """The relations in which a subject, or an object, may have one fact only."""
        classes = {"subject": "owl:FunctionalProperty", "object": "owl:InverseFunctionalProperty"}
        return {end: self._of_class(name) for end, name in classes.items()}

    @cached_property
    def _nearly_single(self) -> dict[str, int]:
        """The relations that nearly all subjects have one value of, and how many have one."""
        graph = self._graph
        subjects = graph.source_counts[::2]
        single = graph.relation_sizes - subjects <= _SURPLUS_BEFORE * subjects
        numbers = np.flatnonzero(single & (subjects >= _FEWEST_SUBJECTS))
        return dict(zip(graph.relations.terms(numbers), subjects[numbers].tolist(), strict=True))

    def _against_habit(
        self, added: pl.DataFrame, removed: pl.DataFrame, relations: set[str]
    ) -> pl.DataFrame:
        """Unless so many subjects get a second value that the graph must have only lacked those."""
        if (pairs := self._second_values(added, removed, relations, "subject")).is_empty():
            return pairs
        sizes = dict(added["relation"].value_counts().rows())
        values = pl.concat([pairs.select(FACT), pairs.select(OTHER).rename(_AS_OWN)]).unique()
        surplus = values.group_by("relation").agg(pl.len() - pl.n_unique("subject"))
        single = [
            relation
            for relation, count in surplus.rows()
            if count <= _SURPLUS_AFTER * max(self._nearly_single[relation], sizes[relation])
        ]
        return pairs.filter(pl.col("relation").is_in(single))

    def _second_values(
        self, added: pl.DataFrame, removed: pl.DataFrame, relations: set[str], end: str
    ) -> pl.DataFrame:
        """Each addition in these relations, with each other fact that would share its `end`."""
        own = added.filter(pl.col("relation").is_in(sorted(relations)))
        rivals = pl.concat([own, self._present(own, removed, end)]).rename(_AS_OTHER)
        slot = [end, "relation"]
        pairs = own.join(
            rivals, left_on=slot, right_on=[_AS_OTHER[c] for c in slot], coalesce=False
        )
        return pairs.filter(pl.any_horizontal(pl.col(a) != pl.col(b) for a, b in _AS_OTHER.items()))

    def _present(self, facts: pl.DataFrame, removed: pl.DataFrame, end: str) -> pl.DataFrame:
        """The known facts that stay, and share the relation and this `end` with one of `facts`."""
        graph, side = self._graph, FACT.index(end)
        slots = graph.encode(facts.unique([end, "relation"]))
        slots = slots[(slots[:, [side, 1]] >= 0).all(axis=1)]
        rows, edges = spanned(graph.spans(slots[:, side], 2 * slots[:, 1] + side // 2))
        present = slots[rows]
        present[:, 2 - side] = graph.index.target[edges]
        return graph.decode(present).join(removed, FACT, "anti")

    def _parted_inverses(
        self, added: pl.DataFrame, removed: pl.DataFrame, denied: pl.DataFrame
    ) -> pl.DataFrame:
        """A removal whose inverse would be in the graph, or an addition whose inverse is denied."""

        def with_inverses(facts: pl.DataFrame) -> pl.DataFrame:
            turned = {"other_subject": pl.col("object"), "other_object": pl.col("subject")}
            return facts.join(self._inverses, "relation").with_columns(**turned)

        def among(pairs: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
            return pairs.join(facts.rename(_AS_OTHER), OTHER, "semi")

        gone = with_inverses(removed)
        inverses = gone.select(OTHER).rename(_AS_OWN)
        known = inverses.filter(self._graph.knows(self._graph.encode(inverses)))
        staying = pl.concat([known.join(removed, FACT, "anti"), added])
        return pl.concat([among(gone, staying), among(with_inverses(added), denied)])

    @cached_property
    def _inverses(self) -> pl.DataFrame:
        """Each `relation` with each `other_relation` that is declared to be its inverse."""
        declared = self._facts_of("owl:inverseOf", "wdt:P1696", "P1696")
        pairs = [(r, r) for r in self._of_class("owl:SymmetricProperty")]
        for first, _, second in declared.iter_rows():
            pairs += [(first, second), (second, first)]
        # Wikidata names a property by one IRI when it speaks of it, and by another when it uses it.
        used = pl.all().str.replace(r"/entity/(P[0-9]+)$", "/prop/direct/$1")
        table = pl.DataFrame(pairs, {"relation": str, "other_relation": str}, orient="row")
        return table.select(used).unique()

    def _of_class(self, name: str) -> set[str]:
        """The relations that the graph gives this type."""
        graph = self._graph
        types = graph.relations.numbers([*equivalents("rdf:type"), "type", "a"])
        classes = graph.entities.numbers(equivalents(name))
        pairs = np.array([(c, t) for c in classes[classes >= 0] for t in types[types >= 0]])
        if not len(pairs):
            return set()
        _, edges = spanned(graph.spans(pairs[:, 0], 2 * pairs[:, 1] + 1))
        return set(graph.entities.terms(graph.index.target[edges]))

    def _facts_of(self, *names: str) -> pl.DataFrame:
        graph = self._graph
        numbers = graph.relations.numbers([each for name in names for each in equivalents(name)])
        facts = [graph.facts_of(number) for number in set(numbers[numbers >= 0].tolist())]
        return graph.decode(np.concatenate([graph.facts[:0], *facts]))
