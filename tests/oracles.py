"""Slow and obvious versions of grounding and counting, and random inputs for them."""

import operator
from itertools import product

from hypothesis import strategies as st

from kgvet.graph.building import build_graph
from kgvet.graph.graph import fact_table
from kgvet.rules.atoms import Atom, Comparison, Constant, Variable, variables
from kgvet.rules.rule import Rule

ENTITIES = ["1", "2", "10", "x", "y"]
RELATIONS = ["p", "q", "r"]
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def graph_of(facts):
    return build_graph([fact_table(facts)])


def graphs(entities=ENTITIES, relations=RELATIONS):
    fact = st.tuples(*map(st.sampled_from, (entities, relations, entities)))
    return st.sets(fact, min_size=6, max_size=45)


@st.composite
def rules(draw, max_atoms=5):
    constant = st.sampled_from([*ENTITIES, "absent"]).map(Constant)

    def atoms(names):
        variable = st.sampled_from(names)
        argument = st.one_of(*[variable] * 5, constant) if names else constant
        return argument, st.builds(Atom, st.sampled_from(RELATIONS), argument, argument)

    body = draw(st.lists(atoms([Variable(n) for n in "vwxyz"])[1], min_size=1, max_size=max_atoms))
    argument, atom = atoms(variables(*body) or [Constant("x")])
    comparison = st.builds(Comparison, st.sampled_from([*_ORDER, "=", "!="]), argument, argument)
    seldom = st.sampled_from([0, 0, 0, 1, 2])
    return Rule(
        draw(atom),
        tuple(body),
        tuple(draw(atom) for _ in range(draw(seldom))),
        tuple(draw(comparison) for _ in range(draw(seldom))),
        negative=draw(st.booleans()),
        bindings=draw(st.sampled_from(["distinct", "any"])),
    )


def must_differ(rule):
    free = [set(c.arguments) for c in rule.comparisons if c.operator in ("<=", ">=", "=")]
    names = variables(*rule.body) if rule.bindings == "distinct" else []
    return [(x, y) for x in names for y in names if x.name < y.name and {x, y} not in free]


def _compare(sign, left, right):
    if sign in _ORDER:
        return left.isdigit() and right.isdigit() and _ORDER[sign](int(left), int(right))
    return (left == right) == (sign == "=")


def groundings(rule, facts):
    """Each instance, and all the tuples of body facts that yield it, by trying every binding."""
    names, found = variables(*rule.body), {}
    entities, apart = sorted({term for fact in facts for term in fact[::2]}), must_differ(rule)
    for values in product(entities, repeat=len(names)):
        binding = dict(zip(names, values, strict=True))

        def term(argument, binding=binding):
            return argument.term if isinstance(argument, Constant) else binding[argument]

        def fact(atom):
            return term(atom.subject), atom.relation, term(atom.object)

        if (
            all(fact(atom) in facts for atom in rule.body)
            and not any(fact(atom) in facts for atom in rule.exceptions)
            and all(_compare(c.operator, term(c.left), term(c.right)) for c in rule.comparisons)
            and all(binding[x] != binding[y] for x, y in apart)
        ):
            found.setdefault(fact(rule.head), set()).add(tuple(map(fact, rule.body)))
    return found


def counts(rule, facts):
    """A positive rule's support, body size and PCA body size."""
    instances = groundings(rule, facts)
    ends = [{f[side] for f in facts if f[1] == rule.head.relation} for side in (0, 2)]
    by_object = len(ends[1]) > len(ends[0])
    if isinstance(rule.head.subject, Constant) or isinstance(rule.head.object, Constant):
        by_object = isinstance(rule.head.subject, Constant)
    pca = sum(fact[2 * by_object] in ends[by_object] for fact in instances)
    return sum(fact in facts for fact in instances), len(instances), pca
