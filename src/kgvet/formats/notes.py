"""What reading a source finds besides its facts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

GRAPH = "graph"
"""The column of a block of facts that has their named graphs, or null for the default graph."""

NEGATED = "negated"
"""The column of a block of facts that marks those which its source says are false."""


@dataclass
class SourceNotes:
    name: str = ""
    format: str = ""
    """Its kind of file, if it is a file."""
    has_options: bool = True
    """Whether the user can steer the reading, so that a message may name an option."""
    header: Path | None = None
    """The file that has this one's header."""
    turned_relations: set[str] = field(default_factory=set)
    """The relations of all tables read so far whose columns go head, tail, relation."""
    skipped: list[int] = field(default_factory=list)
    """The lines that were left out as bad."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many statements of each kind were no facts."""
    remarks: list[str] = field(default_factory=list)
    """What the user should know of how it was read."""
    prefixes: dict[str, str] = field(default_factory=dict)
    is_rdf: bool = False
    bracketed: bool = False
    """Whether a table has its relations in angle brackets."""
    schemes: set[str] = field(default_factory=set)
    """The schemes of the IRIs that a table has in angle brackets."""
    has_edges: bool = False
    """Whether it is a property graph's table, in which a repeated row is a parallel edge."""
    may_hold_more: bool = False
    """Whether its blocks can have columns beyond the facts."""
    has_own_layout: bool = False
    """Whether a table of triples would not do in its place."""
    layout: dict[str, str] = field(default_factory=dict)
    """The table's heading for each column of its blocks, in the table's order."""
    texts: list[pl.DataFrame] = field(default_factory=list)
    """The names and descriptions that its rows give in passing."""
    unused: dict[str, None] = field(default_factory=dict)
    """The headings of the columns that give no facts, in their order."""
    companions: set[str] = field(default_factory=set)
    """The headings of the columns that describe an end, and not the edge."""
    keys: dict[str, str | None] = field(default_factory=dict)
    """For the prefix of each space of ids, the `key` of its layout, if its nodes were read."""
    name_columns: dict[str, bool] = field(default_factory=dict)
    """The properties that gave names, and whether the user chose each."""
    name_keys: dict[str, set[str]] = field(default_factory=dict)
    """For each label of nodes with the store's own ids, the properties that have their names."""
    lists: set[str] = field(default_factory=set)
    """The properties whose values are lists."""

    def remark(self, remark: str) -> None:
        if remark not in self.remarks:
            self.remarks.append(remark)


def distinct_names(headings: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The headings, with a number after each that is a repeat or is `taken`."""
    names, used = [], set(taken)
    for heading in headings:
        name, number = heading, 1
        while name in used:
            name = f"{heading} {(number := number + 1)}"
        names.append(name)
        used.add(name)
    return names
