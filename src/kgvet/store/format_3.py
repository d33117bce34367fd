"""Since format 3, each draw of an audit is kept with its weight."""

import sqlite3

import numpy as np

from kgvet.graph.fact import FACT
from kgvet.graph.graph import Graph, fact_table
from kgvet.graph.schema import Selection
from kgvet.store.log import lines_since
from kgvet.validation.audit import AuditedFacts
from kgvet.validation.verdicts import current, settled


def mark_draws(connection: sqlite3.Connection, graph: Graph | None) -> None:
    """Format 2 told an audit's draws by a seeded order. Those of the seed 0 are marked as such."""
    verdicts = settled(current(lines_since(connection, 0)))
    if graph is None or not verdicts:
        return
    facts, nothing = graph.encode(table := fact_table(verdicts)), Selection.of_relations(graph, [])
    mark = f"UPDATE answers SET weight = 1, drawn_from = ? WHERE ({', '.join(FACT)}) = (?, ?, ?)"
    for relation in [*np.unique(facts[graph.knows(facts), 1]).tolist(), None]:
        pool = AuditedFacts.of(graph, relation, nothing)
        order = iter(np.random.default_rng(0).permutation(len(pool.facts)))
        due, is_draw, closed = next(order), True, set()
        for position, (fact, true) in zip(pool.positions(table), verdicts.items(), strict=True):
            if position >= 0 and true is not None:  # Every other question was a draw.
                if was_drawn := is_draw and position == due:
                    connection.execute(mark, (pool.name, *fact))
                is_draw = not was_drawn
            closed.add(position)
            while due in closed:
                due = next(order, None)
