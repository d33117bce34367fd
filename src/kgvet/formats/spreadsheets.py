"""Keeps a term from being run as a formula when its table is opened in a spreadsheet.

Such a cell is written with an apostrophe in front, which reading takes off again.
"""

import polars as pl

_FORMULA = r"'*[=+@\t\r-]"
_PLAIN_NUMBER = r"^[+-][0-9]+(?:\.[0-9]+)?$"


def guarded(text: pl.Expr) -> pl.Expr:
    risky = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(_PLAIN_NUMBER)
    return pl.when(risky).then(text.str.replace("^", "'")).otherwise(text)


def unguarded(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(f"^'{_FORMULA}")).then(text.str.slice(1)).otherwise(text)
