"""A trained embedding, and the scores that it gives."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kgvet.compute import FloatArray, IntArray
from kgvet.embedding.models import MODELS, Model
from kgvet.embedding.ranking import both_ways
from kgvet.embedding.vectors import Vectors
from kgvet.graph.graph import Graph

_RIVALS, _IN_CACHE = 2048, 1 << 22


class Embedding(Vectors):
    """A `Ranker`."""

    usual_scale = (3, 3, 0, 0), (-0.25, -0.25, 0, 0)

    def __init__(self, model: Model, rows: Tensor) -> None:
        self.model, self.rows = model, rows

    @classmethod
    def from_arrays(cls, model: str, arrays: Mapping[str, NDArray[np.generic]]) -> Embedding:
        """The entities' rows are not copied, so a review reads only those that it uses."""
        with torch.random.fork_rng(devices=[]):
            scorer = MODELS[model](*arrays["roles"].shape)
        state = {name: torch.tensor(arrays[name]) for name in scorer.state_dict()}
        scorer.load_state_dict(state, assign=True)
        return cls(scorer.eval(), torch.from_numpy(arrays["entities"]))

    def arrays(self) -> Mapping[str, NDArray[np.generic]]:
        tensors = {"entities": self.rows, **self.model.state_dict()}
        return {name: tensor.numpy() for name, tensor in tensors.items()}

    @property
    def matrix(self) -> FloatArray:
        return self.rows[:, : self.model.dimensions].numpy()

    @torch.no_grad()
    def scores(self, entities: IntArray, roles: IntArray) -> FloatArray:
        queries = self._queries(entities, roles)
        size = max(_IN_CACHE // len(queries), 1) if self.rows.is_cpu else len(self.rows)
        first, *rest = (self.model.scores(queries, rows) for rows in self.rows.split(size))
        return (torch.cat([first, *rest], 1) if rest else first).cpu().numpy()

    @torch.no_grad()
    def rank_features(self, facts: IntArray, graph: Graph) -> FloatArray:
        """Each fact's log rank from its subject and from its object, then its two scores.

        The ranks are estimated among a bounded sample of the entities that fill that place of the
        relation, so the cost does not grow with the graph. A fact with an unseen term ranks last.
        """
        asked = both_ways(facts)
        features = np.tile([np.log(_RIVALS), 0.0], (len(asked), 1))
        seen = (asked[:, ::2] < len(self.rows)).all(axis=1)
        for role in np.unique(asked[asked[:, 1] < len(self.model.roles), 1]):
            at = np.flatnonzero((asked[:, 1] == role) & seen)
            entities, roles, targets = asked[at].T
            stride = 1 + graph.source_counts[role ^ 1] // _RIVALS
            queries, rivals = self._queries(entities, roles), graph.sources(role ^ 1)[::stride]
            own = self._paired(queries, targets)[:, None]
            above = (self.model.scores(queries, self._rows_of(rivals)) > own + 1e-4).sum(1).numpy()
            known = np.diff(graph.spans(entities, roles))[:, 0]
            features[at, 0] = np.log1p(np.maximum(above * stride - known, 0))
            features[at, 1] = own[:, 0].numpy()
        return features.reshape(2, -1, 2).transpose(1, 2, 0).reshape(-1, 4)

    def _queries(self, entities: IntArray, roles: IntArray) -> Tensor:
        return self.model.queries(self._rows_of(entities), self.model.roles[self._tensor(roles)])

    def _paired(self, queries: Tensor, targets: IntArray) -> Tensor:
        return self.model.scores(queries[:, None], self._rows_of(targets)[:, None])[:, 0, 0]

    def _rows_of(self, entities: IntArray) -> Tensor:
        return self.rows.index_select(0, self._tensor(entities))

    def _tensor(self, numbers: IntArray) -> Tensor:
        return torch.as_tensor(numbers.astype(np.int64), device=self.rows.device)
