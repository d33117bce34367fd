from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgvet import KgvetError, Rule
from kgvet.graph.terms import XSD
from kgvet.rules.atoms import Atom, Comparison, Constant, Variable, variables
from kgvet.rules.parser import parse_rule
from kgvet.rules.spelling import by_shape
from tests.oracles import rules

LIVES = "spouse(a, c) & livesIn(c, b) => livesIn(a, b)"
TERMS = st.text("a1 .,()<>\"'\\&=¬[]-@^\né:/", min_size=1, max_size=6) | st.sampled_from(
    ["not", "007", "-1.5", "http://e.org/a_(b),c", '"x"', '"x y"@en-GB', f'"1"^^<{XSD}int>', "⊥"]
)


@pytest.mark.parametrize(
    "text",
    [
        LIVES,
        f"{LIVES} [any]",
        'spouse(a, c) & livesIn(c, b) & not type(a, "researcher") => livesIn(a, b)',
        "birthDate(a, c) & birthDate(b, d) & c > d => not hasChild(a, b)",
        'p(a, c) & q(c, d) & p(b, d) => "lives in"(a, b)',
        "/film/film./genre(a, 42) => R&D(a, <http://example.org/x>)",
    ],
)
def test_a_rule_in_its_printed_form_stays_as_it_is(text):
    assert str(parse_rule(text)) == text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("livesIn(v0,y)∧spouse(x,v0)⇒livesIn(x,y)", LIVES),
        ("livesIn(z,y)&spouse(x,z)=>livesIn(x,y)", LIVES),
        ("livesIn(X, Y) :- spouse(X, Z), livesIn(Z, Y).", LIVES),
        ("<livesIn>(V0, V1) <- <spouse>(V0, V2), <livesIn>(V2, V1)", LIVES),
        ("livesIn(X,Y) <= spouse(X,A), livesIn(A,Y)", LIVES),
        ("p(X, Y) ← q(X, Y), not isA(X, poet)", 'q(a, b) & not isA(a, "poet") => p(a, b)'),
        ("child(x, y) ∧ married(x, y) ⇒ ⊥", "child(a, b) => not married(a, b)"),
        ("child(x, y) ⇒ ¬married(x, y)", "child(a, b) => not married(a, b)"),
        ("p(x, y) & 5 ≥ y => q(x, y)", "p(a, b) & b <= 5 => q(a, b)"),
        ("p(x, y) & p(x, y) => q(x, y)", "p(a, b) => q(a, b)"),
    ],
)
def test_other_notations_give_the_same_rule(text, printed):
    assert str(parse_rule(text)) == printed


def test_ids_do_not_change_between_releases():
    assert parse_rule("borders(y, x) => borders(x, y)").id == "a9e7a87cf334"


@given(rules(max_atoms=7), st.randoms(use_true_random=False))
@settings(max_examples=400)
def test_variable_names_and_order_do_not_matter(rule, random):
    names = variables(*rule.body)
    renamed = dict(zip(names, random.sample(names, len(names)), strict=True))

    def moved(condition):
        left, right = (renamed.get(argument, argument) for argument in condition.arguments)
        if isinstance(condition, Comparison):
            return Comparison(condition.operator, left, right).mirrored()
        return Atom(condition.relation, left, right)

    def shuffled(conditions):
        return tuple(random.sample([moved(condition) for condition in conditions], len(conditions)))

    conditions = {
        name: shuffled(getattr(rule, name)) for name in ("body", "exceptions", "comparisons")
    }
    assert replace(rule, head=moved(rule.head), **conditions) == rule
    assert parse_rule(str(rule)) == rule


@given(TERMS, TERMS, TERMS)
@settings(max_examples=400)
def test_any_term_survives_printing_and_parsing(relation, first, second):
    a = Variable("a")
    compared = (Comparison("<", a, Constant(second)),)
    rule = Rule(
        Atom(relation, a, Constant(first)), (Atom(relation, Constant(second), a),), (), compared
    )
    assert parse_rule(str(rule)) == rule
    ((shape, _, terms),) = by_shape([str(rule)])
    assert shape.rule(terms.row(0)[:2], [0, 0], terms.row(0)[2:]) == rule


@given(st.text('pq(),ab &=>not:-"<[]¬⊥.\\1', max_size=30))
@settings(max_examples=300)
def test_garbage_is_a_user_error(text):
    with pytest.raises(KgvetError):
        parse_rule(f"{text}(")


def test_a_syntax_error_points_at_its_place():
    with pytest.raises(KgvetError) as error:
        parse_rule("spouse(a c) => p(a, c)")
    assert str(error.value).splitlines() == [
        'the rule does not parse at character 10: expected ",".',
        "spouse(a c) => p(a, c)",
        "         ^",
    ]


@pytest.mark.parametrize(
    "text", ["p(x, y) => q(x, z)", "p(x, y) & not r(x, z) => q(x, y)", "p(x, y) & z > 1 => q(x, y)"]
)
def test_an_unsafe_rule_names_its_variable(text):
    with pytest.raises(KgvetError, match="unsafe: nothing binds the variable z"):
        parse_rule(text)


def test_a_rule_with_many_like_arms_is_quick():
    arms = " & ".join(f"p(a, v{i})" for i in range(40))
    assert len(parse_rule(f"{arms} => q(a, a)").body) == 40
