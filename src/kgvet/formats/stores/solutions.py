"""All solutions of a query, from a server that may page, cap and time out without saying so."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

import httpx
import msgspec
import numpy as np
import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.layouts.layout import bound_terms
from kgvet.formats.stores.sparql import TSV, BusyError, Endpoint
from kgvet.graph.terms import XSD

_BYTES_AT_ONCE, _SMALLEST_PAGE, _MOST_EMPTY_PAGES = 1 << 22, 1000, 3
_ABBREVIATED = {
    "integer": r"^[+-]?[0-9]+$",
    "decimal": r"^[+-]?[0-9]*\.[0-9]+$",
    "double": r"^[+-]?[0-9.]+[eE][+-]?[0-9]+$",
    "boolean": "^(?:true|false)$",
}


@dataclass(frozen=True)
class Selection:
    """A query whose solutions are distinct."""

    variables: tuple[str, ...]
    pattern: str
    prologue: str = ""
    dataset: str = ""

    @property
    def _names(self) -> str:
        return " ".join(f"?{name}" for name in self.variables)

    def counting(self, what: str = "*", condition: str = "") -> str:
        where = f"WHERE {{ {self.pattern} {condition} }}"
        return f"{self.prologue}SELECT (COUNT({what}) AS ?n) {self.dataset} {where}"

    def page(self, offset: int, limit: int | None, ordered: bool) -> str:
        """Beside an OFFSET, Virtuoso sorts only 10,000 rows. In a subquery it sorts all."""
        pattern = self.pattern
        if ordered:
            pattern = f"{{ SELECT {self._names} WHERE {{ {pattern} }} ORDER BY {self._names} }}"
        window = f" LIMIT {limit}" * bool(limit) + f" OFFSET {offset}" * bool(offset)
        return f"{self.prologue}SELECT {self._names} {self.dataset} WHERE {{ {pattern} }}{window}"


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
                    for block in _page(endpoint, selection.page(offset, limit, ordered), selection):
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


def _page(endpoint: Endpoint, query: str, selection: Selection) -> Iterator[pl.DataFrame]:
    """The whole rows of an answer, until it ends or breaks off."""
    with closing(endpoint.results(query)) as response, suppress(httpx.RequestError):
        is_tsv = response.headers.get("Content-Type", "").startswith(TSV)
        for block in _of_tsv(response) if is_tsv else _of_json(response, selection.variables):
            yield block.match_to_schema(
                dict.fromkeys(selection.variables, pl.String),
                missing_columns="insert",
                extra_columns="ignore",
            )


def _of_tsv(response: httpx.Response) -> Iterator[pl.DataFrame]:
    """A server that fails midway may put its message where the next row should be."""
    names, rest = list[str](), b""
    for data in _fetched_ahead(response):
        text, _, rest = (rest + data).rpartition(b"\n")
        if not text:
            continue
        # The first line break keeps Polars from taking the text for compressed data.
        lines = pl.read_lines(b"\n" + text + b"\n", name="text")["text"][1:]
        if not names:
            names, lines = [name.strip('?"') for name in lines[0].split("\t")], lines[1:]
        is_row = lines.str.count_matches("\t", literal=True) == len(names) - 1
        is_row &= lines.str.contains(r'^(?:[<"\t0-9.+-]|_:|true|false)')
        whole = len(lines) if is_row.all() else is_row.arg_min()
        cells = (
            lines[:whole].str.splitn("\t", len(names)).struct.rename_fields(names).struct.unnest()
        )
        yield cells.with_columns(_spelt_out(terms.replace("", None)) for terms in cells)
        if whole != len(lines):
            return


def _fetched_ahead(response: httpx.Response) -> Generator[bytes]:
    """The next piece comes in while the last is worked on, so that the server need not wait."""
    pieces = response.iter_bytes(_BYTES_AT_ONCE)
    with ThreadPoolExecutor(1) as fetcher:
        coming = fetcher.submit(next, pieces, b"")
        while piece := coming.result():
            coming = fetcher.submit(next, pieces, b"")
            yield piece


def _spelt_out(terms: pl.Series) -> pl.Series:
    """TSV may give numbers and truth values without their datatypes."""
    if terms.str.contains(r'^[^<"_]').any():
        for datatype, look in _ABBREVIATED.items():
            spelt = '"' + terms + f'"^^<{XSD}{datatype}>'
            terms = spelt.zip_with(terms.str.contains(look).fill_null(False), terms).alias(
                terms.name
            )
    return terms


class _Term(msgspec.Struct, rename={"language": "xml:lang"}, gc=False):
    type: str
    value: str
    language: str | None = None
    datatype: str | None = None


class _Bindings(msgspec.Struct):
    bindings: list[msgspec.Raw]


class _Results(msgspec.Struct):
    results: _Bindings


def _of_json(response: httpx.Response, variables: tuple[str, ...]) -> Iterator[pl.DataFrame]:
    try:
        rows = msgspec.json.decode(response.read(), type=_Results).results.bindings
    except (msgspec.DecodeError, httpx.RequestError):
        raise BusyError("the endpoint's answer is cut short.") from None
    decoder, none = msgspec.json.Decoder(dict[str, _Term]), _Term("", "")
    for start in range(0, len(rows), 1 << 16):
        batch = [decoder.decode(row) for row in rows[start : start + (1 << 16)]]
        columns = {}
        for name in variables:
            terms = [row.get(name, none) for row in batch]
            fields = {
                "type": [term.type for term in terms],
                "value": [term.value for term in terms],
                "xml:lang": [term.language for term in terms],
                "datatype": [term.datatype for term in terms],
            }
            columns[name] = bound_terms(
                pl.DataFrame(fields, dict.fromkeys(fields, pl.String)), "<>"
            )
        yield pl.DataFrame(columns)
