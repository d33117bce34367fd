"""Fits the model's prior: `./dev python -m scripts.fit_prior ../shared`.

Each complete graph is damaged in several ways, which gives facts whose truth is known. None of the
graphs has a fact of those on which `benchmarks.hour` reports. It takes about five minutes.
"""

import argparse
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from threadpoolctl import threadpool_limits
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from benchmarks.graphs import FACT, Incomplete
from benchmarks.suites import damaged
from kgvet.demo import World
from kgvet.formats.sources import read_facts
from kgvet.graph.building import build_graph
from kgvet.graph.graph import Graph, fact_table
from kgvet.mining.table import SCHEMA
from kgvet.model.appraisals import HIDDEN, ends_as_words
from kgvet.model.evidence import Evidence, RelationRules
from kgvet.model.further_rules import FurtherRules
from kgvet.model.path_rules import roles_of
from kgvet.model.prior import Network, Prior
from kgvet.model.study import Examples, Study
from kgvet.model.trait_rules import traits_of
from kgvet.model.votes import LEAST_RATE
from kgvet.rules.counting.triangles import TRIANGLE
from kgvet.rules.sampling import sample_instances
from kgvet.rules.shape import Shape

PRIOR = Path(__file__).parents[1] / "src/kgvet/model/prior.npz"
DAMAGES = [
    ("random", 0.03),
    ("random", 0.01),
    ("popular", 0.03),
    ("entities", 0.03),
    ("random", 0.06),
]
MOST_ROWS = 40_000
"""Of each kind of example, from one damaged graph."""

TAKEN = (0.6, 1, 0.1, 1)
"""The share of each kind of `Relation.evidence` that the networks for truth learn from."""

EPOCHS, FULL_WEIGHT = 3, 150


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


class Relation(NamedTuple):
    """One relation of a damaged graph."""

    examples: Examples
    evidence: list[Evidence]
    """On its known facts, its candidates, its mismatches, and instances of some poor rules."""
    true: list[np.ndarray]
    lack: float
    """The log odds that one of its true facts is missing."""
    chance: float
    """That of learning from each example."""


def relations(shared: Path, rng: np.random.Generator) -> Iterator[Relation]:
    for name, truth, times in complete_graphs(shared):
        truth = truth.unique().sort(FACT)
        for turn in range(times):
            # Without some of its relations, a graph has other rules and less to spare.
            names = truth["relation"].unique().sort()
            kept = names.filter(rng.random(len(names)) < rng.choice([1, 1, 0.6, 0.35]))
            subgraph = (
                truth.filter(pl.col("relation").is_in(kept.implode())) if len(kept) > 2 else truth
            )
            graph = build_graph([damaged(subgraph, *DAMAGES[turn % len(DAMAGES)], rng)])
            true, traits = graph.encode(truth), traits_of(graph)
            for number in range(len(graph.relations)):
                rules = RelationRules(graph, traits, number, FurtherRules(graph, SCHEMA.to_frame()))
                own, examples = rules.pairs(true[true[:, 1] == number]), Examples.of(rules, 1.0)
                poor = rules.evidence(long_shots(graph, number, examples, rng), examples.counts)
                evidence, words = [*examples[:3], poor], ends_as_words(own[own.min(axis=1) >= 0])
                labels = [np.isin(ends_as_words(each.pairs), words) for each in evidence]
                lack = np.log((len(own) - labels[0].sum() + 1) / (labels[0].sum() + 1))
                yield Relation(examples, evidence, labels, lack, MOST_ROWS / len(graph.facts))
        print(name, len(truth), "facts", flush=True)


