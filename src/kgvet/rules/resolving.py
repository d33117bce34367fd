"""Rules as they were typed or imported, put in the graph's own terms."""

import re
from collections.abc import Sequence

from kgvet.errors import KgvetError
from kgvet.graph.lexicon import Kind, Lexicon
from kgvet.graph.terms import DAY, LITERAL
from kgvet.rules.atoms import Constant
from kgvet.rules.constraint import Constraint
from kgvet.rules.demands import Among, OfKind
from kgvet.rules.parser import NUMBER
from kgvet.rules.rule import Rule

_VALUE = f"(?:{NUMBER})$|{DAY}|{LITERAL}"


class Resolver:
    """Looks up the terms of many rules at once."""

    def __init__(self, rules: Sequence[Rule], lexicon: Lexicon) -> None:
        typed = {term for rule in rules for term in _terms(rule)}
        kinds: tuple[Kind, ...] = ("relation", "entity")
        self._lexicon = lexicon
        self._fitting = {
            kind: lexicon.fitting(kind, (text for own, text in typed if own == kind))
            for kind in kinds
        }

    def resolved(self, rule: Rule) -> Rule:
        """With each term that fits one of the graph's replaced by that. Others are new terms."""
        meant: dict[tuple[str, str], str] = {}
        for kind, text in _terms(rule):
            if len(fitting := self._fitting[kind][text]) > 1:
                raise self._lexicon.refusal(kind, text, fitting)
            if (term := fitting[0] if fitting else self._lexicon.new_term(text)) != text:
                meant[kind, text] = term
        return rule.with_terms(lambda *term: meant.get(term, term[1])) if meant else rule

    def unknown(self, rule: Rule) -> list[tuple[Kind, str]]:
        """The terms that fit none of the graph's, the head's first."""
        return [(kind, text) for kind, text in _terms(rule) if not self._fitting[kind][text]]

    def can_fire(self, rule: Rule) -> bool:
        """Whether the graph has every term that the body needs."""
        needed = {("relation", atom.relation) for atom in rule.body}
        needed |= {("entity", term) for atom in rule.body for term in atom.constants}
        return not needed & set(self.unknown(rule))


def resolve(rule: Rule, lexicon: Lexicon, *, new: bool) -> Rule:
    """With `new`, the head's relation and the constants may be terms that the graph lacks."""
    resolver = Resolver([rule], lexicon)
    in_body = {atom.relation for atom in rule.body + rule.exceptions}
    for kind, text in resolver.unknown(rule):
        if kind == "relation" and text in in_body:
            raise lexicon.refusal(kind, text, [])
    for kind, text in () if new else resolver.unknown(rule):
        raise KgvetError(
            f"{lexicon.refusal(kind, text, [])}\nIf it is meant to be new, end the rule with [new]."
        )
    return resolver.resolved(rule)


def _terms(rule: Rule) -> list[tuple[Kind, str]]:
    """A value that is only compared with need not be in the graph, so it is not among them."""
    atoms = (rule.head, *rule.body, *rule.exceptions)
    ends = (end for comparison in rule.comparisons for end in comparison.arguments)
    compared = (e.term for e in ends if isinstance(e, Constant) and not re.match(_VALUE, e.term))
    terms: list[tuple[Kind, str]] = [("relation", atom.relation) for atom in atoms]
    terms += [("entity", term) for atom in atoms for term in atom.constants]
    if isinstance(rule, Constraint) and isinstance(rule.demand, OfKind | Among):
        named = rule.demand.classes if isinstance(rule.demand, OfKind) else rule.demand.terms
        terms += [("entity", term) for term in named]
    return list(dict.fromkeys([*terms, *(("entity", term) for term in compared)]))
