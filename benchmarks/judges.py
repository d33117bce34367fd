"""What a judge's opinions add: to the right changes of an hour, and to the errors of an audit.

    python -m benchmarks.judges SHARED [GRAPH...] [--judges none good ...] [--seeds 5]

A GRAPH is as for `benchmarks.hour`, with simulated judges that are wrong on the same facts each
time; or nell, with the opinions of a language model and the labels of people.
"""

import argparse
import hashlib
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

import kgvet
from benchmarks.audit import QUESTIONS, graph_and_truth
from benchmarks.graphs import Incomplete
from benchmarks.hour import Truth, curated, visible_facts
from benchmarks.repair import answer
from benchmarks.tables import print_table

Judge = Callable[[kgvet.Question], float]


def ticket(*words: object) -> float:
    return int.from_bytes(hashlib.blake2s(repr(words).encode(), digest_size=4).digest()) / 2**32


def simulated(kind: str, true: Truth, seed: int) -> Judge:
    """A good judge is right 85% of the time. A patchy one is good on half of the relations, and a
    credulous one is wrong on all the false facts of half of them. A stern one denies
    every new fact."""

    def judge(question: kgvet.Question) -> float:
        is_true, is_weak = question.fact in true, ticket(question.relation, seed) < 0.5
        if kind == "stern":
            return 0.9 if question.known else 0.1
        if kind == "yes" or (kind == "credulous" and is_weak):
            return 0.9
        right = {"useless": 0.5, "inverted": 0.15, "patchy": 0.5 if is_weak else 0.85}.get(
            kind, 0.85
        )
        return 0.9 if is_true == (ticket(question.fact, seed) < right) else 0.1

    return judge


def hours(given: argparse.Namespace, name: str, scratch: Path) -> Iterator[dict]:
    graph = Incomplete(given.shared, name)
    (start := kgvet.Project.create(scratch / name, visible_facts(graph))).curate(0)
    for kind in given.judges:
        for seed in range(given.first, given.first + given.seeds):
            project = kgvet.Project.open(shutil.copytree(start.path, scratch / "copy"))
            began = time.perf_counter()
            if kind != "none":
                judge = simulated(kind, graph.true_facts, seed)
                project.consult(judge, name=kind, budget=given.opinions, about=given.about)
            seconds = time.perf_counter() - began
            *_, last = curated(project, graph.true_facts, 300, seed + 1)
            yield {
                "judge": kind,
                "found": last["right"],
                "precision": last["precision"],
                "s": seconds,
            }
            shutil.rmtree(project.path)


def audits(given: argparse.Namespace, scratch: Path) -> Iterator[dict]:
    facts, true = graph_and_truth(given.shared, "nell")
    accuracy, table = len(true) / len(facts), given.shared / "suites/audit-nell/machine.tsv.gz"
    for kind in given.judges:
        (project := kgvet.Project.create(scratch / kind, facts)).mine()
        if kind != "none":
            judge = table if kind == "good" else simulated(kind, true, 0)
            project.consult(judge, name=kind, budget=len(facts), about="graph")
        for seed in range(given.first, given.first + 4 * given.seeds):
            review = project.audit(seed=seed, persist=False)
            found = sum(f not in true for f in answer(review, true.__contains__, QUESTIONS))
            estimate = review.estimate()
            covers, width = estimate.low <= accuracy <= estimate.high, estimate.high - estimate.low
            yield {"judge": kind, "found": found, "covers": covers, "width": width}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("graphs", nargs="*", default=["hidden-codex-m", "hidden-fb15k-237", "nell"])
    kinds = ["none", "good", "patchy", "credulous", "yes", "stern", "useless", "inverted"]
    parser.add_argument("--judges", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--opinions", type=int, default=5000)
    parser.add_argument("--about", default="both")
    parser.add_argument("--seeds", type=int, default=5, help="an audit takes four times as many")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    given, rows = parser.parse_args(), []
    for name in given.graphs:
        with tempfile.TemporaryDirectory() as folder:
            runs = (
                audits(given, Path(folder)) if name == "nell" else hours(given, name, Path(folder))
            )
            for row in runs:
                rows.append({"graph": name} | row)
                print(rows[-1], file=sys.stderr)
    empty = pl.DataFrame(schema=dict.fromkeys(("precision", "covers", "width", "s"), pl.Float64))
    table = pl.concat([pl.DataFrame(rows, infer_schema_length=None), empty], how="diagonal_relaxed")
    found = pl.col("found")
    print_table(
        table.group_by("graph", "judge", maintain_order=True).agg(
            found.mean(),
            pl.min("precision"),
            pl.mean("covers", "width", "s"),
            least=found.min(),
            most=found.max(),
        )
    )


if __name__ == "__main__":
    main()
