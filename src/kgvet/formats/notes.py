"""What reading a source finds besides its facts."""

from collections.abc import Iterable
from dataclasses import dataclass, field

GRAPH = "graph"
"""The column of a block of facts that has their named graphs, or null for the default graph."""

OTHER = "other:"
"""Starts the name of each column of a block that holds one of its table's other columns."""


@dataclass
class SourceNotes:
    name: str = ""
    skipped: list[int] = field(default_factory=list)
    """The lines that were left out as bad."""
    prefixes: dict[str, str] = field(default_factory=dict)
    is_rdf: bool = False
    bracketed: bool = False
    """Whether a table has its relations in angle brackets."""
    schemes: set[str] = field(default_factory=set)
    """Those of the IRIs that a table has in angle brackets."""
    has_edges: bool = False
    """Whether it is a property graph's table, in which a repeated row is a parallel edge."""
    may_hold_more: bool = False
    """Whether its blocks can have columns beyond the facts."""
    layout: dict[str, str] = field(default_factory=dict)
    """The table's heading for each column of its blocks, in the table's order."""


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
