"""The one trainer: passes over the facts until a held-out sample stops improving."""

import copy
import math
import time
from dataclasses import dataclass

import numpy as np
import torch

from kgvet import needs
from kgvet.embedding.embedding import Embedding
from kgvet.embedding.models import MODELS
from kgvet.embedding.ranking import both_ways, ranks
from kgvet.embedding.steps import BATCH, Stepper
from kgvet.errors import KgvetError
from kgvet.graph.graph import Graph
from kgvet.graph.names import Names
from kgvet.progress import Report, silent
from kgvet.settings import EmbeddingSettings

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.02, 1000
_SCORES_A_CHECK, _ENOUGH_HELD_OUT = 200_000_000, 100
_LEAST_GAIN, _PATIENCE = 0.002, 3
_STEPS_BETWEEN_CHECKS = 120


@dataclass(frozen=True)
class Training:
    """How a training run went."""

    model: str
    epochs: int
    seconds: float
    held_out_mrr: float
    """Filtered MRR on the sample that was kept from training; 0 if the graph is too small."""


def train(
    graph: Graph, settings: EmbeddingSettings, names: Names, report: Report = silent
) -> tuple[Embedding, Training]:
    """Leaves PyTorch's global generators, which dropout draws from, as they were."""
    device = _device(settings.device)
    _require_room(graph, settings.dimensions or MODELS[settings.model].default_dimensions)
    try:
        with torch.random.fork_rng(
            [] if device.type == "cpu" else [device], device_type=device.type
        ):
            torch.manual_seed(settings.seed)
            return _train(graph, settings, names, device, report)
    except torch.OutOfMemoryError:
        raise KgvetError(f"the device {device} is out of memory. Lower dimensions.") from None


def _train(
    graph: Graph, settings: EmbeddingSettings, names: Names, device: torch.device, report: Report
) -> tuple[Embedding, Training]:
    began, rng = time.monotonic(), np.random.default_rng(settings.seed)
    order = rng.permutation(len(graph.facts))
    size = min(int(_HELD_OUT_SHARE * len(order)), _MOST_HELD_OUT)
    size = min(size, max(_SCORES_A_CHECK // len(graph.entities), _ENOUGH_HELD_OUT))
    held_out, examples = graph.facts[order[:size]], both_ways(graph.facts[order[size:]])
    kind = MODELS[settings.model]
    model = kind(2 * len(graph.relations), settings.dimensions or kind.default_dimensions)
    entities = model.first_rows(names.descriptions(graph.entities.table["term"]))
    live = Embedding(model.to(device), entities.to(device))
    lean, rate = entities.numel() > needs.LEAN_ABOVE, settings.learning_rate or kind.learning_rate
    stepper = Stepper(model, live.rows, examples, rate, rng, lean)
    # A lean run has no room for a running mean of the entities, so it takes the last state.
    mean = Embedding(copy.deepcopy(model).eval(), live.rows if lean else live.rows.clone())

    steps = math.ceil(len(examples) / BATCH)
    check_every = math.ceil(_STEPS_BETWEEN_CHECKS / steps)
    deadline = began + (math.inf if settings.time_limit is None else settings.time_limit)
    mrrs: list[float] = []
    for epoch in range(1, settings.epochs + 1):
        remark = f"epoch {epoch}" + (f", held-out MRR {mrrs[-1]:.3f}" if mrrs and size else "")
        for step, batch in enumerate(np.array_split(rng.permutation(len(examples)), steps)):
            stepper.step(examples[batch])
            report((step + 1) / steps, remark)
            if time.monotonic() > deadline:
                break
        last = epoch == settings.epochs or time.monotonic() > deadline
        if last or epoch % check_every == 0:
            _move_towards(mean, live, share=1 if lean else 3 / (len(mrrs) + 3))
            mrrs.append(float((1 / ranks(mean, held_out, graph)).mean()) if size else 0.0)
            if last or (size and _has_stalled(mrrs)):
                break
    # Only the next loss shows whether the last step diverged.
    stepper.step(examples[batch], learn=False)
    training = Training(settings.model, epoch, time.monotonic() - began, mrrs[-1])
    return Embedding(mean.model.cpu(), mean.rows.cpu()), training


def _move_towards(mean: Embedding, live: Embedding, share: float) -> None:
    """A running mean of the states has less of the last steps' noise, and predicts better."""
    states = ([each.rows, *each.model.state_dict().values()] for each in (mean, live))
    for old, new in zip(*states, strict=True):
        if old.is_floating_point() and old is not new:
            old.lerp_(new, share)


def _has_stalled(mrrs: list[float]) -> bool:
    """A model that has been learning for long learns slowly, so it is given longer."""
    patience = max(_PATIENCE, len(mrrs) // 4)
    return len(mrrs) > patience and max(mrrs[-patience:]) < max(mrrs[:-patience]) + _LEAST_GAIN


def _require_room(graph: Graph, dimensions: int) -> None:
    sizes, room = (len(graph.facts), len(graph.entities)), needs.machine_memory()
    if (need := needs.embedding_memory(*sizes, dimensions)) > room:
        fitting = (n for n in (128, 64, 32, 16) if needs.embedding_memory(*sizes, n) < 0.8 * room)
        remedy = f"Set dimensions to {n}, or go" if (n := next(fitting, None)) else "Go"
        raise KgvetError(
            f"this embedding needs about {needs.gigabytes(need)}, and the machine has "
            f"{needs.gigabytes(room)}.\n{remedy} on without one: `kgvet run --no-embed`."
        )


def _device(name: str) -> torch.device:
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except RuntimeError, AssertionError, ImportError:
        raise KgvetError(f"PyTorch has no device {name!r} here. Train on the cpu.") from None
    return probe.device
