from itertools import permutations

import numpy as np
import polars as pl
import pyoxigraph as ox
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgvet
from kgvet.graph.terms import XSD
from kgvet.rules import grounding as module
from kgvet.rules.atoms import Variable
from kgvet.rules.grounding import Grounding
from kgvet.rules.parser import parse_rule
from kgvet.rules.witnesses import witness_counts
from tests.oracles import graph_of, graphs, groundings, must_differ, rules


def instances(rule, facts):
    grounding = Grounding(parse_rule(rule) if isinstance(rule, str) else rule, graph_of(facts))
    return grounding.graph.decode(grounding.instances()).rows()


@given(graphs(), rules())
@settings(max_examples=600)
def test_instances_and_witnesses_equal_brute_force(facts, rule):
    grounding, expected = Grounding(rule, graph_of(facts)), groundings(rule, facts)
    found = grounding.instances()
    assert sorted(map(grounding.graph.triple, found)) == sorted(expected)
    halt = np.zeros(1, bool)
    counts = witness_counts(grounding.graph, grounding.shape, grounding.row, found[:, ::2], 4, halt)
    for instance, count in zip(found, counts, strict=True):
        ways = expected[grounding.graph.triple(instance)]
        assert sorted(grounding.witnesses(instance, 5000)) == sorted(ways)
        assert count == min(4, len(ways))


@given(graphs(list("uvwxyz"), ["p"]), st.integers(3, 5), st.sampled_from(["", " [any]"]))
@settings(max_examples=60)
def test_long_paths_lose_nothing_to_the_joins_memory(facts, length, mode):
    body = " & ".join(f"p(v{i}, v{i + 1})" for i in range(length))
    rule = parse_rule(f"{body} => p(v0, v{length}){mode}")
    assert instances(rule, facts) == sorted(groundings(rule, facts))


@given(graphs(), rules())
@settings(max_examples=300)
def test_instances_equal_oxigraphs_sparql(facts, rule):
    store = ox.Store()
    store.extend(ox.Quad(*(ox.NamedNode(f"x:{term}") for term in fact)) for fact in facts)

    def node(argument):
        return f"?{argument}" if isinstance(argument, Variable) else f"<x:{argument.term}>"

    def pattern(atom):
        return f"{node(atom.subject)} <x:{atom.relation}> {node(atom.object)} ."

    def test(c):
        number = f"<{XSD}integer>(SUBSTR(STR({{}}), 3))" if c.operator[0] in "<>" else "{}"
        return f"{number.format(node(c.left))} {c.operator} {number.format(node(c.right))}"

    clauses = [
        *map(pattern, rule.body),
        *(f"FILTER NOT EXISTS {{ {pattern(a)} }}" for a in rule.exceptions),
    ]
    clauses += [f"FILTER({test(c)})" for c in rule.comparisons]
    clauses += [f"FILTER(?{x} != ?{y})" for x, y in must_differ(rule)]
    triples = store.query(f"CONSTRUCT {{ {pattern(rule.head)} }} WHERE {{ {' '.join(clauses)} }}")
    assert set(instances(rule, facts)) == {tuple(n.value[2:] for n in triple) for triple in triples}


def test_a_long_path_through_a_dense_graph_is_not_enumerated():
    facts = [(str(x), "p", str(y)) for x, y in permutations(range(40), 2)]
    body = " & ".join(f"p(v{i}, v{i + 1})" for i in range(9))  # 40^10 bindings
    assert len(instances(f"{body} => q(v0, v9)", facts)) == len(facts)


def test_typed_values_compare_by_value_within_a_scale(tmp_path):
    values = {"nine": f'"9"^^<{XSD}int>', "ten": f'"10.0"^^<{XSD}decimal>', "word": '"zzz"'}
    values |= {"old": f'"0900-01-01"^^<{XSD}date>', "new": f'"2001"^^<{XSD}gYear>'}
    facts = [(name, "is", value) for name, value in values.items()]
    below = instances("is(a, c) & is(b, d) & c < d => below(a, b)", facts)
    assert below == [("nine", "below", "ten"), ("old", "below", "new")]
    assert instances('is(a, c) & c > "2000-06-01" => p(a, a)', facts) == [("new", "p", "new")]
    project = kgvet.Project.create(tmp_path, facts)
    for constant, name in (("10", "ten"), ('"zzz"', "word")):
        assert project.instances(f"is(a, {constant}) => is(a, a)")["subject"].to_list() == [name]


def test_instances_come_in_batches_and_stop_at_the_limit(monkeypatch):
    facts, rule = [(f"e{i}", "in", "hub") for i in range(30)], "in(a, c) & in(b, c) => p(a, b)"
    monkeypatch.setattr(module, "_BATCH", 29)
    assert len(set(instances(rule, facts))) == 30 * 29
    monkeypatch.setattr(module, "MAX_INSTANCES", 100)
    with pytest.raises(kgvet.KgvetError, match="more than 100 instances"):
        instances(rule, facts)


def test_colts_rules_ground_on_yago_as_table_joins_do(shared, tmp_path):
    project = kgvet.Project.create(tmp_path, shared / "data/yago2-sample/facts.tsv.gz")
    facts, sizes = project.facts(), []
    for text in pl.read_csv(shared / "data/colt-table1.tsv", separator="\t")["rule"]:
        rule, table = parse_rule(text), None
        for atom in rule.body:
            pairs = facts.filter(relation=atom.relation).select(
                **{str(atom.subject): "subject", str(atom.object): "object"}
            )
            on = [] if table is None else [c for c in pairs.columns if c in table.columns]
            table = (
                pairs
                if table is None
                else table.join(pairs, on or None, "inner" if on else "cross")
            )
        distinct = table.filter(pl.concat_list(pl.all()).list.n_unique() == table.width)
        for mode, expected in (("", distinct), (" [any]", table)):
            found = project.instances(parse_rule(text + mode)).select("subject", "object").rows()
            assert sorted(found) == sorted(expected.select("a", "b").unique().rows())
        sizes.append(len(found))
    assert (len(sizes), min(sizes)) == (26, 0)
    assert max(sizes) > 1000
