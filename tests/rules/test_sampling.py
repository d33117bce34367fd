import numpy as np
import pytest
from hypothesis import given, settings

from benchmarks.generator import Generator
from kgvet.graph.building import build_graph
from kgvet.rules import sampling
from kgvet.rules.counting.strategies import TwoSteps
from kgvet.rules.counting.tally import NO_LIMIT
from kgvet.rules.counting.triangles import TRIANGLE
from kgvet.rules.grounding import Grounding
from kgvet.rules.parser import parse_rule
from kgvet.rules.shape import Shape
from tests import oracles


def drawn(rule, graph, wanted, seed=0):
    grounding = Grounding(rule, graph)
    graph, rows = grounding.graph, grounding.row[None]
    sizes = np.bincount(graph.knows(grounding.instances()), minlength=2)[None]
    halt = np.zeros(1, bool)
    sample = sampling.sample_instances(
        graph, grounding.shape, rows, sizes, np.array([wanted]), seed, halt
    )
    facts = sample.facts(rows)
    assert sample.known.tolist() == graph.knows(facts).tolist()
    return graph.decode(facts).rows()


@pytest.mark.parametrize("setup_cost", [-(10**9), 10**9], ids=["by trial", "listed"])
@settings(max_examples=60)
@given(oracles.graphs(), oracles.rules(max_atoms=3))
def test_a_sample_with_room_for_all_is_all_instances(setup_cost, facts, rule):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "_SETUP_COST", setup_cost)
        found = drawn(rule, oracles.graph_of(facts), [99, 99])
    assert sorted(found) == sorted(oracles.groundings(rule, facts))


@pytest.mark.parametrize("setup_cost", [-(10**9), 10**9], ids=["by trial", "listed"])
def test_every_new_instance_is_equally_likely(monkeypatch, setup_cost):
    """Half of the subjects have four times the instances of the others."""
    monkeypatch.setattr(sampling, "_SETUP_COST", setup_cost)
    facts = {(f"s{i}", "p", f"hub{i % 2}") for i in range(100)} | {("s0", "r", "o1")}
    facts |= {(f"hub{min(i % 5, 1)}", "q", f"o{i}") for i in range(100)}
    rule, graph = parse_rule("p(a, c) & q(c, b) => r(a, b)"), oracles.graph_of(facts)
    samples = [drawn(rule, graph, [100, 0], seed) for seed in range(20)]
    assert np.mean([len(sample) for sample in samples]) == pytest.approx(100, abs=8)
    odd = [int(subject[1:]) % 2 for sample in samples for subject, _, _ in sample]
    assert np.mean(odd) == pytest.approx(0.8, abs=0.03)
    assert samples[0] == drawn(rule, graph, [100, 0], 0) != samples[1]


def test_a_walked_instance_is_no_likelier_for_having_many_witnesses(monkeypatch):
    """The body is sparse, so it is walked. The even subjects reach their object in five ways."""
    monkeypatch.setattr(sampling, "_SETUP_COST", -(10**9))
    ways = [(i, f"m{i}-{way}") for i in range(400) for way in range(1 if i % 2 else 5)]
    facts = {fact for i, m in ways for fact in ((f"s{i}", "p", m), (m, "q", f"o{i}"))}
    rule, graph = parse_rule("p(a, c) & q(c, b) => r(a, b)"), oracles.graph_of(facts)
    samples = [drawn(rule, graph, [100, 0], seed) for seed in range(20)]
    assert np.mean([len(set(sample)) for sample in samples]) == pytest.approx(100, abs=8)
    odd = [int(subject[1:]) % 2 for sample in samples for subject, _, _ in sample]
    assert np.mean(odd) == pytest.approx(0.5, abs=0.04)


def test_rough_sizes_are_near_the_exact_ones():
    graph = build_graph([Generator(200_000).facts().collect()])
    heads = graph.functional_roles[graph.relations.numbers(["P1042"] * 3)]
    first, second = (
        2 * graph.relations.numbers(terms)
        for terms in (["P1040", "P1", "P2"], ["P1041", "P17", "P21"])
    )
    rows = np.column_stack([heads, first, second + 1]).astype(np.int32)
    counter, limits = TwoSteps(graph, Shape(TRIANGLE), np.zeros(1, bool)), np.full(3, NO_LIMIT)
    exact = counter.counts(rows)[:, 1:].T
    assert counter.rough_sizes(rows, limits, limits).tolist() == exact.tolist()
    assert counter.rough_sizes(rows, limits, np.full(3, 1000)) == pytest.approx(exact, rel=0.3)
