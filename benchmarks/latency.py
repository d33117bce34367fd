"""Times a review: its first question, and each answer with the next question and the estimate.

python -m benchmarks.latency PROJECT RULE... [--method evidence]

The answers are the graph's own (known is yes), and go to a copy of the project, on disk.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import kgvet
from benchmarks.tables import print_table

ANSWERS = 100


def timed(source: Path, rule: str, method: str) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(source, folder, dirs_exist_ok=True)
        began = time.perf_counter()
        review = kgvet.Project.open(folder).review(rule, method)
        question, first, each = review.ask(), time.perf_counter() - began, []
        while question and len(each) < ANSWERS:
            began = time.perf_counter()
            review.answer(question, question.known)
            question, _ = review.ask(), review.estimate()
            each.append(1000 * (time.perf_counter() - began))
        began = time.perf_counter()
        review.predictions()
    row = {"method": method, "instances": review.size, "first question s": first}
    return row | {
        "answer ms": np.median(each),
        "slowest ms": max(each),
        "predictions s": time.perf_counter() - began,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("project", type=Path)
    parser.add_argument("rules", nargs="+")
    parser.add_argument("--method", default="evidence")
    given = parser.parse_args()
    kgvet.Project.open(given.project).review(
        given.rules[0], given.method, persist=False
    )  # Imports.
    print_table(pl.DataFrame([timed(given.project, rule, given.method) for rule in given.rules]), 2)
