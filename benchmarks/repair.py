"""Measures one budget for all rules, and refinements, on validation suites.

    python -m benchmarks.repair SHARED PART SUITE... [--seeds 3]

PART is budget or refine. docs/results/repair.md defines the figures.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

import kgvet
from benchmarks.graphs import FACT, Incomplete
from benchmarks.suites import LabelledPool, read_pools
from benchmarks.tables import print_table

EACH, BEFORE_REFINING = 15, 30


def answer(review: kgvet.Review, is_true: Callable[[tuple], bool], count: int) -> list[tuple]:
    asked = []
    while len(asked) < count and (question := review.ask()):
        review.answer(question, is_true(question.fact))
        asked.append(question.fact)
    return asked


def labels_of(pools: list[LabelledPool]) -> dict[tuple, bool]:
    return {row[:3]: row[3] for pool in pools for row in pool.labels.iter_rows()}


def budget(project: kgvet.Project, pools: list[LabelledPool], seed: int) -> Iterator[dict]:
    labels, rng = labels_of(pools), np.random.default_rng(seed)
    review = project.review([pool.rule for pool in pools], seed=seed, persist=False)
    answer(review, labels.get, EACH * len(pools))
    for pool, shared in zip(pools, review.estimates().iter_rows(named=True), strict=True):
        truths = pool.labels["true"].to_numpy()
        alone = project.review(pool.rule, seed=seed, persist=False)
        answer(alone, labels.get, EACH)
        uniform = [rng.choice(truths, EACH, replace=False).mean() for _ in range(200)]
        yield {
            "error, shared": 100 * abs(shared["confidence"] - truths.mean()),
            "error, separate": 100 * abs(alone.estimate().confidence - truths.mean()),
            "error, uniform": 100 * np.abs(uniform - truths.mean()).mean(),
            "coverage": shared["low"] - 1e-9 <= truths.mean() <= shared["high"] + 1e-9,
            "width": shared["high"] - shared["low"],
        }


def refine(project: kgvet.Project, pools: list[LabelledPool], seed: int) -> Iterator[dict]:
    """Each rule starts with no verdicts. The gain is measured on the labels that were not asked."""
    for pool in (pool for pool in pools if 0.2 < pool.labels["true"].mean() < 0.9):
        with copied(project) as copy:
            asked = answer(
                copy.review(pool.rule, seed=seed), labels_of([pool]).get, BEFORE_REFINING
            )
            found = copy.refine(pool.rule)
        if found is None:
            yield {"refined": False}
            continue
        unseen = pool.labels.join(pl.DataFrame(asked, FACT, orient="row"), FACT, "anti")
        kept = unseen.join(found.kept, FACT, "semi")["true"]
        gain, after = kept.mean() - unseen["true"].mean(), found.after
        yield {
            "refined": True,
            "claimed gain": 100 * found.gain,
            "gain on unseen labels": 100 * gain,
            "mean difference": 100 * abs(found.gain - gain),
            "really gains": gain > 0,
            "coverage": after.low
            <= pool.labels.join(found.kept, FACT)["true"].mean()
            <= after.high,
            "true facts kept": kept.sum() / unseen["true"].sum(),
        }


@contextmanager
def copied(project: kgvet.Project) -> Iterator[kgvet.Project]:
    with tempfile.TemporaryDirectory() as folder:
        yield kgvet.Project.open(shutil.copytree(project.path, Path(folder) / "project"))


def main() -> None:
    experiments = {experiment.__name__: experiment for experiment in (budget, refine)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--embedding", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--out", type=Path, default=Path("benchmarks/out"))
    given = parser.parse_args()

    rows = []
    for name in given.suites:
        graph, pools = Incomplete(given.shared, name), read_pools(given.shared / "suites" / name)
        project = (
            graph.project(given.out, "complex")
            if given.embedding
            else graph.project(given.out / "plain")
        )
        for seed in range(given.seeds):
            rows += [
                {"suite": name} | row for row in experiments[given.experiment](project, pools, seed)
            ]
    table = pl.DataFrame(rows, infer_schema_length=None)
    both = pl.concat([table, table.with_columns(suite=pl.lit("all"))])
    print_table(both.group_by("suite", maintain_order=True).mean())


if __name__ == "__main__":
    main()
