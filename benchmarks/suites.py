"""Validation suites: reading one, and making one from a complete graph.

    python -m benchmarks.suites OUT FILE... [--gaps random|popular|entities] [--errors 0.03]

A suite is a folder with graph.tsv.gz (all that a method may see), tasks.tsv and labels.tsv.gz.
The labels of a suite made here are generated: true means that the complete graph has the fact.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import kgvet
from benchmarks.graphs import FACT
from kgvet.formats.sources import read_facts

RULES, FEWEST, MOST = 24, 100, 5500


@dataclass(frozen=True)
class LabelledPool:
    rule: str | None
    labels: pl.DataFrame
    """Columns subject, relation, object and true."""


def read_pools(suite: Path) -> list[LabelledPool]:
    def table(name: str) -> pl.DataFrame:
        return pl.read_csv(suite / name, separator="\t", quote_char=None, infer_schema=False)

    labels = table("labels.tsv.gz").with_columns(pl.col("true") == "1")
    return [
        LabelledPool(rule, labels.filter(task=number).drop("task"))
        for number, rule in table("tasks.tsv").select("task", "rule").iter_rows()
    ]


def damaged(
    truth: pl.DataFrame, gaps: str, errors: float, rng: np.random.Generator
) -> pl.DataFrame:
    """The graph with 10% to 70% of each relation removed, and `errors` of the rest made up."""

    def draw(column: str) -> np.ndarray:
        ranks = truth[column].rank("dense").to_numpy()
        return rng.random(ranks.max() + 1)[ranks]

    kept, chance = 0.3 + 0.6 * draw("relation"), rng.random(len(truth))
    if gaps == "popular":  # Facts about well-known entities are the likeliest to be there.
        fame = truth.with_columns(
            fame=pl.len().over("subject").log() + pl.len().over("object").log()
        )
        rank = fame.select((pl.col("fame").rank() / pl.len()).over("relation"))
        kept = kept + 0.7 * (rank.to_series().to_numpy() - 0.5)
    elif gaps == "entities":  # Some subjects were never worked on.
        chance = np.where(rng.random(len(truth)) < 0.7, draw("subject"), chance)
    visible = truth.filter(chance < kept)
    seed = int(rng.integers(2**31))
    wrong = visible.with_columns(pl.col("object").shuffle(seed).over("relation"))
    wrong = wrong.join(truth, FACT, how="anti", maintain_order="left")
    count = min(len(wrong), round(len(visible) * errors / (1 - errors)))
    return pl.concat([visible, wrong.sample(count, seed=seed)])


def make_suite(out: Path, truth: pl.DataFrame, gaps: str, errors: float, seed: int) -> None:
    """Its rules are spread evenly over true confidence, from the lowest to the highest."""
    rng = np.random.default_rng(seed)
    graph = damaged(truth, gaps, errors, rng)
    with tempfile.TemporaryDirectory() as folder:
        project = kgvet.Project.create(folder, graph)
        rules = project.mine(min_pca_confidence=0.01).filter(
            pl.col("body_size").is_between(FEWEST, MOST)
        )
        marked = truth.with_columns(true=1)
        pools = {
            rule: project.instances(rule).join(marked, FACT, "left").fill_null(0).sort(FACT)
            for rule in rng.permutation(rules["rule"].to_list())[:300].tolist()
        }
    shares, chosen = {rule: pool["true"].mean() for rule, pool in pools.items()}, []
    for wanted in np.linspace(0, 1, min(RULES, len(shares))):
        chosen.append(min(shares, key=lambda rule: abs(shares[rule] - wanted)))
        del shares[chosen[-1]]

    labels = [
        pools[r].select(pl.lit(n).alias("task"), *FACT, "true") for n, r in enumerate(chosen, 1)
    ]
    out.mkdir(parents=True, exist_ok=True)
    plain = {"separator": "\t", "quote_style": "never"}
    graph.write_csv(out / "graph.tsv.gz", include_header=False, compression="gzip", **plain)
    pl.concat(labels).write_csv(out / "labels.tsv.gz", compression="gzip", **plain)
    pl.DataFrame({"rule": chosen}).with_row_index("task", 1).write_csv(out / "tasks.tsv", **plain)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Make a validation suite from a complete graph.")
    parser.add_argument("out", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--gaps", choices=["random", "popular", "entities"], default="random")
    parser.add_argument(
        "--errors", type=float, default=0.03, help="the graph's share of wrong facts"
    )
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    complete = read_facts(given.files).unique().sort(FACT)
    make_suite(given.out, complete, given.gaps, given.errors, given.seed)
