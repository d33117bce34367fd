"""RDF-star's plain triples, without what is said about them."""

from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl

from kgvet.formats.notes import SourceNotes
from kgvet.graph.spellings import expanded

ANNOTATED_LINE = r"^\s*(?:<<|\S+\s+\S+\s+<<[^(]).*>>.*\.\s*$"
"""A line of N-Triples with a quoted triple, as the drafts before RDF 1.2 spell it."""

RANDOM_LABEL = "^_:[0-9a-f]{16,32}$"
"""What the parser calls a node that has no label."""

_REIFIES = expanded("rdf:reifies")


def without_annotations(
    blocks: Iterable[pl.DataFrame], notes: SourceNotes
) -> Iterator[pl.DataFrame]:
    """A reifier stands for a triple. The parser says which just around its first mention."""
    named, recent, last = (none := pl.Series(dtype=pl.String)), [none], None
    for block in chain(blocks, [None]):
        if block is not None and (quoting := block["object"].str.starts_with("<<")).any():
            is_reifying = quoting & (block["relation"] == _REIFIES)
            new = block["subject"].filter(is_reifying)
            # One with no label cannot be mentioned far from there, and is soon forgotten.
            named, recent = (
                pl.concat([named, new.filter(~new.str.contains(RANDOM_LABEL))]),
                [*recent[-2:], new],
            )
            notes.left_out["annotation"] += int((quoting & ~is_reifying).sum())
            block = block.filter(~quoting)
        if last is not None:
            reifiers = pl.concat([named, *recent])
            yield _without(last, reifiers, notes) if len(reifiers) else last
        last = block


def _without(block: pl.DataFrame, reifiers: pl.Series, notes: SourceNotes) -> pl.DataFrame:
    plain = block.filter(~pl.any_horizontal(pl.col("subject", "object").is_in(reifiers.implode())))
    notes.left_out["annotation"] += len(block) - len(plain)
    return plain
