"""A trained embedding, and the ranks that it gives."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kgvet.compute import FloatArray, IntArray
from kgvet.embedding.models import MODELS, Model
from kgvet.graph.graph import Graph

_SCORES_AT_ONCE = 1 << 23
_RIVALS = 2048


@dataclass(frozen=True, eq=False)
class Embedding:
    model: Model
    entities: Tensor
    """Shape (entities, dimensions)."""
    held_out: IntArray
    """The graph's facts that training did not see."""

    @classmethod
    def from_arrays(cls, model: str, arrays: Mapping[str, NDArray[np.generic]]) -> "Embedding":
        state = {name: torch.tensor(array) for name, array in arrays.items()}
        entities, held_out = state.pop("entities"), state.pop("held_out").numpy()
        with torch.device("meta"):
            scorer = MODELS[model](len(state["links"]), entities.shape[1])
        scorer.load_state_dict(state, assign=True)
        return cls(scorer.eval(), entities, held_out)

    def arrays(self) -> dict[str, NDArray[np.generic]]:
        tensors = {"entities": self.entities, **self.model.state_dict()}
        return {"held_out": self.held_out} | {k: v.cpu().numpy() for k, v in tensors.items()}

    @torch.no_grad()
    def ranks(self, facts: IntArray, known: Graph) -> FloatArray:
        """The ranks of each fact's object and subject among all entities, shape (facts, 2).

        Other answers that `known` holds are left out, and ties share the mean of their ranks.
        """
        asked = both_ways(facts)
        ranks = np.empty(len(asked))
        size = max(16, _SCORES_AT_ONCE // len(self.entities))
        for start in range(0, len(asked), size):
            batch = asked[start : start + size]
            entities, links, targets = torch.as_tensor(batch, device=self.entities.device).long().T
            queries = self.model.queries(self.entities[entities], links)
            scores = self.model.scores(queries, self.entities)
            own = scores.gather(1, targets[:, None])
            rows, others = known.all_targets(batch[:, 0], batch[:, 1])
            scores[torch.as_tensor(rows), torch.as_tensor(others).long()] = -torch.inf
            scores.scatter_(1, targets[:, None], -torch.inf)
            # An entity above adds one to the rank, a tied one a half, and one below nothing.
            above = (scores.sub_(own).sign_().sum(1) + len(self.entities)) / 2
            ranks[start : start + size] = 1 + above.cpu().numpy()
        return ranks.reshape(2, -1).T

    def vectors(self, entities: IntArray) -> FloatArray:
        """One more axis than `entities`. An entity that the graph lacks gets zeros."""
        trained = entities < len(self.entities)
        vectors = self.entities.numpy()[np.where(trained, entities, 0)]
        vectors[~trained] = 0
        return vectors

    @torch.no_grad()
    def standings(self, facts: IntArray, graph: Graph) -> FloatArray:
        """Each fact's log rank from its subject and from its object, then its two scores.

        The ranks are estimated among a bounded sample of the entities that fill that place of the
        relation, so the cost does not grow with the graph. A fact with an unseen term ranks last.
        """
        asked = both_ways(facts)
        standings = np.tile([np.log(_RIVALS), 0.0], (len(asked), 1))
        for link in np.unique(asked[asked[:, 1] < len(self.model.links), 1]):
            rows = np.flatnonzero(
                (asked[:, 1] == link) & (asked[:, ::2] < len(self.entities)).all(1)
            )
            stride = 1 + graph.source_counts[link ^ 1] // _RIVALS
            rivals = self.entities[torch.tensor(graph.sources(link ^ 1)[::stride]).long()]
            entities, links, targets = torch.as_tensor(asked[rows]).long().T
            queries = self.model.queries(self.entities[entities], links)
            own = self.model.scores(queries[:, None], self.entities[targets, None])[:, 0]
            above = (self.model.scores(queries, rivals) > own + 1e-4).sum(1).numpy() * stride
            known = np.diff(graph.spans(asked[rows, 0], asked[rows, 1]))[:, 0]
            standings[rows, 0] = np.log1p(np.maximum(above - known, 0))
            standings[rows, 1] = own[:, 0].numpy()
        return standings.reshape(2, -1, 2).transpose(1, 2, 0).reshape(-1, 4)


def both_ways(facts: IntArray) -> IntArray:
    """Rows of (entity, link, target): each fact from its subject, then each from its object."""
    forward = facts * np.array([1, 2, 1], np.int32)
    return np.concatenate([forward, forward[:, ::-1] + np.array([0, 1, 0], np.int32)])
