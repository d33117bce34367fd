"""Fits the model's prior: `./dev python -m scripts.fit_prior ../shared`.

Each complete graph is damaged in several ways, which gives facts whose truth is known. None of the
graphs has a fact of those on which `benchmarks.hour` reports. It takes about five minutes.
"""

import argparse
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import torch
from threadpoolctl import threadpool_limits

from benchmarks.graphs import FACT, Incomplete
from benchmarks.suites import damaged
from kgvet.demo import World
from kgvet.formats.sources import read_facts
from kgvet.graph.building import build_graph
from kgvet.graph.graph import fact_table
from kgvet.model.evidence import RelationRules
from kgvet.model.prior import Network
from kgvet.model.study import Examples, Study
from kgvet.model.trait_rules import traits_of

PRIOR = Path(__file__).parents[1] / "src/kgvet/model/prior.npz"
DAMAGES = [
    ("random", 0.03),
    ("random", 0.01),
    ("popular", 0.03),
    ("entities", 0.03),
    ("random", 0.06),
]
MOST_ROWS = 60_000
"""Of each kind of example, from one damaged graph."""


def complete_graphs(shared: Path) -> Iterator[tuple[str, pl.DataFrame, int]]:
    """Each with how often to use it."""

    def truth(name: str) -> pl.DataFrame:
        return Incomplete(shared, name).truth

    def of_format(*names: str) -> pl.DataFrame:
        facts = read_facts([shared / "data/formats" / name for name in names])
        return facts.filter(~pl.col("object").str.starts_with('"'))

    reported = pl.concat(map(truth, ("codex-s", "codex-m", "wiki44k")))
    yield "litwd1k", truth("litwd1k").join(reported, FACT, "anti"), 25
    yield "fb15k", truth("fb15k").join(truth("fb15k-237"), "relation", "anti"), 15
    yield "yago2-sample", truth("yago2-sample"), 5
    yield (
        "air-routes",
        of_format("air-routes-latest-edges.csv.gz", "air-routes-latest-nodes.csv.gz"),
        3,
    )
    yield "demo", fact_table(World.load().true), 10


def relations(shared: Path, rng: np.random.Generator) -> Iterator[tuple[Examples, list, float]]:
    """Each relation's examples, whether each is true, and the chance to learn from each."""
    for name, truth, times in complete_graphs(shared):
        truth = truth.unique().sort(FACT)
        for turn in range(times):
            # Without some of its relations, a graph has other rules and less to spare.
            names = truth["relation"].unique().sort()
            kept = names.filter(rng.random(len(names)) < rng.choice([1, 1, 0.6, 0.35]))
            part = (
                truth.filter(pl.col("relation").is_in(kept.implode())) if len(kept) > 2 else truth
            )
            graph = build_graph([damaged(part, *DAMAGES[turn % len(DAMAGES)], rng)])
            true, traits = graph.encode(truth), traits_of(graph)
            for relation in range(len(graph.relations)):
                rules = RelationRules(graph, traits, relation, 1)
                own = words(rules.pairs(true[true[:, 1] == relation]))
                examples = Examples.of(rules)
                labels = [np.isin(words(each.pairs), own) for each in examples[:3]]
                yield examples, labels, MOST_ROWS / len(graph.facts)
        print(name, len(truth), "facts", flush=True)


def words(pairs: np.ndarray) -> np.ndarray:
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1].astype(np.uint32)


def fit(rows: list[tuple], widths: list[int], epochs: int, decay: float) -> Network:
    """Each of `rows` has inputs, labels, the output that they are for, and their weight."""
    inputs = torch.from_numpy(np.concatenate([row[0] for row in rows]))
    labels, outputs, weights = (
        torch.from_numpy(np.concatenate([np.broadcast_to(row[at], len(row[0])) for row in rows]))
        for at in (1, 2, 3)
    )
    centre, spread = inputs.mean(0), inputs.std(0) + 0.1
    sizes = [inputs.shape[1], *widths, 2]
    linear = [torch.nn.Linear(*pair) for pair in pairwise(sizes)]
    network = torch.nn.Sequential(*(m for layer in linear for m in (layer, torch.nn.ReLU())))[:-1]
    batches = [b for _ in range(epochs) for b in torch.randperm(len(inputs)).split(2048)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=len(batches))
    for batch in batches:
        scores = network((inputs[batch] - centre) / spread).gather(1, outputs[batch, None])[:, 0]
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            scores, labels[batch].float(), weights[batch].float()
        ).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        linear[0].weight /= spread
        linear[0].bias -= linear[0].weight @ centre
        return Network(tuple(torch.vstack([m.weight.T, m.bias]).numpy() for m in linear))


def fit_likeness(studied: list, rng: np.random.Generator) -> Network:
    rows = []
    for (known, candidates, mismatches, least), _, chance in studied:
        balance = (len(mismatches.pairs) + 1) / (len(known.pairs) + 1)
        for features, label, output, share in (
            (known.features[known.confidence >= least], True, 0, chance),
            (candidates.features, False, 0, chance),
            (known.features, True, 1, min(chance, 1) * min(balance, 1)),
            (mismatches.features, False, 1, min(chance, 1) * min(1 / balance, 1)),
        ):
            rows.append((features[rng.random(len(features)) < share], label, output, 1.0))
    return fit(rows, [48, 16], 3, 0.02)


def truth_rows(studied: list, likeness: Network, rng: np.random.Generator) -> list[tuple]:
    """Facts that plainly call for no change are thinned, and weighted up."""
    rows = []
    for examples, labels, chance in studied:
        study = Study(examples, 1, likeness)
        for evidence, true, among in zip(examples, labels, (0, 1, None), strict=False):
            context, known = study.context(evidence, among), among == 0
            plain = (true == known) & (context[:, 3] > 0 if known else context[:, 2] < -1.2)
            weights = np.where(plain, 6.0, 1.0)
            taken = rng.random(len(true)) * weights < min(chance, 1) * (0.2 if among is None else 1)
            rows.append((context[taken], true[taken], int(known), weights[taken]))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    studied = list(relations(parser.parse_args().shared, rng))
    likeness = fit_likeness(studied, rng)
    with threadpool_limits(1, "blas"):
        rows = truth_rows(studied, likeness, rng)
    networks = {"likeness": likeness} | {f"truth{n}": fit(rows, [32, 16], 3, 0.2) for n in range(4)}
    np.savez(
        PRIOR, **{f"{k}-{at}": w for k, n in networks.items() for at, w in enumerate(n.layers)}
    )


if __name__ == "__main__":
    main()
