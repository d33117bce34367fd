"""Changes that cannot all be right, or that would leave the graph at odds with itself."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl

from kgvet.arrays import spanned
from kgvet.graph.dump import Dump
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.repair.check import forbidden
from kgvet.repair.decisions import Decisions
from kgvet.rules.constraint import A, B, Constraint
from kgvet.rules.demands import AtMost

OTHER = tuple(f"other_{place}" for place in FACT)
CONFLICTS = pl.Schema(
    dict.fromkeys((*FACT, *OTHER, "concern"), pl.String) | {"blocking": pl.Boolean}
)
"""A change, the fact that it clashes with, and why. One that is not `blocking` is only a doubt."""

ADDS = pl.col("action") == "add"

_FEWEST_SUBJECTS, _SURPLUS_BEFORE, _SURPLUS_AFTER = 8, 0.05, 0.25
_AS_OTHER, _AS_OWN = dict(zip(FACT, OTHER, strict=True)), dict(zip(OTHER, FACT, strict=True))


class Constraints:
    """The accepted constraints, the declared inverses, and the graph's habits of one value."""

    def __init__(self, dump: Dump, decisions: Decisions) -> None:
        self._dump, self._graph, self.decisions = dump, dump.graph, decisions

    def conflicts(
        self, changes: pl.DataFrame, verdicts: Mapping[Triple, bool | None], habits: bool = True
    ) -> pl.DataFrame:
        """`CONFLICTS`, among rows of a fact and its `action`."""
        added, removed = (changes.filter(which).select(FACT) for which in (ADDS, ~ADDS))

        def said(wanted: bool) -> pl.DataFrame:
            return fact_table(fact for fact, verdict in verdicts.items() if verdict is wanted)

        def blocking(found: pl.DataFrame, concern: str | pl.Expr) -> pl.DataFrame:
            words = pl.lit(concern) if isinstance(concern, str) else concern
            return found.with_columns(concern=words, blocking=True)

        frames, used = [CONFLICTS.to_frame()], set(added["relation"].unique())
        if habits and (usual := (self._nearly_single.keys() & used) - self._declared_single):
            vouched = pl.concat([added, said(True)]).rename(_AS_OTHER).with_columns(blocking=True)
            found = self._against_habit(added, removed, usual).join(vouched.unique(), OTHER, "left")
            concern = pl.lit("The relation nearly always has one value only.")
            frames.append(found.with_columns(pl.col("blocking").fill_null(False), concern=concern))
        if len(self._inverses):
            found = self._parted_inverses(added, removed, said(False))
            frames.append(blocking(found, "The two are declared to hold together or not at all."))
        if self.decisions.constraints and len(added):
            found = self._forbidden(added, removed)
            frames.append(blocking(found, "An accepted rule forbids it: " + pl.col("rule")))
        return pl.concat(frame.select(CONFLICTS.names()) for frame in frames).sort(*FACT, *OTHER)

    def _forbidden(self, added: pl.DataFrame, removed: pl.DataFrame) -> pl.DataFrame:
        """One value too many clashes with each of its rivals; any other addition, with itself."""
        found = forbidden(self._dump, self.decisions.constraints, added, removed)
        counts = pl.col("rule").is_in([str(rule) for rule in self._counts])
        other = pl.when(counts).then("grounds").otherwise(pl.concat_list(pl.struct(FACT)))
        found = found.with_columns(other=other).explode("other", empty_as_null=False)
        return found.with_columns(pl.col("other").struct.rename_fields(OTHER)).unnest("other")

    @cached_property
    def _counts(self) -> list[Constraint]:
        accepted = (rule for rule in self.decisions.constraints if isinstance(rule, Constraint))
        return [rule for rule in accepted if isinstance(rule.demand, AtMost)]

    @cached_property
    def _declared_single(self) -> set[str]:
        """The relations whose number of values an accepted constraint has settled."""
        return {rule.head.relation for rule in self._counts if rule.end == B and not rule.scope}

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
        if (pairs := self._second_values(added, removed, relations)).is_empty():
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
        self, added: pl.DataFrame, removed: pl.DataFrame, relations: set[str]
    ) -> pl.DataFrame:
        """Each addition in these relations, with each other fact that would share its subject."""
        own = added.filter(pl.col("relation").is_in(sorted(relations)))
        rivals = pl.concat([own, self._present(own).join(removed, FACT, "anti")]).rename(_AS_OTHER)
        pairs = own.join(rivals, left_on=FACT[:2], right_on=OTHER[:2], coalesce=False)
        return pairs.filter(pl.col("object") != pl.col("other_object"))

    def _present(self, facts: pl.DataFrame) -> pl.DataFrame:
        """The known facts that share the subject and the relation with one of `facts`."""
        graph = self._graph
        slots = graph.encode(facts.unique(FACT[:2]))
        slots = slots[(slots[:, :2] >= 0).all(axis=1)]
        rows, edges = spanned(graph.spans(slots[:, 0], 2 * slots[:, 1]))
        return graph.decode(np.column_stack([slots[rows, :2], graph.index.target[edges]]))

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
        pairs = {
            (rule.body[0].relation, rule.head.relation)
            for rule in self.decisions.declared
            if [atom.arguments for atom in (rule.head, *rule.body)] == [(A, B), (B, A)]
        }
        both_ways = [pair for pair in pairs if pair[::-1] in pairs]
        return pl.DataFrame(both_ways, {"relation": str, "other_relation": str}, orient="row")
