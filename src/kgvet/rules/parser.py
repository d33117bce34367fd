"""Rule text, body first as in COLT or head first as in Prolog. See docs/reference/rules.md.

No other module takes that text apart. Millions of stored rules are too many to parse one by one, so
the functions from `is_printed` to `blank_nodes` read rules as `Rule` prints them, by patterns made
of the grammar's terminals.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import polars as pl
from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from kgvet.errors import KgvetError
from kgvet.graph.spellings import PREFIXED, expanded
from kgvet.graph.terms import DAY
from kgvet.rules.atoms import (
    AND,
    ANY,
    BARE_RELATION,
    BRACKETED_IRI,
    DATATYPE,
    IMPLIES,
    NOT,
    STRING,
    TAGGED,
    Argument,
    Atom,
    Comparison,
    Constant,
    Variable,
    variables,
)
from kgvet.rules.constraint import Constraint, Scope
from kgvet.rules.demands import Among, AtLeast, AtMost, Demand, Matches, OfKind, Within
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

constraint: body _IMPLIES (of_kind | among | within | matches | at_most | at_least) _DOT?
of_kind: WORD _IS [NO] _option (_OR _option)*
_option: _argument | DATATYPE
among: WORD _IN _OPEN _argument (_COMMA _argument)* _CLOSE
within: comparison (_AND comparison)*
matches: WORD _MATCHES QUOTED
at_most: _AT_MOST COUNT WORD
at_least: _AT_LEAST COUNT atom

_IS.3: /is\b/i
_IN.3: /in\b/i
_MATCHES.3: /matches\b/i
_OR.3: /or\b/i
NO.3: /not\s/i
_AT_MOST.3: /at\s+most\b/i
_AT_LEAST.3: /at\s+least\b/i
COUNT: /[0-9]{{1,9}}/
DATATYPE.3: /{DATATYPE}/
NOT.3: /{NOT}(?=\s+[^\s(])|¬/i
RELATION.2: /{BARE_RELATION}(?=\s*\()/
LITERAL.1: /{TAGGED}/
QUOTED: /{STRING}/
BRACKETED: /<[^<>]+>/
WORD: /[^\s()\[\]<>,"'=!&∧⇒≤≥≠]*[^\s()\[\]<>,"'=!&∧⇒≤≥≠.]/
OPERATOR: /<=|>=|!=|==|=(?!>)|[<>≤≥≠]/
FALSE.1: "⊥"
ANY: "{ANY}"
_IMPLIES: "{IMPLIES}" | "⇒"
_IF: ":-" | "<-" | "←" | "<="
_AND: "{AND}" | "∧"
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
    "_AND": '"&"',
    "_COMMA": '","',
    "_CLOSE": '")"',
    "_IMPLIES": '"=>"',
    "ANY": "the end of the rule",
    "COUNT": "a count",
    "_IS": '"is"',
    "_IN": '"in"',
    "_OR": '"or"',
}
_OPERATORS = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "="}
NUMBER = r"[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?"
_DEMAND = r"(?i:(?:=>|⇒)\s*(?:at\s+(?:most|least)\s|\S+\s+(?:is|in|matches)\b|[^\s(]+\s*[<>≤≥]))"
_PRINTED_END = (
    rf" {IMPLIES} (?:.*\(.+, .+\)(?: {re.escape(ANY)})?$|at most |[ab] (?:is|in|matches|[<>]=?) )"
)
_PRINTED_TERM = re.compile(
    rf"({TAGGED}|{STRING}|(?<![^ ]){BARE_RELATION}(?=\()"
    rf"|{BRACKETED_IRI}|(?<![^( ])[+-]?[0-9][^\s,)]*)"
)
_PRINTED_TOKEN = rf'{TAGGED}|{STRING}|{BRACKETED_IRI}|[^\s(),"<>]+'

_Node = Tree[Token]


@lru_cache(1 << 13)
def parse_rule(text: str) -> Rule:
    if len(text) > MAX_LENGTH:
        raise KgvetError(f"a rule's text has at most {MAX_LENGTH:,} characters.")
    try:
        parsed = _parser().parse(text, "start")
    except UnexpectedInput as error:
        if re.search(_DEMAND, text):
            return _constraint(text)
        raise _syntax_error(text, error) from None

    tree, any_bindings = cast(tuple[_Node, Token | None], parsed.children)
    prolog = tree.data == "head_first"
    body, head = cast(list[_Node], tree.children[::-1] if prolog else tree.children)
    nodes = cast(list[_Node], body.children)
    atoms = [_atom(each, prolog) for each in nodes if each.data == "atom"]
    if isinstance(head, Tree):
        negative, conclusion = _atom(head, prolog)
        if "_" in head.children[2:] and not negative:
            return _required(conclusion, 1, _conditions(body, prolog))
    elif atoms:
        negated, conclusion = atoms.pop()
        negative = not negated
    else:
        raise KgvetError('"=> ⊥" denies the last atom, and this rule has none.')
    return Rule(
        conclusion,
        body=tuple(atom for negated, atom in atoms if not negated),
        exceptions=tuple(atom for negated, atom in atoms if negated),
        comparisons=tuple(_comparison(each, prolog) for each in nodes if each.data != "atom"),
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


def is_rule_text(text: str) -> bool:
    """Whether what a person typed is meant as a rule's text, and not as its id or its number."""
    return "(" in text


def is_printed(text: str) -> bool:
    """Whether the text is a rule exactly as kgvet prints it, whatever its terms look like."""
    with suppress(KgvetError):
        return bool(re.search(_PRINTED_END, text)) and str(parse_rule(text)) == text
    return False


