"""Makes a graph of any size with power-law degrees, hubs, 300 relations and planted rules.

    python -m benchmarks.generator FACTS OUT [--seed 0]

OUT is a TSV file. The planted rules are printed, each with the share of its instances that the
graph holds.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

RELATIONS, FACTS_AN_ENTITY = 300, 5
HUBS = {31: (0.10, 2000), 21: (0.04, 2), 17: (0.05, 200), 106: (0.03, 1000)}
"""As Wikidata's type, gender, country and occupation: the share of all facts, and the values."""

PLANTED = {
    "{x}(a, b) => {head}(a, b)": (0.9, 0.6),
    "{x}(b, a) => {head}(a, b)": (0.95, 0.5),
    "{x}(a, c) & {y}(c, b) => {head}(a, b)": (0.9, 0.7, 0.5, 0.3),
    "{x}(a, c) & P17(c, b) => {head}(a, b)": (0.8, 0.4),
}
"""Each pattern is planted once for each confidence."""

_FOR_A_BODY, _NOISE = 0.008, 0.2
_OF_SUBJECTS, _OF_OBJECTS = 0.4, 0.8
"""The k-th most popular entity is drawn in proportion to k to the minus this."""


@dataclass(frozen=True)
class Generator:
    size: int
    """The graph has about this many facts, all distinct."""
    seed: int = 0

    @property
    def rules(self) -> dict[str, float]:
        """Each planted rule, and the chance that an instance of it is in the graph."""
        return {
            pattern.format(x=f"P{x}", y=f"P{x + 1}", head=f"P{x + 2}"): confidence
            for x, pattern, confidence in _plantings()
        }

    def facts(self) -> pl.LazyFrame:
        """In random order, with numbers that say nothing of an entity's popularity."""
        rng, entities = np.random.default_rng(self.seed), self.size // FACTS_AN_ENTITY
        names = rng.permutation(entities).astype(np.int32) + 1
        tables = [
            pl.select(
                subject=pl.Series(names[pairs >> 32]),
                relation=pl.lit(relation, pl.Int16),
                object=pl.Series(names[pairs & 0xFFFFFFFF]),
            )
            for relation, pairs in self._relations(entities, rng)
        ]
        shuffled = pl.concat(tables, rechunk=True)[rng.permutation(sum(map(len, tables)))].lazy()
        letters = {"subject": "Q", "relation": "P", "object": "Q"}
        return shuffled.select(**{k: v + pl.col(k).cast(pl.String) for k, v in letters.items()})

    def write(self, path: Path) -> Path:
        self.facts().sink_csv(path, separator="\t", include_header=False)
        return path

    def _relations(
        self, entities: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each relation's number, and its pairs as subject << 32 | object."""

        def popular(count: int, among: int, exponent: float) -> np.ndarray:
            ranks = (1 + rng.random(count) * ((among + 1) ** (1 - exponent) - 1)) ** (
                1 / (1 - exponent)
            )
            return np.minimum(ranks.astype(np.int64), among) - 1

        def many_to_many(count: int) -> np.ndarray:
            subjects, objects = (popular(count, entities, e) for e in (_OF_SUBJECTS, _OF_OBJECTS))
            return _distinct(subjects << 32 | objects)

        def functional(subjects: np.ndarray, values: int = entities) -> np.ndarray:
            subjects = _distinct(subjects)
            return subjects << 32 | popular(len(subjects), min(values, entities), _OF_OBJECTS)

        def some(share: float) -> np.ndarray:
            return rng.choice(entities, int(share * self.size), replace=False)

        made = {hub: functional(some(share), values) for hub, (share, values) in HUBS.items()}
        for x, pattern, confidence in _plantings():
            made[x] = body = functional(some(_FOR_A_BODY))
            if "{y}" in pattern:
                made[x + 1] = functional((body & 0xFFFFFFFF)[rng.random(len(body)) < 0.7])
            if "&" in pattern:
                body = _joined(body, made[x + 1 if "{y}" in pattern else 17])
            elif "(b, a)" in pattern:
                body = (body & 0xFFFFFFFF) << 32 | body >> 32
            held = body[rng.random(len(body)) < confidence]
            made[x + 2] = _distinct(np.r_[held, many_to_many(int(_NOISE * len(held)))])
        yield from made.items()

        others = [number for number in range(1, 1000) if number not in made]
        shares = 1 / np.arange(3, RELATIONS - len(made) + 3)
        left = self.size - sum(map(len, made.values()))
        for number, share in zip(others, shares / shares.sum(), strict=False):
            yield number, many_to_many(max(round(left * share), 1))


def _plantings() -> list[tuple[int, str, float]]:
    """With the first of the three relation numbers that each may use."""
    each = [(pattern, confidence) for pattern, own in PLANTED.items() for confidence in own]
    return [(1000 + 10 * turn, *planting) for turn, planting in enumerate(each)]


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The pairs across two links. `second` is functional and sorted."""
    at = np.minimum(np.searchsorted(second >> 32, first & 0xFFFFFFFF), len(second) - 1)
    return (first >> 32 << 32 | second[at] & 0xFFFFFFFF)[second[at] >> 32 == first & 0xFFFFFFFF]


def _distinct(numbers: np.ndarray) -> np.ndarray:
    return pl.Series(numbers).sort().unique(maintain_order=True).to_numpy()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("facts", type=lambda text: int(float(text)), help="such as 1e7")
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    generator = Generator(given.facts, given.seed)
    generator.write(given.out)
    for rule, confidence in generator.rules.items():
        print(confidence, rule, sep="\t")
