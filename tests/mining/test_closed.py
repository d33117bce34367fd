"""The miner against exhaustive enumeration."""

import random
from collections import Counter
from itertools import combinations, permutations

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgvet.mining.recount import rescored
from kgvet.mining.search import mine
from kgvet.mining.why_not import why_not
from kgvet.rules.atoms import Atom, Constant, Variable, variables
from kgvet.rules.counting import strategies, tally
from kgvet.rules.parser import parse_rule
from kgvet.rules.rule import Rule
from kgvet.settings import MiningSettings
from tests.oracles import counts, graph_of, graphs

A, B, C, D = map(Variable, "abcd")
SMALL = graphs(list("wxyz"), ["p", "q"])
BINDINGS = st.sampled_from(["distinct", "any"])
COUNTS = "rule", "support", "body_size", "pca_body_size"


def every_rule(facts, max_atoms, bindings, constants=False):
    relations = sorted({relation for _, relation, _ in facts})
    names = [A, B, C, D][:max_atoms]
    ends, head_ends = list(permutations(names, 2)), [(A, B)]
    for term in map(Constant, {term for fact in facts for term in fact[::2] if constants}):
        ends += [pair for name in names for pair in ((name, term), (term, name))]
        head_ends += [(A, term), (term, A)]
    atoms, rules = [Atom(r, *pair) for r in relations for pair in ends], set()
    for head in (Atom(r, *pair) for r in relations for pair in head_ends):
        for body in (b for size in range(1, max_atoms) for b in combinations(atoms, size)):
            uses = Counter(v for atom in (head, *body) for v in variables(atom))
            if head in body or min(uses.values()) < 2:
                continue
            reached = set(variables(head))
            for atom in body * 3:
                reached |= set(variables(atom)) if reached & set(variables(atom)) else set()
            if len(reached) == len(uses) and sum(a.relation == head.relation for a in body) < 3:
                rules.add(Rule(head, body, bindings=bindings))
    return rules


def check(facts, max_atoms, bindings, constants=False, least_pca=0.0):
    chosen = MiningSettings(
        max_atoms=max_atoms,
        constants=constants,
        bindings=bindings,
        min_support=2,
        min_pca_confidence=least_pca,
        prune="none",
    )
    graph = graph_of(facts)
    mined = mine(graph, chosen).rules
    counted = (
        (str(r), *counts(r, facts)) for r in every_rule(facts, max_atoms, bindings, constants)
    )
    expected = [row for row in counted if row[1] >= 2 and row[1] / row[3] >= least_pca]
    assert sorted(mined.select(COUNTS).rows()) == sorted(expected)
    assert rescored(graph, mined, "confidence").equals(mined)


@given(graphs(), BINDINGS, st.sampled_from([0.0, 0.5]))
@settings(max_examples=40)
def test_rules_of_three_atoms_equal_enumeration(facts, bindings, least_pca):
    check(facts, 3, bindings, least_pca=least_pca)


@given(graphs(list("vwxyz"), ["p", "q"]), BINDINGS, st.sampled_from([0.0, 0.6]))
@settings(max_examples=12)
def test_rules_of_four_atoms_equal_enumeration(facts, bindings, least_pca):
    check(facts, 4, bindings, least_pca=least_pca)


@given(graphs(list("xyz"), ["p", "q"]), BINDINGS)
@settings(max_examples=6)
def test_rules_with_constants_equal_enumeration(facts, bindings):
    check(facts, 3, bindings, constants=True)


@given(SMALL, st.sampled_from(["no_gain", "perfect"]))
@settings(max_examples=5)
def test_why_not_has_a_real_reason_for_each_rule_that_is_absent(facts, prune):
    chosen, graph = MiningSettings(prune=prune, min_confidence=0.3), graph_of(facts)
    mined = mine(graph, chosen).rules
    for rule in every_rule(facts, 3, "distinct"):
        reasons = " ".join(why_not(rule, graph, mined, chosen, None))
        assert bool(reasons) == (str(rule) not in mined["rule"])
        assert "It meets the settings" not in reasons


@pytest.mark.parametrize(
    ("text", "can_be_mined"),
    [
        ("q(d, b) & p(c, d) & p(a, c) => q(b, a)", True),
        ('p("x", a) & q(a, c) & q(c, a) => q("y", a)', True),
        ('p(a, "x") & q("x", b) => q(a, b)', True),
        ("p(a, c) & q(b, d) => q(a, b)", False),
        ("p(a, b) & q(c, d) & q(d, c) => q(a, b)", False),
        ("p(a, a) & p(a, b) => q(a, b)", False),
        ("p(a, c) & p(c, d) & q(d, e) & q(e, b) => q(a, b)", False),
        ("p(a, c) & p(b, d) & c < d => q(a, b)", False),
        ("p(a, c) & p(b, d) & c > d => not q(a, b)", True),
        ("p(c, a) & q(b, c) => not q(a, b)", True),
        ("p(a, b) & q(b, a) => not q(a, b)", False),
    ],
)
def test_why_not_knows_the_forms_that_no_setting_mines(text, can_be_mined):
    graph = graph_of({("x", "p", "y"), ("y", "q", "x")})
    mined = mine(graph, chosen := MiningSettings()).rules
    reasons = " ".join(why_not(parse_rule(text), graph, mined, chosen, None))
    assert ("No setting mines" not in reasons) == can_be_mined


@pytest.fixture(scope="module")
def hubs():
    """Large enough for several batches of lanes, and for hubs to be searched, not scanned."""
    facts = {
        (f"e{i}", f"r{i * j % 3}", f"e{i * j % (7 + 40 * (j % 5))}")
        for i in range(400)
        for j in range(6)
    }
    return graph_of(facts | {(f"e{i}", "r3", "e1") for i in range(3000)})


@pytest.mark.parametrize("bindings", ["distinct", "any"])
def test_the_special_kernels_agree_with_the_general_join(hubs, bindings, monkeypatch):
    chosen = MiningSettings(max_atoms=4, bindings=bindings, prune="none", exclude_heads=["r3"])
    quick = mine(hubs, chosen).rules
    monkeypatch.setattr(strategies, "STRATEGIES", strategies.STRATEGIES[-1:])
    assert len(quick) > 100
    assert mine(hubs, chosen).rules.equals(quick)


def test_the_result_is_the_same_for_any_threads_batches_or_table_size(hubs, monkeypatch):
    expected = mine(hubs, MiningSettings(max_atoms=4, threads=1)).rules
    monkeypatch.setattr(tally, "_FIRST_CELLS", 4)
    assert mine(hubs, MiningSettings(max_atoms=4, threads=5, time_limit=600)).rules.equals(expected)


def test_types_give_those_rules_with_constants_that_have_only_types(hubs):
    rng = random.Random(0)
    facts = hubs.decode(hubs.facts).filter(pl.col("relation") != "r3").rows()[::3]
    graph = graph_of({*facts, *((s, "type", f"T{rng.randrange(3)}") for s, _, _ in facts)})

    def mined(**settings):
        chosen = MiningSettings(prune="none", min_support=5, min_pca_confidence=0.01, **settings)
        return mine(graph, chosen, "type").rules

    everything = mined(constants=True)
    others = pl.col("rule").str.replace_all(r'type\(\w, "T\d"\)', "").str.contains('"')
    assert everything.filter(~others)["rule"].str.contains('"T').sum() > 10
    assert mined(types=True).equals(everything.filter(~others))
