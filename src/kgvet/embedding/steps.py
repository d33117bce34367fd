"""One step of training: a softmax over rivals that a batch shares, and Adagrad on touched rows."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy, embedding

from kgvet.compute import FloatArray, IntArray
from kgvet.embedding.models import Model
from kgvet.errors import KgvetError

BATCH = 1024
_STRANGERS = 256
_USUAL_DEGREE, _RARITY, _FOR_ROLES = 20, 0.7, 0.3
_FOR_LAYERS = 0.1
"""Scales the learning rate of what is neither an entity nor a role."""

_DIVERGED = 1e4
"""The loss of one fact. Guessing blindly among a billion entities costs 21."""


class _Table:
    """Rows that are trained a few at a time."""

    def __init__(self, rows: Tensor, penalties: FloatArray, lean: bool = False) -> None:
        """If `lean`, Adagrad keeps one sum of squares for a row, and not one for each number."""
        self.rows, self.penalties = rows, penalties
        self.squares = torch.zeros_like(rows[:, :1] if lean else rows)


class Stepper:
    """A step costs the same however many entities and relations the graph has.

    A fact's rivals are the other targets in its batch, which are mostly the common and so the hard
    ones, and some *strangers*, drawn uniformly. Each rival is weighted by one over its chance of
    being there, so that together they stand for all entities.
    """

    def __init__(
        self,
        model: Model,
        entities: Tensor,
        examples: IntArray,
        learning_rate: float,
        rng: np.random.Generator,
        lean: bool = False,
    ) -> None:
        """Trains `model` and `entities` in place. `examples` are rows of (entity, role, target)."""
        self._model, self._rate, self._rng = model, learning_rate, rng
        self._layers = [(weights, torch.zeros_like(weights)) for weights in model.parameters()]

        degrees = np.bincount(examples[:, 2], minlength=len(entities))
        self._strangers = min(_STRANGERS, len(entities))
        absent = (1 - degrees / len(examples)) ** min(BATCH, len(examples))
        absent *= 1 - self._strangers / len(entities)
        self._log_weights = -np.log1p(-absent).astype(np.float32)
        # An entity with few facts overfits first, so each of its uses is penalised more.
        self._entities = _Table(
            entities, (np.maximum(degrees, 1) / _USUAL_DEGREE) ** -_RARITY, lean
        )
        self._roles = _Table(model.roles, np.full(len(model.roles), _FOR_ROLES))

    def step(self, batch: IntArray, *, learn: bool = True) -> None:
        model, size = self._model, len(batch)
        sources, roles, targets = batch.T.astype(np.int64)
        strangers = self._rng.choice(len(self._entities.rows), self._strangers, replace=False)
        rivals, places = np.unique(np.r_[targets, strangers], return_inverse=True)
        entities, at = np.unique(np.r_[sources, rivals], return_inverse=True)
        roles, role_at = np.unique(roles, return_inverse=True)
        entity_rows = self._entities.rows.index_select(0, self._tensor(entities)).requires_grad_()
        role_rows = model.roles.index_select(0, self._tensor(roles)).requires_grad_()

        asking, answering = embedding(self._tensor(at), entity_rows).split([size, len(rivals)])
        queries = model.queries(asking, embedding(self._tensor(role_at), role_rows))
        own = self._tensor(places[:size])
        log_weights = self._tensor(self._log_weights[rivals]).repeat(size, 1)
        log_weights.scatter_(1, own[:, None], 0)  # A fact's own target is there for certain.
        loss = cross_entropy(
            log_weights.add_(model.scores(queries, answering)), own, reduction="sum"
        )
        if not loss < _DIVERGED * size:
            raise KgvetError(f"training diverged. Set learning_rate below {self._rate:g}.")
        if not learn:
            return

        gradients = torch.autograd.grad(loss, [entity_rows, role_rows, *model.parameters()])
        uses = np.bincount(np.r_[at[:size], at[size + places[:size]]], minlength=len(entities))
        with torch.no_grad():
            self._update(self._entities, entities, entity_rows, gradients[0], uses)
            self._update(self._roles, roles, role_rows, gradients[1], np.bincount(role_at))
            for (weights, squares), gradient in zip(self._layers, gradients[2:], strict=True):
                _adagrad(weights, gradient, squares, self._rate * _FOR_LAYERS)

    def _update(
        self, table: _Table, numbers: IntArray, rows: Tensor, gradient: Tensor, uses: IntArray
    ) -> None:
        if self._model.penalty:
            weights = (self._model.penalty * uses * table.penalties[numbers]).astype(np.float32)
            gradient.addcmul_(self._model.shrinkage(rows), self._tensor(weights)[:, None])
        squares = table.squares.index_select(0, at := self._tensor(numbers))
        _adagrad(rows, gradient, squares, self._rate)
        table.squares.index_copy_(0, at, squares)
        table.rows.index_copy_(0, at, rows)

    def _tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.as_tensor(array, device=self._model.roles.device)


def _adagrad(weights: Tensor, gradient: Tensor, squares: Tensor, rate: float) -> None:
    if squares.shape == gradient.shape:
        squares.addcmul_(gradient, gradient)
    else:
        squares += gradient.square().mean(1, keepdim=True)
    weights.addcdiv_(gradient, squares.sqrt().add_(1e-7), value=-rate)
