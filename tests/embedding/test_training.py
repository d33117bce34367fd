import numpy as np
import pytest
import torch

import kgvet
from kgvet import needs
from kgvet.settings import MODELS

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]
PAIRS = [(f"p{i}", f"p{(7 * i + 1) % 200}") for i in range(200)]
FACTS = [(a, r, b) for a, b in PAIRS for r in ("parent", "raises")] + [
    (b, "child", a) for a, b in PAIRS
]


@pytest.fixture
def family(tmp_path):
    """Only every other person has a description."""
    texts = {f"p{i}": f"born in town{i % 9} as child{i % 5}" for i in range(0, 200, 2)}
    return kgvet.Project.create(tmp_path, FACTS[:-30], descriptions=texts)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", MODELS)
def test_each_model_predicts_facts_that_it_never_saw(family, model, device):
    family.embed(model, dimensions=48, device=device, epochs=120)
    assert kgvet.Project.open(family.path).link_prediction(FACTS[-30:]).mrr > 0.25  # Chance: 0.03
    assert family.review(facts=FACTS[-30:], persist=False).ask()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", MODELS)
def test_training_is_seeded_and_leaves_the_global_generator_alone(family, model, device):
    state, runs = torch.get_rng_state(), []
    for seed in (1, 1, 2):
        family.embed(model, seed, dimensions=10, epochs=3, device=device)
        runs.append(family.vectors()[1])
    assert runs[0].shape == (200, 10)
    assert np.array_equal(runs[0], runs[1])
    assert not np.array_equal(runs[0], runs[2])
    assert torch.equal(state, torch.get_rng_state())


def test_a_repeated_filter_counts_once_and_an_unseen_term_is_a_miss(family):
    family.embed(dimensions=8, epochs=2)
    scores = family.link_prediction(FACTS[-30:])
    assert family.link_prediction(FACTS[-30:], known=[FACTS, FACTS]) == scores
    with_stranger = family.link_prediction([*FACTS[-30:], ("who", "child", "p1")])
    assert (with_stranger.unseen, with_stranger.mrr) == (1, pytest.approx(scores.mrr * 30 / 31))


def test_training_stops_by_itself_or_at_its_time_limit(family):
    assert family.embed(dimensions=8, epochs=100_000).epochs < 2000
    assert family.embed(time_limit=0, epochs=1000).epochs == 1


def test_each_model_is_kept_until_the_graph_changes(family):
    for model in ("complex", "transe", "hole", "transe"):
        family.embed(model, dimensions=8, epochs=1)
    assert family.status()["models"] == ["complex", "hole", "transe"]
    assert np.array_equal(family.vectors()[1], family.vectors("transe")[1])
    assert not np.array_equal(family.vectors()[1], family.vectors("hole")[1])
    family.load(FACTS)
    assert family.status()["models"] == []
    with pytest.raises(kgvet.KgvetError, match="no hole embedding of its present graph"):
        family.link_prediction(FACTS, model="hole")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device": "cuda:99"}, "no device"),
        ({"device": "meta"}, "no device"),
        ({"model": "word2vec"}, "unknown model"),
        ({"dimensions": 7}, "even number"),
        ({"model": "hyper", "dimensions": 8}, "9 dimensions"),
        ({"model": "ssp"}, "SSP needs descriptions"),
        ({"learning_rate": 1e6}, "diverged"),
        ({"learning_rate": 1e6, "epochs": 1}, "diverged"),
    ],
)
def test_a_failed_training_keeps_the_present_embedding(project, settings, message):
    project.embed(dimensions=8, epochs=1)
    before, vectors = project.status(), project.vectors()[1]
    with pytest.raises(kgvet.KgvetError, match=message):
        project.embed(**settings)
    assert project.status() == before
    assert np.array_equal(kgvet.Project.open(project.path).vectors()[1], vectors)


@pytest.mark.parametrize("device", DEVICES)
def test_lean_training_learns_as_the_usual_one_does(embedded, tmp_path, monkeypatch, device):
    monkeypatch.setattr(needs, "LEAN_ABOVE", 0)
    facts = embedded.facts()
    project = kgvet.Project.create(tmp_path, facts)
    project.embed(dimensions=32, epochs=60, device=device)
    assert project.link_prediction(facts).mrr > 0.9 * embedded.link_prediction(facts).mrr
