import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgvet
from kgvet.graph.terms import XSD
from kgvet.rules.parser import parse_rule

TEXTS = {
    'type(x, "P") => born(x, _)': 'type(a, "P") => born(a, _)',
    "born(X, _) :- type(X, person).": 'type(a, "person") => born(a, _)',
    "r(_, y) => at least 2 s(_, y)": "r(_, b) => at least 2 s(_, b)",
    'x = "me" & r(x, y) ⇒ AT MOST 3 y': 'a = "me" & r(a, b) => at most 3 b',
    'r(x, y) => y is untyped or "B" or "A"': 'r(a, b) => b is "A" or "B" or untyped',
    "r(x, y) => y is ^^xsd:date": f"r(a, b) => b is ^^<{XSD}date>",
    "r(x, y) => 9 > y & 1 <= y": "r(a, b) => b >= 1 & b < 9",
    'r(x, y) => x in ("b", 3)': 'r(a, b) => a in (3, "b")',
    'r(x,y) => y matches "^\\\\d"': 'r(a, b) => b matches "^\\\\d"',
    'type(x, "C") => x is not "D"': 'type(a, "C") => a is not "D"',
}


@pytest.mark.parametrize(("typed", "printed"), TEXTS.items())
def test_a_constraint_has_one_spelling_which_reads_back(typed, printed):
    rule = parse_rule(typed)
    assert (str(rule), parse_rule(printed), rule.is_constraint) == (printed, rule, True)


@given(st.text(min_size=1).filter(lambda text: not text.startswith('"')))
def test_any_term_stays_a_term(term):
    for text in TEXTS.values():
        rule = parse_rule(text).with_terms(lambda *_: term)
        assert parse_rule(str(rule)) == rule


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r(a, b) => b is numbr", "Did you mean number"),
        ("r(a, b) => c is number", "about one end"),
        ('r(a, b) => b > "x"', "a number or a date"),
        ("r(a, b) => at most b", "expected a count"),
        ("r(a, b) & s(b, c) & t(c, d) => d is iri", "one condition"),
        ("r(a, b) & not s(a, b) => b is iri", "no exception"),
        ("r(a, b) & s(a, b) => b is iri", "can keep to"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(kgvet.KgvetError, match=message):
        parse_rule(text)


def test_a_plain_id_passes_as_any_datatype_that_it_is_spelt_like(tmp_path):
    values = ["7", "7.5", "seven", "2021-02-29", "2020-02-29", '"7"', f'"x"^^<{XSD}integer>']
    project = kgvet.Project.create(tmp_path, [("it", "r", value) for value in values])
    for demand, passing in {
        "is integer": {"7"},
        "is number": {"7", "7.5"},
        "is ^^xsd:date": {"2020-02-29"},
        "is text": set(values[:-1]),
        "> 7": {"7.5"},
    }.items():
        assert set(values) - set(project.instances(f"r(a, b) => b {demand}")["object"]) == passing


def test_a_written_constraint_has_the_share_that_obeys_it_as_its_confidence(project, town):
    project.load([*town.shown, ("x1", "spouse", "y2")])
    for text in ("spouse(a, b) => at most 1 b", "spouse(a, b) & spouse(a, c) => not spouse(a, b)"):
        (row,) = project.rules(text=project.add_rule(text).id).iter_rows(named=True)
        assert (row["constraint"], row["confidence"]) == (True, pytest.approx(299 / 301))
        assert project.count(text) == (2, 2)
        assert {q.object for q in town.answer(project.review(text, persist=False), 5)} == {
            "y1",
            "y2",
        }
    apart = project.add_rule('livesIn(a, "city0") => not livesIn(a, "city1")')
    assert project.rules(text=apart.id)["confidence"].item() == 1
