"""Finds a blank node again in the next dump, which may give it another label.

A node is known by what is said about it. Its *colour* is a hash of its statements, in which other
blank nodes stand as their colours of the round before (Weisfeiler and Leman's refinement).
"""

import hashlib
from collections.abc import Collection

import polars as pl

from kgvet.graph.fact import FACT

LOST = "_:lost-in-load-"
"""Starts the label of a node that was not found again, so that it matches no other."""

_ROUNDS = 12


def labelling(statements: pl.DataFrame) -> str | None:
    """A digest of the statements with blank nodes, labels included. None if there are none."""
    if statements.is_empty():
        return None
    return hashlib.blake2s(statements.sort(FACT).write_csv().encode(), digest_size=6).hexdigest()


def new_labels(
    labels: Collection[str], old: pl.DataFrame, new: pl.DataFrame, load: int
) -> dict[str, str]:
    """For each label of the `old` statements, that of the one `new` node that is just like it.

    A node that has changed, or has a twin, is lost.
    """
    before, after = (_colours(each).unique("colour", keep="none") for each in (old, new))
    wanted = before.filter(pl.col("node").is_in(list(labels)))
    found = dict(wanted.join(after, "colour").select("node", "node_right").rows())
    return {
        label: found.get(label, f"{LOST}{load}-{label[2:]}")
        for label in labels
        if not label.startswith(LOST)
    }


def _colours(statements: pl.DataFrame) -> pl.DataFrame:
    def seen_from(node: str, other: str) -> pl.DataFrame:
        ground = pl.when(pl.col(other).str.starts_with("_:")).then(pl.lit("")).otherwise(other)
        edge = pl.struct("relation", ground.alias("ground"), pl.lit(node).alias("side")).hash()
        own = statements.filter(pl.col(node).str.starts_with("_:"))
        return own.select(node=node, other=other, edge=edge)

    edges = pl.concat([seen_from("subject", "object"), seen_from("object", "subject")])
    colours = edges.select("node").unique().with_columns(colour=pl.lit(0, pl.UInt64))
    for _ in range(_ROUNDS):
        around = edges.join(colours, how="left", left_on="other", right_on="node")
        # A sum does not depend on the order, and hashes of 32 bits cannot overflow it.
        hashes = pl.struct("edge", pl.col("colour").fill_null(0)).hash()
        halves = around.group_by("node").agg(
            high=(hashes // 2**32).sum(), low=(hashes % 2**32).sum()
        )
        colours = halves.select("node", colour=pl.struct("high", "low").hash())
    return colours
