"""The model's evidence, against brute force and against a graph from which the fact is gone."""

import random

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from kgvet.graph.graph import fact_table
from kgvet.graph.schema import Selection
from kgvet.model.evidence import RelationRules
from kgvet.model.fact_model import FactModel, Sources
from kgvet.model.further_rules import FurtherRules, further_rules
from kgvet.model.path_rules import bodies_between
from kgvet.model.trait_rules import traits_of
from kgvet.rules.parser import parse_rule
from kgvet.store.rules import RuleStore
from tests.oracles import graph_of, groundings

NO_RULES = further_rules(RuleStore.none())


def model_of(facts):
    traits = traits_of(graph := graph_of(facts))
    return FactModel(Sources(Selection.of_relations(graph, []), NO_RULES, lambda: traits))


@pytest.fixture(scope="module")
def model(town):
    return model_of(town.shown)


def confidence_of(fact, facts):
    graph = graph_of(facts)
    numbered, further = graph.encode(fact_table([fact])), FurtherRules(graph, NO_RULES)
    rules = RelationRules(graph, traits_of(graph), int(numbered[0, 1]), further)
    return rules.evidence(rules.pairs(numbered), rules.counted(1)[0]).confidence[0]


def test_each_path_is_counted_once_for_each_entity_between_the_ends():
    facts = [("a", "p", f"m{i}") for i in range(5)] + [(f"m{i}", "q", "b") for i in range(3)]
    graph = graph_of([*facts, ("b", "q", "m4"), ("a", "q", "b")])
    _, _, ways = bodies_between(graph, graph.entities.numbers(["a", "b"])[None])
    assert sorted(ways) == [1, 1, 3]


def test_a_known_fact_has_the_confidence_that_it_would_have_if_it_were_missing(town):
    """Without spouses, no rule for a home has another home in its body."""
    shown = [fact for fact in town.shown if fact[1] != "spouse"]
    for fact in random.Random(0).sample([f for f in shown if f[1] == "livesIn"], 8):
        without = [other for other in shown if other != fact]
        assert confidence_of(fact, shown) == pytest.approx(confidence_of(fact, without))


def test_each_reason_yields_its_fact_with_the_confidence_that_brute_force_counts(make_town):
    shown = make_town(couples=25).shown
    graph = (model := model_of(shown)).graph
    new = model.appraisals()[~model.appraisals().known]
    texts, kinds = model.rules(new), set()
    for at in np.unique(new.reasons, axis=0, return_index=True)[1][::3].tolist():
        fact, (kind, _, _) = graph.triple(new.facts[at]), new.reasons[at]
        instances = set(groundings(parse_rule(texts[at]), shown))
        assert fact in instances
        # A rule is counted among the instances whose slot is as empty, or not, as the fact's.
        side = 2 * ((graph.functional_roles[new.facts[at, 1]] & 1) ^ (kind == 3))

        def is_empty(own, side=side):
            return not any(f != own and (f[1], f[side]) == (own[1], own[side]) for f in shown)

        alike = [each for each in instances if is_empty(each) == is_empty(fact)]
        expected = sum(each in shown for each in alike) / (len(alike) + 3)
        best = confidence_of(fact, shown)
        # A rule with no constant may stand in for one that is up to half as confident again.
        assert best == pytest.approx(expected) or (kind < 2 and expected < best <= 1.5 * expected)
        kinds.add(kind)
    assert kinds >= {1, 2}


def test_the_prior_ranks_the_missing_facts_above_the_other_candidates(model, town):
    new = model.appraisals()[~model.appraisals().known]
    true = [fact in town.true for fact in model.graph.decode(new.facts).rows()]
    assert roc_auc_score(true, new.log_odds) >= 0.8


def test_stored_facts_and_others_are_appraised_together_in_their_order(model):
    stored = model.appraisals()[np.arange(0, len(model.appraisals()), 90)]
    nonsense = model.graph.encode(fact_table([("city1", "livesIn", "x3")]))
    rows = model.appraise(model.graph, facts := np.insert(stored.facts[::-1], 2, nonsense, axis=0))
    np.testing.assert_array_equal(rows.facts, facts)
    np.testing.assert_array_equal(np.delete(rows.log_odds, 2), stored.log_odds[::-1])
    assert rows.log_odds[2] < -2


def test_a_body_that_joins_nearly_all_pairs_is_not_confident_of_an_empty_slot():
    facts = [(f"a{i}", "type", "airport") for i in range(2000)]
    facts += [(f"a{i}", "route", f"a{i + 1}") for i in range(0, 1000, 2)]
    assert confidence_of(("a1500", "route", "a1600"), facts) < 0.01
