import numpy as np

from kgvet.embedding import ranking
from tests.oracles import graph_of


class Table:
    """Few distinct scores, so that many tie."""

    def __init__(self, rng):
        self.table, self.asked = rng.integers(3, size=(9, 4, 9)).astype(np.float32), []

    def scores(self, entities, roles):
        self.asked += zip(entities.tolist(), roles.tolist(), strict=True)
        return self.table[entities, roles]


def test_ranks_are_filtered_ties_are_averaged_and_no_query_is_scored_twice(monkeypatch):
    monkeypatch.setattr(ranking, "_SCORES_AT_ONCE", 0)
    monkeypatch.setattr(ranking, "_FEWEST_QUERIES", 5)
    rng = np.random.default_rng(0)
    graph = graph_of({(f"e{s}", f"r{r % 2}", f"e{o}") for s, r, o in rng.integers(9, size=(40, 3))})
    known, ranker = set(map(tuple, graph.facts.tolist())), Table(rng)
    asked = rng.integers([9, 2, 9], size=(60, 3)).astype(np.int32)

    def rank(entity, role, target):
        scores = ranker.table[entity, role]
        facts = {e: (entity, role // 2, e)[:: -1 if role % 2 else 1] for e in range(9)}
        rivals = [scores[e] for e in range(9) if e != target and facts[e] not in known]
        return 1 + sum(1 if x > scores[target] else 0.5 * (x == scores[target]) for x in rivals)

    expected = [[rank(s, 2 * r, o), rank(o, 2 * r + 1, s)] for s, r, o in asked.tolist()]
    assert ranking.ranks(ranker, asked, graph).tolist() == expected
    assert len(ranker.asked) == len(set(ranker.asked))
