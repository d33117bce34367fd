"""All solutions of a query, from a server that may page, cap and time out without saying so."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

import httpx2
import numpy as np
import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.stores import answers
from kgvet.formats.stores.sparql import CSV, JSON, TSV, BusyError, Endpoint

_SMALLEST_PAGE, _MOST_EMPTY_PAGES = 1000, 3


@dataclass(frozen=True)
class Selection:
    """A query whose solutions are distinct."""

    variables: tuple[str, ...]
    pattern: str
    prologue: str = ""
    dataset: str = ""
    values: tuple[str, ...] = ()
    """The variables that may be literals."""

    @property
    def _names(self) -> str:
        return " ".join(f"?{name}" for name in self.variables)

    def counting(self, what: str = "*", condition: str = "") -> str:
        where = f"WHERE {{ {self.pattern} {condition} }}"
        return f"{self.prologue}SELECT (COUNT({what}) AS ?n) {self.dataset} {where}"

    def page(self, offset: int, limit: int | None, ordered: bool, columns: str | None) -> str:
        """Beside an OFFSET, Virtuoso sorts only 10,000 rows. In a subquery it sorts all."""
        pattern = self.pattern
        if ordered:
            pattern = f"{{ SELECT {self._names} WHERE {{ {pattern} }} ORDER BY {self._names} }}"
        window = f" LIMIT {limit}" * bool(limit) + f" OFFSET {offset}" * bool(offset)
        where = f"{self.dataset} WHERE {{ {pattern} }}"
        return f"{self.prologue}SELECT {columns or self._names} {where}{window}"


def solutions(endpoint: Endpoint, selection: Selection) -> Iterator[pl.DataFrame]:
    """Blocks with a column of N-Triples terms for each variable. It ends only if they are all.

    Pages in no order nearly always fit together. If they do not, they are asked for in order.
    """
    with ThreadPoolExecutor(1) as counter:
        counted = counter.submit(endpoint.count, selection.counting())
        seen, blanks = np.zeros(0, np.uint64), {name: set[str]() for name in selection.variables}
        for ordered in (False, True):
            hashes, offset, limit, pages, empty = [seen], 0, None, 0, 0
            while empty < _MOST_EMPTY_PAGES and (not pages or offset < counted.result()):
                start = offset
                try:
                    for block in _page(endpoint, selection, offset, limit, ordered):
                        offset += len(block)
                        hashes.append(block.hash_rows().to_numpy())
                        for terms in block:
                            blanks[terms.name].update(terms.filter(terms.str.starts_with("_:")))
                        yield block.filter(~np.isin(hashes[-1], seen)) if ordered else block
                except BusyError:
                    if limit == _SMALLEST_PAGE:
                        raise
                    limit = max((limit or counted.result()) // 10, _SMALLEST_PAGE)
                else:
                    empty = 0 if offset > start else empty + 1
                    limit = offset - start or limit
                pages += 1
            seen, count = pl.Series(np.concatenate(hashes)).unique().to_numpy(), counted.result()
            if pages > 1 and endpoint.count(selection.counting()) != count:
                raise KgvetError(f"{endpoint.name} changed while it was read. Try again.")
            if pages > 1:
                _require_steady_blanks(endpoint, selection, blanks)
            if len(seen) == count:
                return
    raise KgvetError(
        f"{endpoint.name} counts {count:,} rows, and gave {len(seen):,}. Nothing is loaded.\n"
        "Raise the server's limits, take less with --named-graph or --query, or load a dump."
    )


def _require_steady_blanks(
    endpoint: Endpoint, selection: Selection, met: dict[str, set[str]]
) -> None:
    """Some servers label blank nodes afresh in each answer, which would merge or split them."""
    for name, labels in met.items():
        counting = selection.counting(f"DISTINCT ?{name}", f"FILTER(isBlank(?{name}))")
        if labels and endpoint.count(counting) != len(labels):
            raise KgvetError(
                f"{endpoint.name} answers in pages, and labels its blank nodes afresh in each.\n"
                "Raise the server's limits, leave them out with --query, or load a dump."
            )


def _page(
    endpoint: Endpoint, selection: Selection, offset: int, limit: int | None, ordered: bool
) -> Iterator[pl.DataFrame]:
    """The whole rows of an answer, until it ends or breaks off."""
    variables, columns, accept = selection.variables, None, f"{TSV}, {JSON};q=0.9"
    if endpoint.is_virtuoso:
        columns, accept = answers.virtuoso_columns(variables, selection.values), CSV
    response = endpoint.results(selection.page(offset, limit, ordered, columns), accept)
    if endpoint.is_virtuoso:
        blocks = answers.of_virtuoso(response, variables, selection.values)
    elif response.headers.get("Content-Type", "").startswith(TSV):
        blocks = answers.of_tsv(response)
    else:
        blocks = answers.of_json(response, variables)
    schema = dict.fromkeys(variables, pl.String)
    with closing(response), suppress(httpx2.RequestError):
        for block in blocks:
            yield block.match_to_schema(schema, missing_columns="insert", extra_columns="ignore")
