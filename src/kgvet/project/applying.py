"""Applies a project's patch to a store, and keeps what undoes each application."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.output import write_whole
from kgvet.formats.patches import table_bytes
from kgvet.formats.rdf_out import patch_text
from kgvet.formats.stores.sparql import Endpoint, connected, shown
from kgvet.formats.stores.updates import are_due, as_quads, query_address, send
from kgvet.graph.fact import FACT
from kgvet.repair.patch import reversed_patch

_FOLDER = "applied"


@dataclass(frozen=True, eq=False)
class Update:
    """What a patch would change in a store as it is now. Nothing is sent until `send`."""

    changes: pl.DataFrame
    """The rows of the patch that the store lacks, once for each `graph` that they go to."""
    in_place: int
    """How many further ones the store has already."""
    set_aside: pl.DataFrame
    """The rows that SPARQL cannot hold, each with the `reason`."""
    _url: str
    _query_url: str
    _folder: Path
    _undoes: Path | None

    @property
    def endpoint(self) -> str:
        return shown(self._url)

    def send(self) -> Path | None:
        """Changes the store, and checks that it did. It returns the file with the reverse.

        That file is written first, so it also undoes an application that stopped midway.
        """
        reverse = None if self._undoes or self.changes.is_empty() else self._keep_reverse()
        try:
            self._make_changes()
        except KgvetError as error:
            if reverse and self._changed_nothing():
                _discard(reverse)
                raise KgvetError(f"{error}\nThe store is as it was.") from None
            remedy = "Run it again to go on" + ", or with --undo to take it back" * bool(reverse)
            raise KgvetError(f"{error}\nSome changes may have been made. {remedy}.") from None
        if self._undoes:
            _discard(self._undoes)
        return reverse

    def _make_changes(self) -> None:
        """Virtuoso passes over some literals among many, and takes each when it comes alone."""
        with connected(self._url) as store, connected(self._query_url) as asked:
            send(store, self.changes)
            lacking = self.changes.filter(are_due(asked, self.changes))
            send(store, lacking.filter(pl.col("object").str.starts_with('"')), at_once=1)
            if count := are_due(asked, lacking).sum():
                raise KgvetError(f"{self.endpoint} took the update, but lacks {count:,} changes.")

    def _keep_reverse(self) -> Path:
        try:
            self._folder.mkdir(exist_ok=True)
        except OSError as error:
            raise KgvetError(
                f"cannot keep the reverse in {self._folder}: {error.strerror}."
            ) from None
        number = max((int(each.stem) for each in _applications(self._folder)), default=0) + 1
        rows = reversed_patch(self.changes).with_columns(endpoint=pl.lit(_digest(self._url)))
        text = patch_text(rows.with_columns(graphs=pl.concat_list("graph")).drop("graph"), "sparql")
        write_whole(reverse := self._folder / f"{number}.reverse.ru", text.encode())
        write_whole(self._folder / f"{number}.parquet", table_bytes(rows, "parquet"))
        return reverse

    def _changed_nothing(self) -> bool:
        try:
            with connected(self._query_url) as store:
                return are_due(store, self.changes).all()
        except KgvetError:
            return False


def update_with(
    spelt: pl.DataFrame, into: str | None, project: Path, url: str, query_url: str | None
) -> Update:
    """From the rows of `spelt_patch`."""
    if not query_url and shown(url).endswith("/query"):
        raise KgvetError(f"{shown(url)} takes queries. Updates most likely go to /update.")
    patch, set_aside = spelt.filter(pl.col("reason").is_null()), spelt.drop_nulls("reason")
    with _asked(url, query_url := query_url or query_address(url)) as store:
        quads = as_quads(store, patch.drop("reason"), into)
        due = quads.filter(are_due(store, quads))
    in_place = len(patch.join(due, FACT, "anti"))
    return Update(due, in_place, set_aside.drop("text"), url, query_url, project / _FOLDER, None)


def undoing(project: Path, url: str, query_url: str | None) -> Update:
    """The update that undoes the latest application to this endpoint that has not been undone."""
    for record in reversed(_applications(project / _FOLDER)):
        if (rows := pl.read_parquet(record))["endpoint"][0] == _digest(url):
            with _asked(url, query_url := query_url or query_address(url)) as store:
                due = rows.drop("endpoint").filter(are_due(store, rows))
            return Update(
                due, len(rows) - len(due), due.clear(), url, query_url, record.parent, record
            )
    raise KgvetError(f"this project has applied nothing to {shown(url)} that is left to undo.")


@contextmanager
def _asked(url: str, query_url: str) -> Iterator[Endpoint]:
    with connected(url), connected(query_url) as store:
        try:
            yield store
        except KgvetError as error:
            advice = "If queries go to another address, give --query-url."
            raise KgvetError(f"{error}\n{advice}") from None


def _digest(url: str) -> str:
    """It tells stores apart without keeping a key that their address may hold."""
    return hashlib.sha256(url.encode()).hexdigest()


def _applications(folder: Path) -> list[Path]:
    records = (each for each in folder.glob("*.parquet") if each.stem.isdecimal())
    return sorted(records, key=lambda each: int(each.stem))


def _discard(file: Path) -> None:
    for each in file.parent.glob(f"{file.name.partition('.')[0]}.*"):
        each.unlink()