def split_printed(text: str) -> list[str]:
    """Splits a printed rule so that its relations and constants are at the odd positions."""
    return _PRINTED_TERM.split(text)


def without_any(text: str) -> str:
    """The text of the same rule with distinct variables."""
    return text.removesuffix(f" {ANY}")


def are_constraints(texts: pl.Series) -> pl.Series:
    """Which printed rules are constraints. Only those that look like one are parsed."""
    doubtful = texts.filter(texts.str.contains(rf" {IMPLIES} {NOT} |\(_, |, _\)|{_DEMAND}"))
    return texts.is_in([text for text in doubtful if parse_rule(text).is_constraint])


def printed_tokens(texts: pl.Expr) -> pl.Expr:
    """Lists each printed rule's terms, variables and signs, without their quotes or brackets."""
    token = pl.element()
    quoted = pl.when(token.str.contains(f"^{STRING}$")).then(token).str.json_decode(pl.String)
    plain = pl.coalesce(quoted, token.str.strip_chars("<>"))
    return texts.str.extract_all(_PRINTED_TOKEN).list.eval(plain)


def body_length(texts: pl.Expr) -> pl.Expr:
    """Counts the conditions of each printed rule. An " & " inside a quoted term counts too."""
    return texts.str.count_matches(f" {AND} ", literal=True) + 1


def atoms_without_constants(texts: pl.Expr) -> pl.Expr:
    """Counts the atoms of each printed rule, the head included, that join two variables."""
    return texts.str.count_matches(r"\([a-z]\w*, [a-z]\w*\)")


def has_exception(texts: pl.Expr) -> pl.Expr:
    return texts.str.contains(f" {AND} {NOT} ", literal=True)


def has_head_among(texts: pl.Expr, heads: Iterable[Atom]) -> pl.Expr:
    """Whether each printed rule ends in one of the `heads`, negated or not."""
    ends = texts.str.strip_suffix(f" {ANY}").str.ends_with
    return pl.any_horizontal(ends(f" {head}") for head in heads)


def blank_nodes(texts: pl.Expr) -> pl.Expr:
    """Lists the blank nodes that each printed rule has as constants."""
    return texts.str.extract_all(r'"_:[^"\s]+"').list.eval(pl.element().str.strip_chars('"'))


@cache
def _parser() -> Lark:
    """Lark keeps its tables beside this module's bytecode, if it may write there."""
    tables = Path(__file__).with_name("__pycache__") / "grammar.lark"
    return Lark(_GRAMMAR, parser="lalr", start=["start", "constraint"], cache=str(tables))


def _constraint(text: str) -> Constraint:
    try:
        body, demand = cast(list[_Node], _parser().parse(text, "constraint").children)
    except UnexpectedInput as error:
        raise _syntax_error(text, error) from None
    conditions, (first, *rest) = _conditions(body, False), cast(list[Any], demand.children)
    if demand.data == "at_least":
        return _required(_atom(rest[0], False)[1], int(first), conditions)
    *scope, head = conditions
    if len(scope) > 1 or not isinstance(head, Atom):
        raise KgvetError("a constraint is about its last atom, and takes one condition before it.")
    return Constraint.on(head, *_demand(demand), *scope)


def _demand(node: _Node) -> tuple[Argument, Demand]:
    """The end that it is on, and the demand."""
    first, *rest = cast(list[Any], node.children)
    if node.data == "at_most":
        return _argument(rest[0], False), AtMost(int(first))
    if node.data == "within":
        tests = [_comparison(each, False) for each in (first, *rest)]
        tests = [each.mirrored() if isinstance(each.left, Constant) else each for each in tests]
        if len(variables(*tests)) > 1 or any(isinstance(each.right, Variable) for each in tests):
            raise KgvetError("bounds compare one variable with numbers or dates.")
        bounds = ((each.operator, cast(Constant, each.right).term) for each in tests)
        return tests[0].left, Within(tuple(bounds))
    if node.data == "matches":
        return _argument(first, False), Matches(parse_term(rest[0]))
    if node.data == "among":
        return _argument(first, False), Among(tuple(map(parse_term, rest)))
    negation, *options = rest
    terms = [_argument(each, False) for each in options if each.type != "DATATYPE"]
    return _argument(first, False), OfKind(
        classes=tuple(each.term for each in terms if isinstance(each, Constant)),
        datatypes=tuple(expanded(parse_term(o[2:])) for o in options if o.type == "DATATYPE"),
        kinds=tuple(each.name.lower() for each in terms if isinstance(each, Variable)),
        negated=negation is not None,
    )


def _required(head: Atom, count: int, conditions: list[Scope]) -> Constraint:
    free = [each for each in variables(head) if each not in variables(*conditions)]
    if len(free) != 1 or len(conditions) != 1:
        raise KgvetError('a required fact reads like: type(a, "person") => birthDate(a, _)')
    return Constraint.on(head, free[0], AtLeast(count), conditions[0])


def _conditions(body: _Node, prolog: bool) -> list[Scope]:
    nodes = cast(list[_Node], body.children)
    if any(each.data == "atom" and each.children[0] for each in nodes):
        raise KgvetError("a constraint of this kind takes no exception.")
    return [_atom(p, prolog)[1] if p.data == "atom" else _comparison(p, prolog) for p in nodes]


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
    advice = ""
    if "OPERATOR" in allowed:  # So far the part is one word, most often that of a relation.
        expected, advice = '"("', ' Put a name of several words in quotes: "born in"(a, b).'
    start = max(0, at - 60)
    excerpt = re.sub(r"\s", " ", text[start : start + 72])
    return KgvetError(
        f"the rule does not parse at character {at + 1}: expected {expected}.{advice}\n"
        f"{excerpt}\n{' ' * (at - start)}^"
    )
