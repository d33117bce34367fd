import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kgvet
from kgvet.graph.terms import XSD
from tests.conftest import Town


@pytest.fixture(scope="module")
def town():
    return Town(couples=1200, together=0.97)


def is_right(town, row):
    return (row[:3] in town.true) == (row[3] == "add")


def test_a_budget_buys_well_over_its_size_in_right_changes(project, town):
    work, sizes = project.curate(budget=150), []
    while len(town.answer(work, 25)):
        progress, patch = work.progress(), project.patch()
        assert (progress.changes, progress.left) == (len(patch), 150 - work.answered)
        sizes.append(len(patch))
    certified = patch.filter(basis="certified")
    assert (len(project.verdicts()), work.reason_to_stop()) == (150, "the budget is spent.")
    assert (sizes, sizes[-1] > 2.5 * 150) == (sorted(sizes), True)
    assert sum(is_right(town, row) for row in certified.rows()) >= 0.9 * len(certified)
    assert certified.filter(action="add")["witnesses"].null_count() == 0
    assert work.estimate().low >= 0.9
    assert not set(certified[:, :3].rows()) & set(project.verdicts()[:, :3].rows())

    fact = certified.filter(action="add").row(0, named=True)
    found = project.explain(fact["subject"], fact["relation"], fact["object"])
    assert (found.probability, found.basis) == (fact["probability"], "certificate")
    assert fact["rule"] in [str(reason.rule) for reason in found.rules_for]

    project.load(town.shown, [("x0", "knows", "x1")])
    assert_frame_equal(*(each.drop("probability", "risk") for each in (project.patch(), patch)))
    assert "is kept" in project.notices()[-1]
    project.load(town.shown, patch.filter(action="add")[:, :3])
    assert "add" not in project.patch()["action"]


def test_it_is_undone_and_resumed_and_a_spent_budget_is_followed_by_another(project, town):
    first = project.curate(budget=30)
    asked = town.answer(first, 19)
    assert (first.undo(), first.ask(), first.answered) == (asked[-1], asked[-1], 18)
    second = kgvet.Project.open(project.path).curate(budget=30)
    assert second.ask() == first.ask()
    assert (len(town.answer(second, 99)), first.ask()) == (12, None)
    assert project.curate(budget=0).progress().changes == len(project.patch())
    assert len(town.answer(project.curate(budget=30), 99)) == 30


def test_a_reviewer_who_denies_everything_gets_no_addition(project):
    work = project.curate(budget=60)
    while question := work.ask():
        work.answer(question, question.known)
    assert project.patch().is_empty()


def test_it_keeps_to_its_relations_and_rules_and_leaves_dropped_rules_out(project, town):
    assert {q.relation for q in town.answer(project.curate(12, heads="worksAt"), 99)} == {"worksAt"}
    waiting = project.curate(5, heads="livesIn")
    instances = set(project.instances(town.RULE)[:, :3].rows())
    asked = town.answer(project.curate(70, rules=town.RULE), 99)
    assert {question.fact for question in asked} <= instances
    assert waiting.answered == 0
    assert set(project.patch().filter(basis="certified")["rule"]) == {town.RULE}

    project.decide(town.RULE, "off")
    assert "certified" not in project.patch()["basis"]
    assert town.RULE not in {str(q.rule) for q in town.answer(project.curate(20), 99)}


def test_it_learns_to_avoid_a_relation_that_the_reviewer_is_unsure_of(tmp_path, town):
    twin = [(f"'{s}", f"{r}Too", f"'{o}") for s, r, o in town.shown]
    work, unsure = kgvet.Project.create(tmp_path, town.shown, twin).curate(budget=80), []
    while question := work.ask():
        unsure.append(question.relation.endswith("Too"))
        work.answer(question, None if unsure[-1] else question.fact in town.true)
    assert 0 < sum(unsure) <= 12
    assert not any(unsure[40:])


def test_no_change_is_proposed_that_an_accepted_rule_forbids(project, town):
    project.decide('spouse(a, c) => not livesIn(a, "city0")', "accepted")
    asked = town.answer(project.curate(budget=70), 99)
    assert ("livesIn", "city0") not in {q.fact[1:] for q in asked if not q.known}
    added = project.patch().filter(action="add")
    assert (len(added) > 200, added.filter(relation="livesIn", object="city0").height) == (True, 0)


