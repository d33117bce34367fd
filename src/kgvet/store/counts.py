"""Keeps the counts of constraints and of a schema's rules, which depend on more than the facts."""

import hashlib
from contextlib import suppress
from functools import partial

import polars as pl

from kgvet.errors import KgvetError
from kgvet.mining.recount import rescored, tallied
from kgvet.mining.table import SCHEMA
from kgvet.rules.parser import are_constraints, parse_rule
from kgvet.store import files
from kgvet.store.contents import Contents
from kgvet.store.folder import Folder, NewPart


def counts_of(texts: pl.Series, folder: Folder, contents: Contents) -> pl.DataFrame:
    """A row of `SCHEMA` for each rule. The rows hold until the dump or its taxonomy changes."""
    if texts.is_empty():
        return SCHEMA.to_frame()
    dump, parts, table = contents.dump(), folder.parts(), SCHEMA.to_frame()
    basis = parts["graph"].path.name, dump.graph.taxonomy.imported
    stamp = hashlib.blake2s(repr(basis).encode()).hexdigest()
    if (part := parts.get("counts")) and part.details["stamp"] == stamp:
        with suppress(KgvetError):
            table = contents.read("counts", part, files.read_table)
    table = table.filter(pl.col("rule").is_in(texts.implode()))
    if len(due := texts.filter(~texts.is_in(table["rule"].implode())).unique()):
        constraints = are_constraints(due)
        plain = rescored(dump.graph, due.filter(~constraints).to_frame("rule"), "confidence")
        table = pl.concat(
            [table, plain, tallied(dump, [*map(parse_rule, due.filter(constraints))])]
        )
        with suppress(KgvetError):  # A project that is only readable counts them each time.
            write = partial(files.write_table, table)
            folder.save({"counts": NewPart(write, dump.graph.fingerprint, {"stamp": stamp})})
    return table
