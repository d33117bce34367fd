"""Rules from the files of AMIE, AnyBURL, RuLES and RuDiK, and from our own text and JSON."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kgvet.errors import KgvetError
from kgvet.formats.opening import read_lines
from kgvet.rules.atoms import MIRRORED, Argument, Atom, Comparison, Constant, Variable, variables
from kgvet.rules.parser import MAX_LENGTH, is_printed, parse_rule
from kgvet.rules.rule import MAX_CONDITIONS, Rule
from kgvet.settings import Bindings

_ARROW = r"=>|⇒|:-|←|\)\s*<[=-]"
_LIKE_A_RULE = r"\?[a-z]\b|\S\([^()]*,"
_AMIE_UNEQUAL = r"(?<!\S)(\?\w+)!=(\S+) "
_AMIE_TESTS = {"differentFrom": "!=", "equals": "="}


class Skipped(NamedTuple):
    """A rule that could not be read or written."""

    line: int
    """In the file, or 0 in RDF; or, on the way out, the rule's place."""
    text: str
    reason: str


class _Dialect(NamedTuple):
    variable: str
    between_atoms: str
    bindings: Bindings = "distinct"


_AMIE = _Dialect(r"\?\w+", r"(?<=\))\s+", "any")
_ANYBURL = _Dialect("[A-Z]|me_myself_i", r"(?<=\)),\s*(?=[^(),]+\()")
_RULES = _Dialect("V[0-9]+", r"(?<=\)), ")
_RUDIK = _Dialect("subject|object|v[0-9]+", " & ", "any")
_RUDIK_HEAD = {Variable("subject"), Variable("object")}


def read_rules(path: Path, type_relation: str | None) -> tuple[dict[Rule, int], list[Skipped]]:
    """The rules, each with its line. A line that looks like none is taken for a tool's log."""
    lines, skipped = read_lines(path).to_list(), []
    rules: dict[Rule, int] = {}
    is_json = (
        next((line for line in lines if line.strip()), "").lstrip().startswith(("[{", "{"))
        or path.suffix == ".json"
    )
    for number, text, cells in _json_entries(path, lines) if is_json else _entries(lines):
        try:
            own = is_json or is_printed(text)
            rules.setdefault(parse_rule(text) if own else _rule(text, cells, type_relation), number)
        except KgvetError as error:
            skipped.append(Skipped(number, text, str(error).split("\n")[0]))
    if not rules:
        first = f" Line {skipped[0].line}: {skipped[0].reason}" if skipped else ""
        raise KgvetError(f"found no rule in {path.name}.{first}")
    return rules, skipped


