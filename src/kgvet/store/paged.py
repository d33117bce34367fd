"""A large table of terms, of which only the pages that are asked for are read."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from kgvet.compute import IntArray
from kgvet.graph.vocabulary import TermTable

PAGE = 1 << 14
"""The rows of one row group of the Parquet file."""

_PAGES_KEPT, _TERMS_KEPT = 64, 1 << 16
_SEARCHES_A_PAGE = 4
"""So many searches have cost several times as much as reading all pages would."""


class PagedTable(TermTable):
    """A call that would touch much of the table reads all of it, for itself and the later ones."""

    def __init__(self, scan: pl.LazyFrame, run: Callable[[pl.LazyFrame], pl.DataFrame]) -> None:
        self._scan, self._run = scan, run
        self._length: int = run(scan.select(pl.len())).item()
        self._page = lru_cache(_PAGES_KEPT)(lambda page: run(scan.slice(page * PAGE, PAGE)))
        self._row = lru_cache(_TERMS_KEPT)(self._find)

    def __len__(self) -> int:
        return self._length

    @cached_property
    def whole(self) -> pl.DataFrame:
        return self._run(self._scan).rechunk()

    def cell(self, row: int, column: str) -> str | None:
        if not self._by_pages(1):
            return super().cell(row, column)
        text: str | None = self._page(row // PAGE)[row % PAGE, column]
        return text

    def terms(self, rows: IntArray) -> pl.Series:
        if not self._by_pages(len(rows)):
            return super().terms(rows)
        return pl.Series("term", [self.cell(row, "term") for row in rows.tolist()], pl.String)

    def rows(self, terms: Iterable[str]) -> IntArray:
        terms = terms if isinstance(terms, pl.Series) else list(terms)
        if not self._by_pages(len(terms)):
            return super().rows(terms)
        return np.array([self._row(term) for term in terms], np.int32)

    def _by_pages(self, count: int) -> bool:
        """Small tables are read whole at once, which takes a few milliseconds."""
        pages = self._length // PAGE
        if "whole" in self.__dict__ or self._row.cache_info().misses > _SEARCHES_A_PAGE * pages:
            return False
        return pages >= 16 and count <= max(pages // 2, 32)

    def _find(self, term: str) -> int:
        """The file's statistics rule out all other pages, since it is sorted."""
        found = self._run(self._scan.with_row_index().filter(term=term).select("index"))
        return int(found.item()) if len(found) else -1
