import pytest

import kgvet

PEOPLE = [(f"p{i}", "bornIn", f"city{i % 3}") for i in range(30)]
PEOPLE += [("ann", "parent", "p0"), ("p0", "child", "ann"), ("parent", "owl:inverseOf", "child")]
TWO = [("ann", "bornIn", "city0"), ("ann", "bornIn", "city1")]


@pytest.fixture
def people(tmp_path):
    return kgvet.Project.create(tmp_path, PEOPLE)


def resolve(project, is_true):
    review, asked = project.resolve(), []
    while question := review.ask():
        review.answer(question, is_true(question.fact))
        asked.append(question)
    return asked


@pytest.mark.parametrize("true", [TWO[:1], TWO])
def test_two_birthplaces_are_held_back_until_the_reviewer_has_seen_both(people, true):
    people.import_verdicts([(*fact, True) for fact in TWO])
    assert people.patch().is_empty()
    assert people.held_back()["reason"].to_list() == ["conflict"] * 2
    first = resolve(people, true.__contains__)[0]
    assert sorted([first.fact, first.clashes_with]) == TWO
    assert (people.patch()[:, :3].rows(), people.notices()) == (true, [])


def test_a_second_value_puts_the_graphs_own_in_doubt(people):
    people.import_verdicts([("p0", "bornIn", "city1", True)])
    assert people.notices()[0].startswith("Possible conflict")
    resolve(people, lambda fact: fact[2] == "city1")
    assert people.patch()["object", "action"].rows() == [("city1", "add"), ("city0", "remove")]


def test_a_removal_waits_for_its_declared_inverse(people):
    people.import_verdicts([("ann", "parent", "p0", False)])
    assert people.patch().is_empty()
    resolve(people, lambda _: False)
    assert people.patch()["relation", "action"].rows() == [
        ("child", "remove"),
        ("parent", "remove"),
    ]


def test_an_accepted_negative_rule_holds_back_what_it_forbids(people):
    people.import_verdicts([("p0", "parent", "ann", True)])
    rule = people.add_rule("parent(b, a) => not parent(a, b)")
    assert len(people.patch()) == 1
    people.decide(rule, "accepted")
    assert people.patch().is_empty()


def test_a_certificate_brings_in_no_second_value_of_a_functional_relation(people):
    newcomers = [(f"n{i}", "parent", "ann") for i in range(300)]
    declared = [("bornIn", "rdf:type", "owl:FunctionalProperty")]
    people.load(PEOPLE, newcomers, declared)
    homes = [(person, "bornIn", "city0") for person, _, _ in newcomers]
    certification = people.certify([*homes, *TWO, ("p0", "bornIn", "city1")])
    while question := certification.ask():
        certification.answer(question, True)
    assert set(people.patch()[:, :3].rows()) == set(homes)


def test_an_addition_waits_for_the_removal_that_makes_room_and_a_doubt_settles_nothing(people):
    people.load(PEOPLE, [("parent", "rdf:type", "owl:FunctionalProperty")])
    people.import_verdicts([("ann", "parent", "p0", False), ("ann", "parent", "p1", True)])
    assert people.patch().is_empty()
    resolve(people, lambda fact: True if "p1" in fact else None)
    assert people.patch().is_empty()
    assert people.held_back()["object"].to_list() == ["p1", "p0"]
