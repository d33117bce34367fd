"""Which named graphs each change is made in."""

import polars as pl

from kgvet.graph.fact import FACT
from kgvet.repair.conflicts import ADDS

DEFAULT_GRAPH = "DEFAULT"
_FIT = (
    *("has_all", "only_home", "has_both", "witnesses"),
    *("of_subject", "of_object", "of_slot", "of_relation"),
)


def graphs_of(
    patch: pl.DataFrame, witnesses: pl.DataFrame, quads: pl.LazyFrame, into: str | None
) -> pl.Series:
    """For each row, a list: every graph that holds a removal, and one graph for an addition.

    `quads` are facts with their `graph`, and `witnesses` facts with the `row` that they speak for.
    """
    quads = quads.select(*FACT, pl.col("graph").fill_null(DEFAULT_GRAPH))
    rows = patch.lazy().with_row_index("row")
    removals = rows.filter(~ADDS).join(quads, FACT).select("row", "graph")
    additions = rows.filter(ADDS).select("row", *FACT)
    if into:
        placed = additions.select("row", graph=pl.lit(into))
    else:
        placed = _best_fits(additions, witnesses.lazy(), quads)
    lists = (
        pl.concat([removals, placed]).group_by("row").agg(graphs=pl.col("graph").unique().sort())
    )
    found = rows.select("row").join(lists, "row", "left", maintain_order="left").collect()
    return found["graphs"].fill_null([DEFAULT_GRAPH])


def _best_fits(
    additions: pl.LazyFrame, witnesses: pl.LazyFrame, quads: pl.LazyFrame
) -> pl.LazyFrame:
    """The graph that learns least from an addition, so that what is private to one stays there.

    Best is one that has all three of its terms; next, the only graph with its relation; next, one
    with its subject and its relation. After that count, in turn: its witnesses, and facts with its
    subject, its object, its subject and relation, and its relation.
    """

    def count(name: str, *places: str) -> pl.LazyFrame:
        """For each row and graph, the graph's facts that share these places with the addition."""
        alike = quads.join(additions, places, "semi").group_by(*places, "graph").len(name)
        return additions.join(alike, places).select("row", "graph", name)

    def mentions(end: str) -> pl.LazyFrame:
        """For each row, the graphs that have this end of the addition at either end of a fact."""
        ends = pl.concat(quads.select(pl.col(e).alias(end), "graph") for e in ("subject", "object"))
        homes = ends.join(additions, end, "semi").unique()
        return additions.join(homes, end).select("row", "graph", pl.lit(1).alias(f"of_{end}"))

    counts = [
        mentions("subject"),
        mentions("object"),
        count("of_slot", "subject", "relation"),
        count("of_relation", "relation").with_columns(only_home=pl.len().over("row") == 1),
        witnesses.join(additions, "row", "semi")
        .join(quads, FACT)
        .unique()
        .group_by("row", "graph")
        .len("witnesses"),
    ]
    fits = pl.concat(counts, how="diagonal").group_by("row", "graph").sum()
    fits = fits.with_columns(
        has_all=pl.all_horizontal(pl.col("of_subject", "of_object", "of_relation") > 0),
        has_both=(pl.col("of_subject") > 0) & (pl.col("of_relation") > 0),
    )
    return fits.group_by("row").agg(pl.col("graph").sort_by(*_FIT, "graph").last())
