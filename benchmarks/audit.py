"""Measures audits: the errors that 200 questions find, and the estimate of the graph's accuracy.

    python -m benchmarks.audit SHARED [GRAPH...] [--seeds 20]

A GRAPH is nell or dbpedia, whose errors are real and were labelled by people; or a suite, whose
errors are planted. docs/results/repair.md defines the figures.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import kgvet
from benchmarks.graphs import FACT, Incomplete
from benchmarks.repair import answer
from benchmarks.tables import print_table
from kgvet.formats.sources import read_facts
from kgvet.validation.certification import interval_of_share

QUESTIONS = 200
LABELS = {
    "nell": ("suites/audit-nell/labels.tsv.gz", True),
    "dbpedia": ("data/dbpedia-accuracy/labels.tsv.gz", False),
}
"""Each file, and whether it has a header."""


def graph_and_truth(shared: Path, name: str) -> tuple[pl.DataFrame, set[tuple]]:
    if name not in LABELS:
        suite = Incomplete(shared, name)
        return read_facts([suite.visible()]), suite.true_facts
    path, has_header = LABELS[name]
    plain = {"separator": "\t", "quote_char": None, "infer_schema": False}
    table = pl.read_csv(shared / path, has_header=has_header, new_columns=[*FACT, "true"], **plain)
    return table.select(FACT), set(table.filter(true="1").select(FACT).rows())


def audits(shared: Path, name: str, seeds: range) -> Iterator[dict]:
    facts, true = graph_and_truth(shared, name)
    with tempfile.TemporaryDirectory() as folder:
        (project := kgvet.Project.create(folder, facts)).mine()
        audited = project.audit(persist=False).predictions().select(FACT).rows()
        wrong = np.array([fact not in true for fact in audited])
        for seed in seeds:
            review = project.audit(seed=seed, persist=False)
            found = sum(f not in true for f in answer(review, true.__contains__, QUESTIONS))
            estimate, accuracy = review.estimate(), 1 - wrong.mean()
            half = np.random.default_rng(seed).choice(wrong, QUESTIONS // 2, replace=False)
            low, high = interval_of_share(half.sum(), len(half))
            yield {
                "graph": name,
                "wrong": wrong.mean(),
                "errors found": found,
                "times random": found / QUESTIONS / wrong.mean(),
                "bias": estimate.confidence - accuracy,
                "error": abs(estimate.confidence - accuracy),
                "coverage": estimate.low <= accuracy <= estimate.high,
                "width": estimate.high - estimate.low,
                "width of 100 uniform": (high - low) * (1 - len(half) / len(wrong)),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("graphs", nargs="*", default=list(LABELS))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    given = parser.parse_args()
    rows = [
        row
        for name in given.graphs
        for row in audits(given.shared, name, range(given.first, given.first + given.seeds))
    ]
    print_table(pl.DataFrame(rows).group_by("graph", maintain_order=True).mean())


if __name__ == "__main__":
    main()
