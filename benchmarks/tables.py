"""How benchmarks print their results."""

import polars as pl


def print_table(table: pl.DataFrame, decimals: int = 3) -> None:
    """As Markdown."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.{decimals}f}"
        return "" if value is None else str(value)

    for row in (table.columns, ["---"] * table.width, *table.iter_rows()):
        print("|", " | ".join(map(cell, row)), "|", flush=True)
