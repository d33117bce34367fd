"""Rule text, body first as in COLT or head first as in Prolog. See docs/rules.md."""

import json
import re
from functools import cache, lru_cache
from typing import cast

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from kgvet.errors import KgvetError
from kgvet.graph.spellings import PREFIXED
from kgvet.graph.terms import DAY
from kgvet.rules.atoms import (
    BARE_RELATION,
    STRING,
    TAGGED,
    Argument,
    Atom,
    Comparison,
    Constant,
    Variable,
)
from kgvet.rules.rule import Rule

MAX_LENGTH = 100_000

_GRAMMAR = rf"""
start: (body_first | head_first) _DOT? [ANY]
body_first: body _IMPLIES (atom | FALSE)
head_first: atom _IF body
body: (atom | comparison) ((_AND | _COMMA) (atom | comparison))*
atom: [NOT] (RELATION | QUOTED | BRACKETED) _OPEN _argument _COMMA _argument _CLOSE
comparison: _argument OPERATOR _argument
_argument: WORD | QUOTED | BRACKETED | LITERAL

NOT.3: /not(?=\s+[^\s(])|¬/i
RELATION.2: /{BARE_RELATION}(?=\s*\()/
LITERAL.1: /{TAGGED}/
QUOTED: /{STRING}/
BRACKETED: /<[^<>]+>/
WORD: /[^\s()\[\]<>,"'=!&∧⇒≤≥≠]*[^\s()\[\]<>,"'=!&∧⇒≤≥≠.]/
OPERATOR: /<=|>=|!=|==|=(?!>)|[<>≤≥≠]/
FALSE.1: "⊥"
ANY: "[any]"
_IMPLIES: "=>" | "⇒"
_IF: ":-" | "<-" | "←" | "<="
_AND: "&" | "∧"
_COMMA: ","
_OPEN: "("
_CLOSE: ")"
_DOT: "."
%ignore /\s+/
"""
_EXPECTED = {
    "RELATION": "an atom such as spouse(a, b)",
    "WORD": "a variable or a constant",
    "_OPEN": '"("',
    "OPERATOR": "a comparison sign",
    "_AND": '"&"',
    "_COMMA": '","',
    "_CLOSE": '")"',
    "_IMPLIES": '"=>"',
    "ANY": "the end of the rule",
}
_OPERATORS = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "="}
NUMBER = r"[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?"

_Node = Tree[Token]


@lru_cache(1 << 13)
def parse_rule(text: str) -> Rule:
    if len(text) > MAX_LENGTH:
        raise KgvetError(f"a rule's text has at most {MAX_LENGTH:,} characters.")
    try:
        tree, any_bindings = cast(tuple[_Node, Token | None], _parser().parse(text).children)
    except UnexpectedInput as error:
        raise _syntax_error(text, error) from None

    prolog = tree.data == "head_first"
    body, head = cast(list[_Node], tree.children[::-1] if prolog else tree.children)
    parts = cast(list[_Node], body.children)
    atoms = [_atom(part, prolog) for part in parts if part.data == "atom"]
    if isinstance(head, Tree):
        negative, conclusion = _atom(head, prolog)
    elif atoms:
        negated, conclusion = atoms.pop()
        negative = not negated
    else:
        raise KgvetError('"=> ⊥" denies the last atom, and this rule has none.')
    return Rule(
        conclusion,
        body=tuple(atom for negated, atom in atoms if not negated),
        exceptions=tuple(atom for negated, atom in atoms if negated),
        comparisons=tuple(_comparison(part, prolog) for part in parts if part.data != "atom"),
        negative=negative,
        bindings="any" if any_bindings else "distinct",
    )


def parse_typed(text: str) -> tuple[Rule, bool]:
    """The rule that a person typed, and whether `[new]` says that it brings terms of its own."""
    rest, marks = re.subn(r"\[new\](?=\s*(?:\[any\]\s*)?$)", "", text, flags=re.IGNORECASE)
    return parse_rule(rest), bool(marks)


def parse_term(text: str) -> str:
    """The term that a relation or a constant spells."""
    if text.startswith("<"):
        return text[1:-1]
    if not re.fullmatch(STRING, text):
        return str(text)
    try:
        return str(json.loads(text, strict=False)).encode().decode()
    except ValueError:
        raise KgvetError(f"{text} has a bad escape. Write a backslash as \\\\.") from None


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def _atom(node: _Node, prolog: bool) -> tuple[bool, Atom]:
    negation, relation, *arguments = cast(list[Token], node.children)
    return negation is not None, Atom(
        parse_term(relation), *(_argument(a, prolog) for a in arguments)
    )


def _comparison(node: _Node, prolog: bool) -> Comparison:
    left, sign, right = cast(list[Token], node.children)
    operator = _OPERATORS.get(sign, str(sign))
    return Comparison(operator, _argument(left, prolog), _argument(right, prolog))


def _argument(token: Token, prolog: bool) -> Argument:
    if token.type != "WORD" or re.fullmatch(NUMBER, token) or re.match(DAY, token):
        return Constant(parse_term(token))
    if re.match(PREFIXED, token) or (prolog and not (token[0].isupper() or token[0] in "?_")):
        return Constant(str(token))
    return Variable(f"_{token.start_pos}" if token == "_" else str(token))


def _syntax_error(text: str, error: UnexpectedInput) -> KgvetError:
    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    at = len(text.rstrip()) if ended else error.pos_in_stream or 0
    allowed = error.interactive_parser.accepts() if isinstance(error, UnexpectedToken) else None
    allowed = allowed or getattr(error, "allowed", ())
    expected = " or ".join(words for name, words in _EXPECTED.items() if name in allowed)
    start = max(0, at - 60)
    excerpt = re.sub(r"\s", " ", text[start : start + 72])
    return KgvetError(
        f"the rule does not parse at character {at + 1}: expected {expected}.\n"
        f"{excerpt}\n{' ' * (at - start)}^"
    )
