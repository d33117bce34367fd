"""Measures the time and memory of each job on generated graphs, beside what `status` foretold.

    python -m benchmarks.scale [FACTS...] [--jobs mine check curate ...] [--seed 0]

The default sizes are 1e6 and 1e7. Each job is a fresh process. `check` has all the mined
constraints accepted, and `curate` ends at its first question.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import kgvet
from benchmarks.generator import Generator
from benchmarks.loopback import loopback
from benchmarks.processes import measured
from benchmarks.tables import print_table
from kgvet.needs import cores

JOBS = ("mine", "check", "curate", "review", "audit", "cluster", "embed")
_FIRST_QUESTION = "import sys, kgvet; assert kgvet.Project.open(sys.argv[1]).curate().ask()"


def jobs(size: int, seed: int, chosen: list[str], folder: Path) -> Iterator[dict]:
    planted, file, path = Generator(size, seed).rules, folder / "graph.tsv", folder / "project"
    measured([sys.executable, "-m", "benchmarks.generator", size, file, f"--seed={seed}"])

    def run(job: str, *words: object) -> dict:
        command = [sys.executable, "-m", "kgvet", "-p", path, *words]
        return row_of(job, *measured(command, 4 * 3600, statuses=(0, int(job == "check"))))

    def row_of(job: str, output: str, seconds: float, memory: float) -> dict:
        row = {"facts": size, "job": job, "seconds": seconds, "MB": round(memory)}
        if need := kgvet.Project.open(path).status()["needs"].get(job):
            row |= {"foretold s": need["seconds"], "foretold MB": need["memory"] // 2**20}
        if job in ("mine", "cluster"):
            found = {rule["rule"] for rule in json.loads(output)} & planted.keys()
            row["planted found"] = f"{len(found)} of {len(planted)}"
        print(row, file=sys.stderr)
        return row

    yield run("load", "load", file)
    file.unlink()
    if "mine" in chosen:
        yield run("mine", "mine", "--json")
    if "check" in chosen:
        run("accept", "accept", "--constraints", "--yes")
        yield run("check", "check")
    if "curate" in chosen:
        asking = [sys.executable, "-c", _FIRST_QUESTION, path]
        for job in ("curate", "curate, going on"):
            yield row_of(job, *measured(asking, limit=4 * 3600))
    if "review" in chosen:
        yield run("review", "review", next(r for r in planted if "&" in r), "--budget=0")
    if "audit" in chosen:
        yield run("audit", "audit", "--budget=0")
    if "cluster" in chosen:
        with loopback(cores()) as dask:
            yield run("cluster", "mine", "--json", "--cluster", dask.address)
    if "embed" in chosen:
        yield run("embed, for 30 s", "embed", "--time-limit=30")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="*", type=float, default=[1e6, 1e7])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()

    rows = []
    for size in (2e4, *given.sizes):  # The first only has the kernels compiled.
        with tempfile.TemporaryDirectory() as folder:
            own = list(jobs(int(size), given.seed, given.jobs, Path(folder)))
        rows += own if size in given.sizes else []
    print_table(pl.DataFrame(rows, infer_schema_length=None), decimals=1)


if __name__ == "__main__":
    main()
