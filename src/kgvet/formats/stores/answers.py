"""The rows of an endpoint's answer, with their terms as N-Triples spells them."""

import secrets
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import httpx2
import msgspec
import polars as pl

from kgvet.formats.layouts.layout import bound_terms
from kgvet.formats.stores.sparql import BusyError
from kgvet.graph.terms import XSD

_BYTES_AT_ONCE = 1 << 22
_BETWEEN = f"|{secrets.token_hex(5)}|"
"""Parts the fields of a row. No stored text can be made to hold it."""

_ABBREVIATED = {
    "integer": r"^[+-]?[0-9]+$",
    "decimal": r"^[+-]?[0-9]*\.[0-9]+$",
    "double": r"^[+-]?[0-9.]+[eE][+-]?[0-9]+$",
    "boolean": "^(?:true|false)$",
}


def of_tsv(response: httpx2.Response) -> Iterator[pl.DataFrame]:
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


def _fetched_ahead(response: httpx2.Response) -> Generator[bytes]:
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


def of_json(response: httpx2.Response, variables: tuple[str, ...]) -> Iterator[pl.DataFrame]:
    try:
        rows = msgspec.json.decode(response.read(), type=_Results).results.bindings
    except msgspec.DecodeError, httpx2.RequestError:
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


def virtuoso_columns(variables: Sequence[str], values: Sequence[str]) -> str:
    """What to select for `of_virtuoso`. Only the variables among `values` may be literals.

    Its CSV comes nine times as fast as its JSON, and costs the same for each cell. So one cell has
    the text of each term, and a literal's language or datatype.
    """
    of_literal = "IF(LANG(?{0}) = '', COALESCE(STR(DATATYPE(?{0})), '-'), LANG(?{0}))"
    tag = f"IF(isLiteral(?{{0}}), {of_literal}, '')"
    fields = [f"STR(?{name})" for name in variables] + [tag.format(name) for name in values]
    joined = f", '{_BETWEEN}', ".join(f"COALESCE({field}, '')" for field in fields)
    return f"(CONCAT({joined}) AS ?kgvet_row)"


def of_virtuoso(
    response: httpx2.Response, variables: Sequence[str], values: Sequence[str]
) -> Iterator[pl.DataFrame]:
    headings = [*variables, *(f"{name} tag" for name in values)]
    for rows in _csv_blocks(response):
        fields = rows.to_series().str.splitn(_BETWEEN, len(headings))
        block, columns = fields.struct.rename_fields(headings).struct.unnest(), {}
        for name in variables:
            value, tag = pl.col(name), pl.col(f"{name} tag") if name in values else pl.lit("")
            kind = (
                pl.when(tag != "")
                .then(pl.lit("literal"))
                .when(value.str.starts_with("nodeID://"))
                .then(pl.lit("bnode"))
                .when(value != "")
                .then(pl.lit("uri"))
            )
            language = pl.when(tag.str.contains("^[A-Za-z][A-Za-z0-9-]*$")).then(tag)
            datatype = pl.when(tag.str.contains(":")).then(tag)
            term = block.select(
                language.alias("xml:lang"), type=kind, value=value, datatype=datatype
            )
            columns[name] = bound_terms(term, "<>")
        yield pl.DataFrame(columns)


def _csv_blocks(response: httpx2.Response) -> Iterator[pl.DataFrame]:
    """A line break ends a row if an even number of quotes come before it."""
    header, rest = b"", b""
    for data in _fetched_ahead(response):
        end = (rest := rest + data).rfind(b"\n")
        quotes = rest.count(b'"', 0, max(end, 0))
        while end >= 0 and quotes % 2:
            end, later = rest.rfind(b"\n", 0, end), end
            quotes -= rest.count(b'"', max(end, 0), later)
        text, rest = header + rest[: end + 1], rest[end + 1 :]
        header = text[: text.find(b"\n") + 1]
        try:
            block = pl.read_csv(text, infer_schema=False, raise_if_empty=False)
        except pl.exceptions.PolarsError:
            raise BusyError("the endpoint's answer is not whole.") from None
        if len(block):
            yield block
