"""The one trainer: a softmax over targets that a batch shares, and Adagrad on touched rows."""

import copy
import math
import time
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from kgvet.compute import IntArray
from kgvet.embedding.embedding import Embedding, both_ways
from kgvet.embedding.models import MODELS, Model
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.progress import Report, silent
from kgvet.settings import EmbeddingSettings

_BATCH = 1024
_NEGATIVES = 1024
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.02, 1000
_LEAST_GAIN, _PATIENCE = 0.002, 3
_STEPS_BETWEEN_CHECKS = 60


@dataclass(frozen=True)
class Training:
    """How a training run went."""

    model: str
    epochs: int
    seconds: float
    held_out_mrr: float
    """Filtered MRR on the sample that was kept from training; 0 if the graph is too small."""


def train(
    graph: Graph, settings: EmbeddingSettings, report: Report = silent
) -> tuple[Embedding, Training]:
    """Stops once the held-out sample stops improving, and returns the best state that it saw."""
    began, rng = time.monotonic(), np.random.default_rng(settings.seed)
    device = _device(settings.device)
    order = rng.permutation(len(graph.facts))
    size = min(int(_HELD_OUT_SHARE * len(order)), _MOST_HELD_OUT)
    held_out, examples = graph.facts[order[:size]], both_ways(graph.facts[order[size:]])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        model = MODELS[settings.model](2 * len(graph.relations), settings.dimensions)
        entities = model.initial_scale * torch.randn(len(graph.entities), settings.dimensions)
    live = Embedding(model.to(device), entities.to(device), held_out)
    stepper = _Stepper(live, rng)

    steps = math.ceil(len(examples) / _BATCH)
    check_every = math.ceil(_STEPS_BETWEEN_CHECKS / steps)
    best, best_mrr, stalled, late = live, 0.0, 0, False
    for epoch in range(1, settings.epochs + 1):
        remark = f"epoch {epoch}" + (f", held-out MRR {best_mrr:.3f}" if best_mrr else "")
        for step, batch in enumerate(np.array_split(rng.permutation(len(examples)), steps)):
            stepper.step(examples[batch])
            report((step + 1) / steps, remark)
            late = (
                settings.time_limit is not None and time.monotonic() - began > settings.time_limit
            )
            if late:
                break
        if size and (late or epoch % check_every == 0 or epoch == settings.epochs):
            model.eval()
            mrr = float((1 / live.ranks(held_out, graph)).mean())
            stalled = 0 if mrr > best_mrr + _LEAST_GAIN else stalled + 1
            if mrr > best_mrr:
                best, best_mrr = copy.deepcopy(live), mrr
        if late or stalled == _PATIENCE:
            break
    embedding = Embedding(best.model.cpu().eval(), best.entities.cpu(), held_out)
    return embedding, Training(settings.model, epoch, time.monotonic() - began, best_mrr)


class _Stepper:
    """A step costs the same however many entities the graph has."""

    def __init__(self, embedding: Embedding, rng: np.random.Generator) -> None:
        self._model: Model = embedding.model
        self._entities, self._rng = embedding.entities, rng
        self._entity_squares = torch.zeros_like(self._entities)
        self._squares = [torch.zeros_like(weights) for weights in self._model.parameters()]

    def step(self, batch: IntArray) -> None:
        model, count, size = self._model.train(), len(self._entities), len(batch)
        negatives = self._rng.choice(count, min(count, _NEGATIVES), replace=False)
        touched, where = np.unique(np.r_[batch[:, 0], batch[:, 2], negatives], return_inverse=True)
        rows, at, links = (self._tensor(array) for array in (touched, where, batch[:, 1]))
        vectors = self._entities.index_select(0, rows).requires_grad_()
        sources, targets, rivals = vectors.index_select(0, at).tensor_split([size, 2 * size])

        queries = model.queries(sources, links)
        own = model.scores(queries[:, None], targets[:, None])[:, 0]
        # The sampled rivals stand for all entities, so the target gives way by that ratio.
        own = own - math.log(count / len(negatives))
        is_target = at[size : 2 * size, None] == at[None, 2 * size :]
        logits = torch.cat([own, model.scores(queries, rivals).masked_fill_(is_target, -1e9)], 1)
        loss = cross_entropy(logits, torch.zeros_like(links), reduction="sum")
        loss = (loss + model.penalty(sources, links, targets)) / size
        if not loss.isfinite():
            raise KgvetError("training diverged. Try another seed or fewer dimensions.")

        parameters = list(model.parameters())
        row_gradient, *gradients = torch.autograd.grad(loss, [vectors, *parameters])
        with torch.no_grad():
            squares = self._entity_squares.index_select(0, rows)
            self._adagrad(vectors, row_gradient, squares)
            self._entity_squares.index_copy_(0, rows, squares)
            self._entities.index_copy_(0, rows, vectors)
            for update in zip(parameters, gradients, self._squares, strict=True):
                self._adagrad(*update)

    def _adagrad(self, weights: Tensor, gradient: Tensor, squares: Tensor) -> None:
        squares.addcmul_(gradient, gradient)
        weights.addcdiv_(gradient, squares.sqrt().add_(1e-10), value=-self._model.learning_rate)

    def _tensor(self, numbers: IntArray) -> Tensor:
        return torch.as_tensor(numbers.astype(np.int64), device=self._entities.device)


def _device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise KgvetError(f"PyTorch has no device {name!r} here. Train on the cpu.") from None
