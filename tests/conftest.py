import os
import random
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import kgvet

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_xdist_setupnodes():
    """Each core has a worker, so further threads of BLAS and PyTorch would only spin against it."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.delenv("KGVET_PROJECT", raising=False)
    monkeypatch.setenv("KGVET_REVIEWER", "tester")


@pytest.fixture(scope="session")
def shared():
    """The folder of real graphs and reference results, beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


class Town:
    """Couples, most of whom share a home; the graph lacks some of what is true."""

    RULE = "spouse(a, c) & livesIn(c, b) => livesIn(a, b)"

    def __init__(self, couples=150, together=0.7, kept=0.6, seed=0):
        rng, self.true = random.Random(seed), set()
        for couple in range(couples):
            home, elsewhere = rng.sample(range(8), 2)
            homes = {
                f"x{couple}": home,
                f"y{couple}": home if rng.random() < together else elsewhere,
            }
            for (person, city), partner in zip(homes.items(), reversed(homes), strict=True):
                self.true |= {(person, "spouse", partner), (person, "livesIn", f"city{city}")}
                self.true.add((person, "worksAt", f"firm{city}-{rng.randrange(3)}"))
        self.shown = [
            fact for fact in sorted(self.true) if fact[1] == "spouse" or rng.random() < kept
        ]

    def answer(self, review, count):
        asked = []
        while len(asked) < count and (question := review.ask()):
            review.answer(question, question.fact in self.true)
            asked.append(question)
        return asked

    def share_true(self, table):
        return sum(row[:3] in self.true for row in table.iter_rows()) / len(table)


@pytest.fixture(scope="session")
def make_town():
    return Town


@pytest.fixture(scope="session")
def town():
    return Town()


@pytest.fixture
def project(tmp_path, town):
    return kgvet.Project.create(tmp_path / "project", town.shown)


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, town):
    """Shared between tests, so review it with persist=False."""
    project = kgvet.Project.create(tmp_path_factory.mktemp("embedded"), town.shown)
    project.embed(dimensions=32, epochs=60)
    return project