def _json_entries(path: Path, lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    try:
        texts = [entry["rule"] + "" for entry in json.loads("\n".join(lines))]
    except ValueError, TypeError, KeyError, RecursionError:
        raise KgvetError(f'{path.name} is not a JSON list of objects with a "rule".') from None
    return ((number, text, []) for number, text in enumerate(texts, start=1))


def _entries(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each rule's line number and text, and the other cells of its line."""
    heads: list[str] = []
    sign = ""
    for number, line in enumerate(lines, start=1):
        # AMIE's first rule can follow its "Starting the mining phase... " on one line.
        cells = [cell.strip() for cell in re.sub(r"^Starting[^?]*\.\.\. ", "", line).split("\t")]
        if is_printed(line):
            yield number, line, []
        elif found := re.match(r"relation:\s*\[(.*)\]", line):
            heads = found[1].split(", ")
        elif found := re.match(r"-+(Negative|Positive) output rules", line):
            sign = "not " * (found[1] == "Negative")
        elif line.lstrip().startswith(("#", "%")):
            continue
        elif text := next((cell for cell in cells if re.search(_ARROW, cell)), None):
            yield number, text, [cell for cell in cells if cell != text]
        elif re.search(_LIKE_A_RULE, line):
            # RuDiK's results give only bodies, under a heading that names the head.
            texts = [f"{cells[0]} => {sign}{head}(subject,object)" for head in heads]
            yield from ((number, text, []) for text in texts or [line])


def _rule(text: str, cells: list[str], type_relation: str | None) -> Rule:
    if len(text) > MAX_LENGTH:
        return parse_rule(text)
    body, _, head = (side.strip() for side in text.rpartition("=>"))
    if body and "?" in head and ", " not in head and ("(?" in head or ",?" in head or " " in head):
        dialect = _AMIE._replace(bindings="distinct" if "distinct" in cells else "any")
        if not re.search(r"\(\?|,\?", head):
            body = re.sub(_AMIE_UNEQUAL, r"\1  differentFrom  \2  ", body + " ").strip()
            return _assembled(_triples(head), _triples(body), dialect)
        body = re.sub(_AMIE_UNEQUAL, r"differentFrom(\1,\2) ", body + " ")
    elif body and re.search(r"\(subject,\S|\S,object\)", head):
        dialect = _RUDIK
    elif re.match(r"[^(]+\((?:X,\S|\S*,Y\)).*<=", text + " ") or re.match(r"\S+\) <=$", text):
        (head, _, body), dialect = text.partition("<="), _ANYBURL
    elif re.search(r"[( ]V0[,)].*:-", text):
        (head, _, body), dialect = text.partition(":-"), _RULES
    else:
        return parse_rule(text)
    pieces = (
        re.split(dialect.between_atoms, body.strip(), maxsplit=MAX_CONDITIONS)
        if body.strip()
        else []
    )
    raw_head, *rest = (
        _raw_atom(piece.strip(), dialect, type_relation) for piece in (head, *pieces)
    )
    return _assembled([raw_head], rest, dialect)


class _RawAtom(NamedTuple):
    negated: bool
    relation: str
    left: str
    right: str


def _triples(text: str) -> list[_RawAtom]:
    """AMIE puts two spaces between terms, so a term may hold one."""
    for terms in (re.split(r"\s{2,}", text), text.split()):
        if len(terms) % 3 == 0 and all(term.count("?") < 2 for term in terms):
            return [
                _RawAtom(False, terms[at + 1], terms[at], terms[at + 2])
                for at in range(0, len(terms), 3)
            ]
    raise KgvetError("its terms do not come in threes.")


def _raw_atom(text: str, dialect: _Dialect, type_relation: str | None) -> _RawAtom:
    """A constant may hold commas and brackets, so the arguments are split beside the variable."""
    if atom := re.fullmatch(r"(not )?(<[^<>(]+[^<>]*>|[^(]+)\((.*)\)", text):
        negated, relation, inside = bool(atom[1]), atom[2], atom[3]
        variable = dialect.variable
        if ends := re.fullmatch(f"({variable}), ?(.+)", inside) or re.fullmatch(
            f"(.+), ?({variable})", inside
        ):
            return _RawAtom(negated, relation, ends[1], ends[2])
        if re.fullmatch(variable, inside):
            if type_relation is None:
                raise KgvetError(f"{text} is a type, and the graph has no type relation.")
            return _RawAtom(negated, type_relation, inside, relation)
    raise KgvetError(f"{text[:200]} is not an atom with a variable.")


def _assembled(heads: list[_RawAtom], body: list[_RawAtom], dialect: _Dialect) -> Rule:
    def argument(text: str, other: str) -> Argument:
        text = other if text == "me_myself_i" else text  # AnyBURL's word for "the same again".
        if re.fullmatch(dialect.variable, text):
            return Variable(text)
        return Constant(_bare(text.strip("%") if dialect is _RULES else text))

    def built(each: _RawAtom) -> Atom | Comparison:
        ends = argument(each.left, each.right), argument(each.right, each.left)
        name = _bare(each.relation)
        sign = _AMIE_TESTS.get(name, name) if dialect.variable == _AMIE.variable else name
        return Comparison(sign, *ends) if sign in MIRRORED else Atom(name, *ends)

    if len(heads) != 1 or not isinstance(head := built(heads[0]), Atom):
        raise KgvetError("its head is not one atom.")
    if not body:
        raise KgvetError("it has no body: it only says how common its head is.")
    conditions = [(each.negated, built(each)) for each in body]
    atoms, exceptions = (
        [p for n, p in conditions if n == sign and isinstance(p, Atom)] for sign in (False, True)
    )
    comparisons = [each for _, each in conditions if isinstance(each, Comparison)]
    if dialect is _RUDIK:
        exceptions += [
            _rudik_unequal(c, atoms, comparisons) for c in comparisons if c.operator == "!="
        ]
        comparisons = [c for c in comparisons if c.operator != "!="]
    if heads[0].negated and not set(variables(head)) <= set(variables(*atoms)):
        atoms.append(head)  # It compares the head's own value, so it denies only facts that exist.
    return Rule(
        head,
        tuple(atoms),
        tuple(exceptions),
        tuple(comparisons),
        heads[0].negated,
        dialect.bindings,
    )


def _rudik_unequal(unequal: Comparison, atoms: list[Atom], comparisons: list[Comparison]) -> Atom:
    """The exception that says what RuDiK's != does: that no value of the variable is equal.

    That is the negation of the body with one side put for the other. It can be an exception only
    if the negated part is one atom on the head's variables.
    """
    loose, other = unequal.arguments[:: -1 if unequal.left in _RUDIK_HEAD else 1]
    conditions: list[Atom | Comparison] = [*atoms, *(c for c in comparisons if c is not unequal)]
    match [each for each in conditions if loose in each.arguments]:
        case [Atom(relation) as atom]:
            negated = Atom(relation, *(other if end == loose else end for end in atom.arguments))
            if set(variables(negated)) <= _RUDIK_HEAD:
                return negated
    raise KgvetError("its != says that no values are equal, which takes more than one exception.")


def _bare(term: str) -> str:
    return re.sub("^<(.+)>$", r"\1", term)
