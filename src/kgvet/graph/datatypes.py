"""Whether terms are of some kind or datatype.

A plain id has no datatype, so it passes as any whose spelling it fits: `42` is an integer, and
also a text.
"""

from collections.abc import Sequence

import polars as pl

from kgvet.graph.spellings import PREFIXES, expanded
from kgvet.graph.terms import DATES, LITERAL, NUMBERS, XSD

STRING, TAGGED_STRING = f"{XSD}string", expanded("rdf:langString")

_BITS = {"byte": 8, "short": 16, "int": 32, "long": 64}
_UNBOUNDED = float("inf")
INTEGERS = {
    f"{XSD}{name}": (float(low), float(high))
    for name, (low, high) in (
        {"integer": (-_UNBOUNDED, _UNBOUNDED)}
        | {"nonNegativeInteger": (0, _UNBOUNDED), "positiveInteger": (1, _UNBOUNDED)}
        | {"nonPositiveInteger": (-_UNBOUNDED, 0), "negativeInteger": (-_UNBOUNDED, -1)}
        | {name: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for name, bits in _BITS.items()}
        | {f"unsigned{name.title()}": (0, 2**bits - 1) for name, bits in _BITS.items()}
    ).items()
}
"""Each integer datatype, with its least and its greatest value."""

_DECIMAL = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_FLOAT = rf"{_DECIMAL}(?:[eE][+-]?[0-9]+)?|[+-]?INF|NaN"
_YEAR, _MONTH, _ZONE = "-?[0-9]{4,}", "(?:0[1-9]|1[0-2])", "(?:Z|[+-][0-9]{2}:[0-9]{2})"
_LEAP_YEAR = "-?[0-9]*(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)"
_DAY = (
    f"(?:{_YEAR}-(?:{_MONTH}-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    f"|(?:0[13578]|1[02])-31)|{_LEAP_YEAR}-02-29)"
)
_TIME = r"(?:(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]|24:00:00)(?:\.[0-9]+)?"
_SPELLINGS = dict.fromkeys(INTEGERS, "[+-]?[0-9]+") | {
    f"{XSD}decimal": _DECIMAL,
    f"{XSD}float": _FLOAT,
    f"{XSD}double": _FLOAT,
    f"{XSD}boolean": "true|false|0|1",
    f"{XSD}date": f"{_DAY}{_ZONE}?",
    f"{XSD}dateTime": f"{_DAY}T{_TIME}{_ZONE}?",
    f"{XSD}dateTimeStamp": f"{_DAY}T{_TIME}{_ZONE}",
    f"{XSD}time": f"{_TIME}{_ZONE}?",
    f"{XSD}gYear": f"{_YEAR}{_ZONE}?",
    f"{XSD}gYearMonth": f"{_YEAR}-{_MONTH}{_ZONE}?",
}

_TERM, _IS_LITERAL = pl.col("term"), pl.col("kind") == "literal"
_IS_PLAIN = (pl.col("kind") == "id") & ~_TERM.str.contains(r"^[A-Za-z][\w+.-]*:\S+$")
_TEXT = pl.when(_IS_LITERAL).then(_TERM.str.extract(LITERAL)).otherwise(_TERM)
DATATYPE = (
    pl.when(~_IS_LITERAL)
    .then(None)
    .when(_TERM.str.ends_with('"'))
    .then(pl.lit(STRING))
    .otherwise(_TERM.str.extract(LITERAL, 2).fill_null(TAGGED_STRING))
    .str.replace("^xsd:", PREFIXES["xsd"])
    .alias("datatype")
)
"""Of a table as `typed` gives it: each literal's datatype, and null for any other term."""


def has_datatype(datatypes: Sequence[str]) -> pl.Expr:
    """Whether each term has one of the datatypes, and is spelt as that demands."""
    tests = []
    for datatype in datatypes:
        test = DATATYPE.eq_missing(datatype) | _IS_PLAIN
        if datatype in _SPELLINGS:
            test &= _TEXT.str.contains(f"^(?:{_SPELLINGS[datatype]})$")
        if datatype in INTEGERS:
            test &= _TEXT.cast(pl.Float64, strict=False).is_between(*INTEGERS[datatype])
        tests.append(test.fill_null(False))
    return pl.any_horizontal(pl.lit(False), *tests)


KINDS = {
    "iri": ~_IS_LITERAL & (pl.col("kind") != "blank"),
    "blank": pl.col("kind") == "blank",
    "literal": _IS_LITERAL | _IS_PLAIN,
    "text": has_datatype([STRING, TAGGED_STRING]),
    "number": pl.col("scale") == NUMBERS,
    "integer": has_datatype(list(INTEGERS)),
    "date": pl.col("scale") == DATES,
}
"""The test for each kind of term that a constraint can name."""
