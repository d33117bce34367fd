"""A rule applied to a graph: its instances, and the witnesses of each."""

from functools import cached_property

import numpy as np

from kgvet.compute import BoolArray, IntArray, Workers
from kgvet.errors import KgvetError
from kgvet.graph.fact import Triple
from kgvet.graph.graph import Graph
from kgvet.rules.counting.strategies import counter_for
from kgvet.rules.join import START, Join, collect, new_join
from kgvet.rules.plan import make_plan
from kgvet.rules.rule import Rule
from kgvet.rules.sampling import sample_instances
from kgvet.rules.shape import Shape
from kgvet.rules.trials import estimated_size
from kgvet.rules.witnesses import with_ends, witness_counts, witness_join

MAX_INSTANCES = 20_000_000
_BATCH = 1 << 18


class Grounding:
    """`graph` has numbers for the rule's own terms too, so a head may name what the graph lacks."""

    def __init__(self, rule: Rule, graph: Graph) -> None:
        self.rule = rule
        self.shape, relations, constants = Shape.of(rule)
        self.graph = graph.including(constants, relations)
        roles = 2 * self.graph.relations.numbers(relations)
        self.row = np.concatenate([roles, self.graph.entities.numbers(constants)])

    def instances(self) -> IntArray:
        """The distinct head facts that the body yields, sorted by subject and object."""
        shape = self.shape
        plan = make_plan(shape.body(), given=shape.constants, project=shape.head_variables)
        wanted = np.array([plan.registers[end] for end in shape.atoms[0]])

        def pairs(join: Join) -> IntArray:
            batches: list[IntArray] = []
            while not batches or len(batches[-1]) == _BATCH:
                out = np.empty((_BATCH, 2), np.int32)
                level = join.resume if batches else START
                batches.append(out[: collect(self.graph.index, join, self.row, level, wanted, out)])
                if sum(map(len, batches)) > MAX_INSTANCES:
                    raise KgvetError(
                        f"the rule has more than {MAX_INSTANCES:,} instances. Narrow it with "
                        "another atom or a constant."
                    )
            return np.concatenate(batches)

        with Workers(1) as workers:  # In a thread, so that Ctrl-C can stop it.
            (found,) = workers.map(pairs, [new_join(self.graph, plan, shape.roles, workers.halt)])
        packed = np.sort(found[:, 0].astype(np.int64) << 32 | found[:, 1])
        facts = np.full((len(packed), 3), self.row[0] // 2, np.int32)
        facts[:, 0], facts[:, 2] = packed >> 32, packed & 0xFFFFFFFF
        return facts

    def known_instances(self) -> IntArray:
        """Lists the instances that the graph holds. It is quick however many the others are."""
        facts = self.graph.facts_of(self.row[0] // 2)
        return facts[self.yields(facts)]

    def tally(self) -> tuple[int, int]:
        """As a constraint: how many facts it checks, and how many of those it denies."""
        return int(self.graph.relation_sizes[self.row[0] // 2]), len(self.known_instances())

    def sizes(self, halt: BoolArray) -> IntArray:
        """How many instances are new, and how many known, without listing them.

        Past `MAX_INSTANCES`, the new ones are estimated.
        """
        counter, rows = counter_for(self.graph, self.shape, halt), self.row[None].astype(np.int32)
        (known,), (size,) = counter.supports(rows), counter.body_sizes(rows, MAX_INSTANCES)
        if size > MAX_INSTANCES and len(self.shape.head_variables) == 2:
            size = max(size, estimated_size(self.graph, self.shape, rows[0], halt))
        return np.array([max(size - known, 0), known])

    def sample(self, sizes: IntArray, share: float, seed: int, halt: BoolArray) -> IntArray:
        """Each instance with the chance `share`, given the rule's `sizes`."""
        rows, wanted = self.row[None], share * sizes[None]
        return sample_instances(
            self.graph, self.shape, rows, sizes[None], wanted, seed, halt
        ).facts(rows)

    def yields(self, facts: IntArray) -> BoolArray:
        """Whether each of any facts is an instance."""
        fits = (facts[:, 1] == self.row[0] // 2) & (facts >= 0).all(axis=1)
        if fits.any():
            ends, halt = facts[fits][:, ::2], np.zeros(1, np.bool_)
            fits[fits] = witness_counts(self.graph, self.shape, self.row, ends, 1, halt) > 0
        return np.asarray(fits)

    def witnesses(self, instance: IntArray, most: int) -> list[tuple[Triple, ...]]:
        """Up to `most` ways in which the body yields an instance, each as the body's facts."""
        join, wanted = self._witness_join
        out = np.empty((most, len(wanted)), np.int32)
        (row,) = with_ends(self.shape, self.row, instance[None, ::2])
        found = out[: collect(self.graph.index, join, row, START, wanted, out)]
        terms = self.graph.entities
        return [
            tuple(
                (terms[subject], atom.relation, terms[object_])
                for atom, (subject, object_) in zip(self.rule.body, ends, strict=True)
            )
            for ends in found.reshape(len(found), len(self.rule.body), 2)
        ]

    @cached_property
    def _witness_join(self) -> tuple[Join, IntArray]:
        """With the registers of the ends of the body's atoms."""
        join, registers = witness_join(self.graph, self.shape, np.zeros(1, np.bool_))
        return join, np.array([registers[end] for ends in self.shape.atoms[1:] for end in ends])
