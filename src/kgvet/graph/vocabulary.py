"""From terms to their numbers, and back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from kgvet.compute import FloatArray, IntArray
from kgvet.graph.terms import typed

_FEW, _A_HANDFUL = 1 << 14, 256


class TermTable:
    """A table that is sorted by its column `term`. This one is in memory; the store pages one."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._table = table

    def __len__(self) -> int:
        return len(self._table)

    @property
    def whole(self) -> pl.DataFrame:
        return self._table

    def cell(self, row: int, column: str) -> str | None:
        text: str | None = self.whole[row, column]
        return text

    def terms(self, rows: IntArray) -> pl.Series:
        return self.whole["term"].gather(rows)

    def rows(self, terms: Iterable[str]) -> IntArray:
        """The row of each term, or -1."""
        if isinstance(terms, pl.Series) and len(terms) <= _A_HANDFUL:
            terms = terms.to_list()
        if isinstance(terms, list | tuple) and (not terms or len(self) <= _FEW):
            return np.array([self._rows.get(term, -1) for term in terms], np.int32)
        wanted, column = pl.Series(values=terms, dtype=pl.String), self.whole["term"]
        if len(wanted) >= len(column) // 16:
            return _places(wanted, column)
        at = column.search_sorted(wanted).clip(upper_bound=len(column) - 1)
        return np.where(column.gather(at) == wanted, at.cast(pl.Int32), -1).astype(np.int32)

    @cached_property
    def _rows(self) -> dict[str, int]:
        """For a few terms of a small table, this is far quicker than a call of Polars."""
        return {term: row for row, term in enumerate(self.whole["term"])}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Numbers terms by their row in `table`.

    The graph's `own` terms come first, sorted, so that the numbers do not depend on the order of a
    file. The `further` ones are those that only a rule or a list of facts mentions.
    """

    own: TermTable
    further: pl.Series = field(default_factory=lambda: pl.Series("term", [], pl.String))

    def __len__(self) -> int:
        return len(self.own) + len(self.further)

    def __getitem__(self, number: int) -> str:
        beyond = int(number) - len(self.own)
        return str(self.own.cell(int(number), "term") if beyond < 0 else self.further[beyond])

    def terms(self, numbers: IntArray) -> pl.Series:
        beyond = np.flatnonzero(numbers >= len(self.own))
        if not len(beyond):
            return self.own.terms(numbers)
        terms = self.own.terms(np.minimum(numbers, len(self.own) - 1))
        return terms.scatter(beyond, self.further.gather(numbers[beyond] - len(self.own)))

    def numbers(self, terms: Sequence[str] | pl.Series) -> IntArray:
        """The number of each term, or -1."""
        numbers = self.own.rows(terms)
        if len(self.further) and (numbers < 0).any():
            places = _places(pl.Series(values=terms, dtype=pl.String), self.further)
            numbers[places >= 0] = len(self.own) + places[places >= 0]
        return numbers

    def including(self, terms: Sequence[str] | pl.Series) -> Vocabulary:
        if not (lacking := self.numbers(terms) < 0).any():
            return self
        missing = pl.Series(values=terms, dtype=pl.String).filter(lacking).unique().sort()
        return Vocabulary(self.own, pl.concat([self.further, missing]))

    @cached_property
    def table(self) -> pl.DataFrame:
        """Every term, as `typed` describes it. On a large graph, this reads them all."""
        own = self.own.whole
        return pl.concat([own, typed(self.further)]) if len(self.further) else own

    @cached_property
    def values(self) -> tuple[IntArray, FloatArray]:
        """Each term's scale and value."""
        scale, value = (self.table[c].to_numpy(writable=True) for c in ("scale", "value"))
        return scale, value


def _places(wanted: pl.Series, terms: pl.Series) -> IntArray:
    places = pl.int_range(len(terms), dtype=pl.Int32, eager=True)
    if 16 * len(wanted) < len(terms):  # A table of only the wanted terms is far quicker to build.
        terms, places = terms.filter(hit := terms.is_in(wanted.implode())), places.filter(hit)
    found = wanted.replace_strict(terms, places, default=-1, return_dtype=pl.Int32)
    return found.to_numpy(writable=True)