def long_shots(
    graph: Graph, relation: int, examples: Examples, rng: np.random.Generator
) -> np.ndarray:
    """New pairs from a few path rules, less the candidates. Reviews of rules ask about such."""
    roles, (support, _, size, _) = (
        roles_of(examples.counts.path_keys),
        examples.counts.path_counts.T,
    )
    at = rng.permutation(np.flatnonzero((roles[:, 1] >= 0) & (support > LEAST_RATE * size)))[:4]
    rows = np.insert(roles[at], 0, graph.functional_roles[relation], axis=1)
    sizes = np.column_stack([size - support, support])[at].astype(np.int64)
    wanted = np.minimum(sizes, [min(len(examples.known.pairs) // 8 + 2, 100), 0])
    pairs = sample_instances(graph, Shape(TRIANGLE), rows, sizes, wanted, 0, np.zeros(1, bool)).ends
    return pairs[~np.isin(ends_as_words(pairs), ends_as_words(examples.candidates.pairs))]


def fit(rows: list[tuple], widths: list[int], decay: float) -> Network:
    """Each of `rows` has inputs, labels, whether they are for the second output, and their weight;
    and by how much a third output, if there is one, adds to the first."""
    inputs = torch.from_numpy(np.concatenate([row[0] for row in rows]))
    labels, second, weights, lacks = (
        torch.from_numpy(
            np.concatenate(
                [np.broadcast_to(row[at], len(row[0])) for row in rows], dtype=np.float32
            )
        )
        for at in (1, 2, 3, 4)
    )
    centre, spread = inputs.mean(0), inputs.std(0) + 0.1
    linear = [torch.nn.Linear(*pair) for pair in pairwise([inputs.shape[1], *widths])]
    network = torch.nn.Sequential(*(m for layer in linear for m in (layer, torch.nn.ReLU())))[:-1]
    batches = [b for _ in range(EPOCHS) for b in torch.randperm(len(inputs)).split(2048)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=len(batches))
    for batch in batches:
        outputs = network((inputs[batch] - centre) / spread)
        first = outputs[:, 0] + softplus(outputs[:, -1]) * lacks[batch]
        scores = torch.where(second[batch] > 0, outputs[:, 1], first)
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(scores, labels[batch], weights[batch]).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        linear[0].weight /= spread
        linear[0].bias -= linear[0].weight @ centre
        return Network(tuple(torch.vstack([m.weight.T, m.bias]).numpy() for m in linear))


def fit_likeness(studied: list[Relation], rng: np.random.Generator) -> Network:
    rows = []
    for (known, candidates, mismatches, least, _), *_, chance in studied:
        balance = (len(mismatches.pairs) + 1) / (len(known.pairs) + 1)
        for features, label, output, share in (
            (known.features[known.confidence >= least], True, 0, chance),
            (candidates.features, False, 0, chance),
            (known.features, True, 1, min(chance, 1) * min(balance, 1)),
            (mismatches.features, False, 1, min(chance, 1) * min(1 / balance, 1)),
        ):
            rows.append((features[rng.random(len(features)) < share], label, output, 1, 0))
    return fit(rows, [48, 16, 2], 0.02)


def truth_rows(studied: list[Relation], likeness: Network, rng: np.random.Generator) -> list[tuple]:
    """Facts that plainly call for no change are thinned, and weighted up. A large relation counts
    by the root of its size.

    The networks are told how much more each relation lacks than it seems to. Else they would learn
    that by heart, from whatever tells the relations apart.
    """
    studies = [Study.of(each.examples, 1.0, likeness) for each in studied]
    signs = np.array([np.r_[1, study.completeness.ravel()] for study in studies])
    lacks = np.array([each.lack for each in studied])
    trust = np.sqrt([min(len(each.true[0]) / 300, 1) for each in studied])
    lacks -= signs @ np.linalg.lstsq(signs * trust[:, None], lacks * trust, 1e-4)[0]
    lacks /= np.sqrt(np.average(lacks**2, weights=trust**2))
    rows = []
    for each, study, lack in zip(studied, studies, lacks.clip(-3, 3), strict=True):
        weight = min((FULL_WEIGHT / (len(each.true[0]) * min(each.chance, 1) + 1)) ** 0.5, 1)
        for kind, (evidence, true) in enumerate(zip(each.evidence, each.true, strict=True)):
            context, known = study.context(evidence, kind < 2, likeness), kind == 0
            plain = (true == known) & (context[:, 3] > 0 if known else context[:, 2] < -1.2)
            weights, chance = np.where(plain, 5.0, 1.0), min(each.chance, 1) * TAKEN[kind]
            taken = rng.random(len(true)) * weights < chance
            rows.append((context[taken], true[taken], known, weight * weights[taken], lack))
    return rows


def usual_profiles(prior: Prior, rows: list[tuple]) -> np.ndarray:
    """`prior` divides its profiles by 1, and takes 1 off them."""
    sides = []
    for known in (False, True):
        context = np.concatenate([row[0] for row in rows if row[2] == known])
        log_odds, profiles = prior.judged(context, np.full(len(context), known))
        likelier = 1 + profiles[(-log_odds if known else log_odds) > -2]
        sides.append([likelier.mean(axis=0), likelier.std(axis=0) + 0.3])
    return np.stack(sides, axis=1).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    studied = list(relations(parser.parse_args().shared, rng))
    likeness = fit_likeness(studied, rng)
    with threadpool_limits(1, "blas"):
        rows = truth_rows(studied, likeness, rng)
    truth = tuple(fit(rows, [32, HIDDEN, 3], 0.4) for _ in range(4))
    networks = {"likeness": likeness} | {f"truth{at}": each for at, each in enumerate(truth)}
    layers = {f"{k}-{at}": w for k, n in networks.items() for at, w in enumerate(n.layers)}
    np.savez(
        PRIOR, usual=usual_profiles(Prior(likeness, truth, np.ones((2, 2, 1))), rows), **layers
    )


if __name__ == "__main__":
    main()
