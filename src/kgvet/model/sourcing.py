"""A known fact's score and origin as evidence, where its source gives them."""

from dataclasses import replace

import numpy as np

from kgvet.graph.graph import Graph
from kgvet.graph.provenance import Provenance
from kgvet.model.appraisals import Appraisals

_FOR_A_SCORE = 0.6
"""What a score one standard deviation above the mean adds to the log odds, before any verdict."""


class Sourcing:
    def __init__(self, graph: Graph, provenance: Provenance) -> None:
        facts = graph.encode(evidence := provenance.evidence())
        order = np.flatnonzero(graph.knows(facts))
        order = order[np.lexsort(facts[order][:, [2, 0, 1]].T)]
        self._rows = replace(
            Appraisals.blank(len(order)),
            facts=facts[order],
            scores=evidence["score"].to_numpy()[order].astype(np.float16),
            origins=evidence["origin"].to_numpy()[order],
        )

    def added_to(self, rows: Appraisals) -> Appraisals:
        at = self._rows.positions(rows.facts)
        scores, origins = rows.scores.copy(), rows.origins.copy()
        scores[at >= 0] = self._rows.scores[at[at >= 0]]
        origins[at >= 0] = self._rows.origins[at[at >= 0]]
        log_odds = rows.log_odds + np.float32(_FOR_A_SCORE) * scores
        return replace(rows, log_odds=log_odds, scores=scores, origins=origins)
