"""A rule's measures, from its counts."""

import polars as pl

COUNTS = ("support", "body_size", "pca_body_size", "head_size")


def with_measures(counts: pl.DataFrame, negative: bool = False) -> pl.DataFrame:
    """Add the ratios to the columns `COUNTS`. 0 / 0 is 0.

    A negative rule's confidence is the share of its instances that the graph lacks.
    """
    support, size, pca_size, head_size = map(pl.col, COUNTS)
    right = size - (pca_size - support) if negative else support
    return counts.with_columns(
        head_coverage=(support / head_size).fill_nan(0.0),
        confidence=(right / size).fill_nan(0.0),
        pca_confidence=(support / pca_size).fill_nan(0.0),
    )
