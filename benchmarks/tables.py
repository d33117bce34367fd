import polars as pl


def print_table(table: pl.DataFrame, decimals: int = 3) -> None:
    """As Markdown."""

    def cell(value: object) -> str:
        return (
            ""
            if value is None
            else f"{value:.{decimals}f}"
            if isinstance(value, float)
            else str(value)
        )

    for row in (table.columns, ["---"] * table.width, *table.iter_rows()):
        print("|", " | ".join(map(cell, row)), "|", flush=True)
