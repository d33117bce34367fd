import pytest

import kgvet


def test_the_rules_for_a_fact_are_those_that_have_it_as_an_instance(project, town):
    rules = project.mine(constants=True, min_support=12)["rule"]
    instances = {rule: set(project.instances(rule)[:, :3].rows()) for rule in rules}
    for fact in sorted(instances[town.RULE])[:3]:
        found = project.explain(*fact)
        assert [str(r.rule) for r in found.rules_for] == [r for r in rules if fact in instances[r]]
        assert {f for reason in found.rules_for for path in reason.paths for f in path} <= set(
            town.shown
        )
        assert (found.known, found.basis) == (fact in town.shown, "rules")


def test_the_probability_is_the_reviews_until_there_is_a_verdict(project, town):
    town.answer(review := project.review([town.RULE]), 10)
    *fact, _, probability, _, _ = (
        review.predictions()
        .filter(known=False)
        .filter(review.predictions().filter(known=False)["verdict"].is_null())
        .row(0)
    )
    assert project.explain(*fact).probability == pytest.approx(probability, abs=1e-4)
    project.import_verdicts([(*fact, False)], reviewer="ann")
    found = project.explain(*fact)
    assert (found.probability, found.basis, found.verdicts[0].reviewer) == (0, "verdicts", "ann")


def test_a_negative_rule_speaks_against_a_known_fact(tmp_path):
    facts = [(f"p{i}", "parent", f"p{i + d}") for i in range(200) for d in (1, 2)]
    project = kgvet.Project.create(tmp_path, facts, [("p51", "parent", "p50")], names={"p7": "Ann"})
    project.mine(negative=True)
    odd, usual = project.explain("p51", "parent", "p50"), project.explain("p7", "parent", "p8")
    assert (("p50", "parent", "p51"),) in [p for r in odd.rules_against for p in r.paths]
    assert odd.probability < usual.probability
    assert project.explain("p7", "parent", "p150").probability < 0.05
    with pytest.raises(kgvet.KgvetError, match="Did you mean p7"):
        project.explain("ann", "parent", "p150")
