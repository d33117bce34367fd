"""A CONSTRUCT query as a selection and a template.

The triples of an answer cannot be counted beforehand, but the solutions can. So the endpoint gives
the solutions, and the template is filled in here.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from pyoxigraph import QueryTriples, Store

from kgvet.errors import KgvetError
from kgvet.formats.opening import read_lines
from kgvet.formats.stores.solutions import Selection

_OPAQUE = (
    r"(?s)'''(?:\\.|.)*?'''" r'|"""(?:\\.|.)*?"""' r'|"(?:\\.|[^"\\\n])*"' r"|'(?:\\.|[^'\\\n])*'"
    r'|<[^<>"{}|^`\\\x00-\x20]*>|\\.|#[^\n]*'
)  # fmt: skip
_VARIABLE = "urn:kgvet:variable:"


@dataclass(frozen=True)
class Construct:
    selection: Selection
    template: list[tuple[str, ...]]
    """Triples of N-Triples terms, with an IRI in the place of each variable."""

    @classmethod
    def parsed(cls, query: str, dataset: str) -> Construct:
        """From its text, or from the name of its file. A `dataset` takes the place of its own."""
        if "{" not in query:
            query = "\n".join(read_lines(Path(query)))
        # Texts, IRIs and comments are blanked out, so that no brace or keyword is found in them.
        bare = re.sub(_OPAQUE, lambda found: "-" * len(found[0]), query)
        keyword = re.search(r"(?i)(?<![\w:?$])(construct|select|ask|describe)(?![\w:])", bare)
        if not keyword or keyword[1].lower() != "construct" or "{" not in bare:
            raise KgvetError("--query takes a CONSTRUCT query, or the name of a file with one.")
        prologue, (start, end) = query[: keyword.start()] + "\n", _braces(bare, keyword.end())
        is_short = bool(re.search("(?i)where", bare[keyword.end() : start]))
        before, where = (keyword.end(), start) if is_short else (end, _braces(bare, end)[0])
        own = re.search(r"(?i)\bwhere\b", bare[before:where])
        dataset = dataset or query[before : before + own.start() if own else where] + "\n"

        variables = tuple(dict.fromkeys(re.findall(r"[?$](\w+)", bare[start:end])))
        if not variables:
            raise KgvetError("the query's template has no variable.")
        names = " ".join(f"?{name}" for name in variables)
        inner = query[where:] + "\n"
        if re.search(r"(?i)\b(?:limit|offset)\b", bare[_braces(bare, where)[1] :]):
            pattern = f"{{ SELECT DISTINCT {names} WHERE {{ SELECT {names} WHERE {inner} }} }}"
        else:
            pattern = f"{{ SELECT DISTINCT {names} WHERE {inner} }}"
        selection = Selection(variables, pattern, prologue, dataset, variables)
        return cls(selection, _template(prologue, query[start:end], variables))

    def statements(self, solutions: pl.DataFrame) -> pl.Series:
        """As N-Triples. A triple with an unbound or ill-placed term is left out, as SPARQL says."""

        def term(spelt: str) -> pl.Expr:
            if spelt.startswith(f"<{_VARIABLE}"):
                return pl.col(spelt[len(_VARIABLE) + 1 : -1])
            if spelt.startswith("_:"):
                return spelt + "-" + pl.lit(solutions.hash_rows()).cast(pl.String)
            return pl.lit(spelt)

        lines = []
        for triple in self.template:
            subject, relation, object_ = map(term, triple)
            is_sound = ~subject.str.starts_with('"') & relation.str.starts_with("<")
            line = pl.concat_str(subject, relation, object_, pl.lit("."), separator=" ")
            lines.append(solutions.select(pl.when(is_sound).then(line).alias("text")).to_series())
        return pl.concat(lines).drop_nulls()


def _braces(bare: str, position: int) -> tuple[int, int]:
    """The span of the first pair of braces from there on."""
    start, depth = bare.find("{", position), 0
    for brace in re.finditer("[{}]", bare[start:]) if start >= 0 else ():
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return start, start + brace.end()
    raise KgvetError("the query lacks a brace.")


def _template(prologue: str, text: str, variables: tuple[str, ...]) -> list[tuple[str, ...]]:
    bound = " ".join(f"BIND(<{_VARIABLE}{name}> AS ?{name})" for name in variables)
    try:
        triples = Store().query(f"{prologue}CONSTRUCT {text} WHERE {{ {bound} }}")
    except SyntaxError as error:
        cause = " ".join(str(error).split())[:200]
        raise KgvetError(
            f"the query's template is not valid. Is each prefix declared? {cause}"
        ) from None
    assert isinstance(triples, QueryTriples)
    labels: dict[str, str] = {}
    terms = [tuple(map(str, triple)) for triple in triples]
    return [
        tuple(labels.setdefault(t, f"_:made{len(labels)}") if t[0] == "_" else t for t in triple)
        for triple in terms
    ]
