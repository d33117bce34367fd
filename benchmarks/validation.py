"""Runs review methods on validation suites, beside three plain baselines.

    python -m benchmarks.validation SUITE... [--figures]

It prints a table. With --figures it also runs the four experiments of the COLT paper and draws
them. docs/results/validation.md defines the figures.
"""

import argparse
import multiprocessing
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.graphs import prepared
from benchmarks.suites import read_pools
from benchmarks.tables import print_table
from benchmarks.trials import PLAIN, Trial, run
from kgvet.needs import cores
from kgvet.settings import STRATEGIES

CURVE = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2)
TRAINING_SHARE = 0.7


def trials(given: argparse.Namespace) -> Iterator[Trial]:
    for suite in given.suites:
        project = given.out / "projects" / (suite.name + "-no-embedding" * (not given.embedding))
        prepared(project, [suite / "graph.tsv.gz"], ("complex",) * given.embedding)
        pools = read_pools(suite)
        for method in given.methods:
            runs = [(None, CURVE if given.figures else (0.05,), True)]
            if given.figures and method not in PLAIN:
                runs += [(strategy, CURVE, False) for strategy in STRATEGIES[method][1:]]
                runs.append(("random", (TRAINING_SHARE,), False))
            quick = method in ("evidence", *PLAIN)
            for strategy, shares, estimates in runs:
                for seed in range(given.seeds if quick and estimates else given.slow_seeds):
                    how = method, strategy, seed, shares, estimates, given.wrong_answers
                    yield from (
                        Trial(project, suite.name, *pool, *how) for pool in enumerate(pools)
                    )


def summary(rows: pl.DataFrame) -> pl.DataFrame:
    def after(answers: int, column: str) -> pl.Expr:
        return pl.col(column).filter(pl.col("share").is_null(), answers=answers).mean()

    def at_five(column: str) -> pl.Expr:
        return pl.col(column).filter(share=0.05)

    figures = {f"error@{k}": 100 * after(k, "error") for k in (20, 100)}
    figures |= {f"coverage@{k}": after(k, "covered") for k in (10, 20, 100)}
    figures |= {"width@20": after(20, "width"), "F1": at_five("f1").mean()}
    figures |= {"F1 new": at_five("f1_new").mean()}
    figures |= {"accuracy": at_five("right").sum() / at_five("unasked").sum()}
    figures |= {"ms an answer": after(100, "ms")}
    rows = rows.filter(strategy="default")
    if rows["suite"].n_unique() > 1:
        rows = pl.concat([rows, rows.with_columns(suite=pl.lit("all"))])
    return rows.group_by("suite", "method", maintain_order=True).agg(**figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--methods", nargs="+", default=[*STRATEGIES, *PLAIN])
    parser.add_argument("--seeds", type=int, default=10, help="for evidence and the baselines")
    parser.add_argument("--slow-seeds", type=int, default=1, help="for all else")
    parser.add_argument("--embedding", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--wrong-answers", type=float, default=0.0, help="the share to flip")
    parser.add_argument("--figures", action="store_true")
    parser.add_argument("--processes", type=int, default=cores())
    parser.add_argument("--out", type=Path, default=Path("benchmarks/out"))
    given = parser.parse_args()

    planned = list(trials(given))
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    with multiprocessing.get_context("spawn").Pool(given.processes) as processes:
        noted = [row for rows in processes.imap(run, planned) for row in rows]
    table = pl.DataFrame(noted, infer_schema_length=None)
    table = table.with_columns(
        pl.lit(None, pl.Float64).alias(c) for c in {"covered", "width"} - {*table.columns}
    )
    print_table(summary(table))
    if given.figures:
        from benchmarks.figures import draw

        table.write_parquet(given.out / "validation.parquet")
        draw(table, TRAINING_SHARE, given.out / "validation.png")
        print(f"Drew {given.out / 'validation.png'}", file=sys.stderr)


if __name__ == "__main__":
    main()