def test_a_table_answers_only_for_its_own_facts(project, town):
    project.curate().ask()
    key = dict.fromkeys(sorted(town.true - set(town.shown))[:15], True)
    answered = [question.fact for question, _ in project.curate().answer_from(key)]
    assert set(answered) == set(project.verdicts()[:, :3].rows()) <= set(key)
    assert answered


def test_the_right_value_a_note_and_a_source_reach_the_patch_and_are_undone_together(tmp_path):
    facts = [("Q1", "P19", "Q2"), ("Q4", "P19", "Q3")]
    project = kgvet.Project.create(tmp_path / "p", facts, names={"Q3": "Oslo"})
    review, url = project.review(facts=facts[:1]), "https://example.org/?a=1"
    for verdict, given, message in (
        (False, {"value": "Olso"}, r"Did you mean Q3 \(Oslo\)"),
        (False, {"value": "Q2"}, "you say is wrong"),
        (True, {"value": "Oslo"}, "goes with a no"),
        (True, {"source": "javascript:alert(1)"}, "is a URL"),
    ):
        with pytest.raises(kgvet.KgvetError, match=message):
            review.answer(review.ask(), verdict, **given)
    assert project.verdicts().is_empty()

    review.answer(review.ask(), False, value="Oslo", note="=by the register", source=url)
    patch = project.patch()["object", "action", "note", "source"]
    assert patch.rows() == [
        (o, a, "=by the register", url) for o, a in (("Q3", "add"), ("Q2", "remove"))
    ]
    assert project.render("qs").data.decode() == f'Q1\tP19\tQ3\tS854\t"{url}"\n-Q1\tP19\tQ2\n'
    project.export_verdicts(tmp_path / "verdicts.csv")
    (other := kgvet.Project.create(tmp_path / "q", facts)).import_verdicts(
        tmp_path / "verdicts.csv"
    )
    assert other.patch().select(patch.columns).equals(patch)

    review.undo()
    assert project.verdicts().is_empty()
    question = review.ask()
    for verdict, value, objects in (
        (False, "Q3", "32"),
        (False, "Q9 [new]", "92"),
        (True, None, ""),
    ):
        review.answer(question, verdict, value=value)
        assert project.patch()["object"].to_list() == [f"Q{number}" for number in objects]


def test_an_addition_and_the_removal_of_its_inverse_are_not_admitted_together(tmp_path):
    facts = [("knows", "rdf:type", "owl:SymmetricProperty"), ("a", "knows", "b")]
    rows = [("b", "knows", "a", "add", "a rule"), ("a", "knows", "b", "remove", "a rule")]
    both = pl.DataFrame(rows, ["subject", "relation", "object", "action", "rule"], orient="row")
    changes = kgvet.Project.create(tmp_path, facts)._repairs.changes()
    assert [len(changes.admitted(each, 1)) for each in (both[:1], both[1:], both)] == [1, 1, 1]


def test_a_right_value_must_fit_its_datatype(tmp_path):
    kinds = {"founded": '"196{}-01-01T00:00:00Z"^^<{}dateTime>', "people": '"{}"^^<{}decimal>'}
    kinds["runways"] = '"{}"'
    facts = [(f"c{i}", r, form.format(i, XSD)) for r, form in kinds.items() for i in range(6)]
    project = kgvet.Project.create(tmp_path, facts)
    for relation, wrong, right in (
        ("founded", "20 August 1960", "1960-08-20"),
        ("people", "1,200,000", "1200000"),
        ("runways", "three", "13"),
    ):
        question = (audit := project.audit(relation)).ask()
        with pytest.raises(kgvet.KgvetError, match="Write it like"):
            audit.answer(question, False, value=wrong)
        audit.answer(question, False, value=right)
    added = project.patch().filter(action="add")["object"].str.replace(XSD, "", literal=True)
    assert set(added) == {'"1960-08-20T00:00:00Z"^^<dateTime>', '"1200000"^^<decimal>', '"13"'}
