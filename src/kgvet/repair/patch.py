"""The facts to add and to remove."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from kgvet.graph.graph import FACT, Graph, Triple
from kgvet.validation.verdicts import Answer, settled


def confirmed_patch(graph: Graph, verdicts: Sequence[Answer]) -> pl.DataFrame:
    """New facts that reviewers confirmed, and known facts that they denied.

    Columns: subject, relation, object, action ("add" or "remove"), reviewer, and the rule under
    which the fact was asked.
    """
    outcome = settled(verdicts)
    backing: dict[Triple, list[Answer]] = defaultdict(list)
    for answer in verdicts:
        if answer.verdict is not None and answer.verdict == outcome[answer.fact]:
            backing[answer.fact].append(answer)
    rows = [
        (
            *fact,
            "add" if outcome[fact] else "remove",
            ", ".join(answer.reviewer for answer in answers),
            answers[-1].rule,
        )
        for fact, answers in backing.items()
    ]
    schema = dict.fromkeys((*FACT, "action", "reviewer", "rule"), pl.String)
    table = pl.DataFrame(rows, schema=schema, orient="row")
    changes = graph.knows(graph.encode(table)) == (table["action"] == "remove").to_numpy()
    return table.filter(changes).sort("action", "relation", "subject", "object")
