import random
from dataclasses import replace
from itertools import permutations, product

import polars as pl
import pytest
from hypothesis import given, settings

import kgvet
from kgvet.mining.search import mine
from kgvet.rules.atoms import Atom, Constant, variables
from kgvet.rules.parser import parse_rule
from kgvet.settings import MiningSettings
from tests import oracles

RULE = "spouse(a, c) & livesIn(c, b) => livesIn(a, b)"
EXCEPTIONS = {
    'type(a, "researcher")': lambda x, y: (x, "type", "researcher"),
    'worksAt(c, "navy")': lambda x, y: (y, "worksAt", "navy"),
    "divorced(a, c)": lambda x, y: (x, "divorced", y),
}


def unless(exception):
    return str(parse_rule(RULE.replace(" =>", f" & not {exception} =>")))


def couples(exception, noisy=0):
    """A third of the couples live apart, and the exception marks them; and `noisy` others."""
    rng, facts = random.Random(0), []
    for i in range(150):
        x, y, apart = f"x{i}", f"y{i}", i % 3 == 0
        facts += [(x, "spouse", y), (y, "livesIn", f"city{i % 7}")]
        facts += [(person, "type", f"kind{rng.randrange(9)}") for person in (x, y)]
        if apart or rng.random() < 0.8 or i < 3:
            facts.append((x, "livesIn", f"city{(i + apart) % 7}"))
        if apart or i <= noisy:
            facts.append(EXCEPTIONS[exception](x, y))
    return facts


@pytest.mark.parametrize("exception", EXCEPTIONS)
def test_a_planted_exception_is_found_and_no_chance_one(tmp_path, exception):
    project = kgvet.Project.create(tmp_path, couples(exception))
    (found,) = project.mine(exceptions=True).filter(improves=RULE).rows(named=True)
    before, after = (project.instances(rule)["known"] for rule in (RULE, found["rule"]))
    assert found["rule"] == unless(exception)
    assert found["support"] == before.sum() == after.sum()
    assert found["exception_confidence"] == pytest.approx(50 / (~before).sum())

    project.load(couples(exception), [("x", "spouse", "y1")])
    again = project.rules().filter(improves=RULE)
    assert again["exception_confidence"].item() == pytest.approx(50 / ((~before).sum() + 1))


def test_one_noisy_fact_blocks_an_exception_unless_it_is_tolerated(tmp_path):
    project = kgvet.Project.create(tmp_path, couples("divorced(a, c)", noisy=1))
    wanted = unless("divorced(a, c)")
    assert wanted not in project.mine()["rule"]
    assert "exceptions is off" in project.why_not(wanted)[0]
    assert wanted not in project.mine(exceptions=True)["rule"]
    assert "removes 1 of" in project.why_not(wanted)[0]
    assert wanted in project.mine(exceptions=True, exception_tolerance=0.02)["rule"]


def test_an_exception_that_removes_the_plausible_facts_is_dropped(tmp_path):
    project = kgvet.Project.create(tmp_path, couples("divorced(a, c)"))

    def kept(favoured):
        def scorer(facts):
            return [(int(s[1:]) % 3 == 0) == favoured for s in facts["subject"]]

        rules = project.mine(
            "rules", exceptions=True, scorers=scorer, heads="livesIn", embedding_weight=0.5
        )
        return unless("divorced(a, c)") in rules["rule"]

    assert (kept(favoured=True), kept(favoured=False)) == (False, True)


@settings(max_examples=12)
@given(oracles.graphs())
def test_the_exceptions_are_those_of_brute_force_up_to_equal_effect(facts):
    chosen = MiningSettings(exceptions=True, max_exceptions=1000, max_exception_chance=1)
    rules = mine(oracles.graph_of(facts), chosen).rules
    improved = rules.filter(pl.col("improves").is_not_null())
    for text, *counts in improved.select("rule", "support", "body_size", "pca_body_size")[
        :15
    ].rows():
        assert tuple(counts) == oracles.counts(parse_rule(text), facts)

    shared = [
        (relation, Constant(term), side)
        for relation, term, side in product(oracles.RELATIONS, oracles.ENTITIES, (0, 2))
        if sum(fact[1] == relation and fact[side] == term for fact in facts) > 1
    ]
    for text in rules.filter(pl.col("improves").is_null())["rule"][:5]:
        rule = parse_rule(text)
        names, instances = variables(*rule.body), set(oracles.groundings(rule, facts))
        atoms = [Atom(r, *ends) for r in oracles.RELATIONS for ends in permutations(names, 2)]
        atoms += [Atom(r, *(x, c)[:: side - 1]) for r, c, side in shared for x in names]

        def removed(revised, instances=instances):
            return frozenset(instances - set(oracles.groundings(revised, facts)))

        effects = {removed(replace(rule, exceptions=(atom,))) for atom in atoms}
        found = [removed(parse_rule(t)) for t in improved.filter(improves=text)["rule"]]
        assert len(found) == len(set(found))
        assert set(found) == {effect for effect in effects if effect and not effect & facts}
