"""Cells that stay text in a spreadsheet, and read back exactly.

A cell that a spreadsheet would run as a formula is written with an apostrophe in front. One that
reading would tidy, say of the spaces around it, is written as an apostrophe and a JSON string.
"""

import json
from contextlib import suppress

import polars as pl

from kgvet.graph.spellings import BRACKETED

DOTTED = r'^(<[^<>]+>|".*"(?:@[A-Za-z-]+|\^\^\S+>)?)\s*\.$'
"""An RDF term with the dot that ends its statement."""

_FORMULA = r"'*[=+@\t\r-]"
_PLAIN_NUMBER = r"^[+-][0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?$"
_FRAGILE = "|".join(
    (
        r"^\s|\s$|\s\n|\n\s|[\r\x00]",  # Spaces and line ends are tidied.
        r"(?s:\t.*\n|\n.*\t)",  # This looks like rows that a stray quote has swallowed.
        r'^[\s,;|"]+$',  # This looks like part of an empty row.
        r"^subject$",  # This may start a row that looks like a repeated header.
        BRACKETED,
        DOTTED,
        "^'\"",
    )
)


def guarded(cells: pl.Series) -> pl.Series:
    if len(risky := cells.filter(cells.str.contains(f"^{_FORMULA}|{_FRAGILE}")).unique()):
        risky = risky.filter(~risky.str.contains(_PLAIN_NUMBER))
        texts = (
            json.dumps(text, ensure_ascii=False) if fragile else text
            for text, fragile in zip(risky, risky.str.contains(_FRAGILE), strict=True)
        )
        return cells.replace(risky, pl.Series([f"'{text}" for text in texts], dtype=pl.String))
    return cells


def unguarded(cells: pl.Series) -> pl.Series:
    if not (marked := cells.str.starts_with("'")).any():
        return cells
    marked_cells = cells.filter(marked).unique()
    texts = {c: c[1:] for c in marked_cells.filter(marked_cells.str.contains(f"^'{_FORMULA}"))}
    for cell in marked_cells.filter(marked_cells.str.starts_with("'\"")):
        with suppress(ValueError):
            texts[cell] = json.loads(cell[1:]).encode().decode()
    return cells.replace(texts) if texts else cells
