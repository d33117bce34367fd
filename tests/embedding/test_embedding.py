import numpy as np
import pytest
import torch

import kgvet
from kgvet.embedding.embedding import Embedding
from kgvet.embedding.models import ComplEx
from kgvet.embedding.trainer import train
from kgvet.settings import EmbeddingSettings
from tests.oracles import graph_of


def test_complex_scores_and_penalises_by_its_formula():
    torch.manual_seed(0)
    model, vectors, links = ComplEx(4, 6), torch.randn(3, 6), torch.tensor([0, 3, 1])
    torch.nn.init.normal_(model.links)
    e, r = (x.detach().numpy() for x in (vectors, model.links[links]))
    e, r = (x[:, :3] + 1j * x[:, 3:] for x in (e, r))
    with torch.no_grad():
        scores = model.scores(model.queries(vectors, links), vectors)
        penalty = model.penalty(vectors, links, vectors)
    assert scores.numpy() == pytest.approx(np.einsum("ik,ik,jk->ij", e, r, e.conj()).real, abs=1e-5)
    assert penalty.item() == pytest.approx(
        model.n3 * (2 * abs(e) ** 3 + abs(r) ** 3).sum(), rel=1e-5
    )


def test_ranks_are_filtered_and_ties_are_averaged():
    rng = np.random.default_rng(0)
    graph = graph_of({(f"e{s}", f"r{r % 2}", f"e{o}") for s, r, o in rng.integers(9, size=(40, 3))})
    model, vectors = ComplEx(4, 4), torch.tensor(rng.integers(-1, 2, (9, 4))).float()
    model.links.data = torch.tensor(rng.integers(-1, 2, (4, 4))).float()
    known = set(map(tuple, graph.facts.tolist()))
    asked = rng.integers([9, 2, 9], size=(30, 3)).astype(np.int32)

    def rank(entity, link, target):
        scores = model.scores(model.queries(vectors[[entity]], torch.tensor([link])), vectors)[0]
        facts = {e: (entity, link // 2, e)[:: -1 if link % 2 else 1] for e in range(9)}
        rivals = [scores[e] for e in range(9) if e != target and facts[e] not in known]
        return 1 + sum(
            1 if x > scores[target] else 0.5 * (x == scores[target]).item() for x in rivals
        )

    expected = [[rank(s, 2 * r, o), rank(o, 2 * r + 1, s)] for s, r, o in asked.tolist()]
    assert Embedding(model, vectors, asked[:0]).ranks(asked, graph).tolist() == expected


def test_training_is_seeded_and_leaves_the_global_generator_alone(town):
    graph, state = graph_of(town.shown), torch.get_rng_state()
    runs = [train(graph, EmbeddingSettings(seed=s, dimensions=8, epochs=2))[0] for s in (1, 1, 2)]
    assert torch.equal(runs[0].entities, runs[1].entities)
    assert not torch.equal(runs[0].entities, runs[2].entities)
    assert torch.equal(state, torch.get_rng_state())


def test_the_embedding_predicts_facts_that_it_never_saw(tmp_path):
    pairs = [(f"p{i}", f"p{(7 * i + 1) % 300}") for i in range(300)]
    facts = [(a, r, b) for a, b in pairs for r in ("parent", "raises")] + [
        (b, "child", a) for a, b in pairs
    ]
    test = facts[-40:]
    project = kgvet.Project.create(tmp_path, facts[:-40])
    project.embed(dimensions=64)
    scores = kgvet.Project.open(tmp_path).link_prediction(test)
    assert scores.mrr > 0.6  # Chance is 0.02.
    with_stranger = project.link_prediction([*test, ("who", "child", "p1")])
    assert (with_stranger.unseen, with_stranger.mrr) == (1, pytest.approx(scores.mrr * 40 / 41))


def test_a_time_limit_stops_training(project):
    assert project.embed(time_limit=0, epochs=1000).epochs == 1


@pytest.mark.parametrize(
    "settings", [{"device": "cuda:99"}, {"model": "word2vec"}, {"dimensions": 7}]
)
def test_a_failed_training_keeps_the_present_embedding(project, settings):
    project.embed(dimensions=8, epochs=1)
    before = project.status()
    with pytest.raises(kgvet.KgvetError):
        project.embed(**settings)
    assert project.status() == before
