"""Each scorer against a plain version of its formula, one fact at a time."""

import numpy as np
import polars as pl
import pytest
import torch

from kgvet.embedding.models import MODELS, SSP, ComplEx
from kgvet.embedding.topics import topics
from kgvet.settings import MODELS as NAMES

SIZE = 12
TEXTS = ["red apple", "green apple", "big city", None, "old city", None]


def complex_(model, s, r, o):
    s, r, o = (x[: SIZE // 2] + 1j * x[SIZE // 2 :] for x in (s, r, o))
    return (s * r * o.conj()).sum().real


def hole(model, s, r, o):
    return sum(r[k] * s[i] * o[(k + i) % SIZE] for k in range(SIZE) for i in range(SIZE))


def transe(model, s, r, o):
    return -np.linalg.norm(s + r - o)


def ssp(model, s, r, o):
    error, normal = s[:SIZE] + r - o[:SIZE], s[SIZE:] + o[SIZE:]
    normal = normal / (np.linalg.norm(normal) or 1)
    in_plane = error - (normal @ error) * normal
    return -np.sqrt(error @ error - SSP.balance * in_plane @ in_plane)


def hyper(model, s, r, o):
    def norm(layer, x, channel):
        mean, variance, scale, shift = (
            tensor.detach().numpy()[channel]
            for tensor in (layer.running_mean, layer.running_var, layer.weight, layer.bias)
        )
        return (x - mean) / np.sqrt(variance + layer.eps) * scale + shift

    def linear(layer, x):
        return layer.weight.detach().numpy() @ x + layer.bias.detach().numpy()

    subject = norm(model.before[0], s[:SIZE], 0)
    maps = [
        norm(model.after[0], np.correlate(subject, kernel, "valid"), channel)
        for channel, kernel in enumerate(linear(model.make_filters, r).reshape(32, 9))
    ]
    hidden = norm(model.after[5], linear(model.after[3], np.concatenate(maps)), slice(None))
    return np.maximum(hidden, 0) @ o[:SIZE] + o[SIZE]


FORMULAS = {"complex": complex_, "hole": hole, "transe": transe, "ssp": ssp, "hyper": hyper}


@pytest.mark.parametrize("name", NAMES)
@torch.no_grad()
def test_a_model_scores_by_its_formula(name):
    torch.manual_seed(0)
    model = MODELS[name](4, SIZE).eval()
    for key, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5 if "running_var" in key else -1, 1)
    rows, roles = model.first_rows(pl.Series(TEXTS)), torch.tensor([0, 3, 1, 2, 2, 0])
    rows[:, : SIZE + (name == "hyper")].normal_()

    queries = model.queries(rows, model.roles[roles])
    e, r = rows.numpy(), model.roles[roles].numpy()
    expected = np.array([[FORMULAS[name](model, e[i], r[i], o) for o in e] for i in range(6)])
    assert model.scores(queries, rows).numpy() == pytest.approx(expected, rel=1e-3, abs=1e-3)
    paired = model.scores(queries[:, None], rows[:, None])[:, 0, 0]
    assert paired.numpy() == pytest.approx(expected.diagonal(), rel=1e-3, abs=1e-3)


def test_complex_shrinks_along_the_gradient_of_n3():
    rows = torch.randn(3, 6, generator=torch.Generator().manual_seed(0)).requires_grad_()
    (torch.complex(*rows.chunk(2, 1)).abs() ** 3).sum().backward()
    assert torch.allclose(ComplEx(2, 6).shrinkage(rows.detach()), rows.grad, atol=1e-5)


def test_descriptions_that_share_words_get_near_topics():
    vectors = topics(pl.Series(TEXTS), 2, seed=0)
    assert vectors[0] @ vectors[1] > 0.9 > 0.1 > vectors[0] @ vectors[2]
    assert not vectors[3].any()
