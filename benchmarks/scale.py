"""Measures the time and memory of each job on generated graphs, beside what `status` foretold.

    python -m benchmarks.scale [FACTS...] [--jobs mine review audit cluster embed] [--seed 0]

The default sizes are 1e6 and 1e7. Each job is a fresh process of the command line.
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

JOBS = ("mine", "review", "audit", "cluster", "embed")


def jobs(size: int, seed: int, chosen: list[str], folder: Path) -> Iterator[dict]:
    planted, file, path = Generator(size, seed).rules, folder / "graph.tsv", folder / "project"
    measured([sys.executable, "-m", "benchmarks.generator", size, file, f"--seed={seed}"])

    def run(job: str, *words: object) -> dict:
        output, seconds, memory = measured([sys.executable, "-m", "kgvet", "-p", path, *words])
        row = {"facts": size, "job": job, "seconds": seconds, "MB": round(memory)}
        if need := kgvet.Project.open(path).status()["needs"].get(job):
            row |= {"foretold s": need["seconds"], "foretold MB": need["memory"] // 2**20}
        if "--json" in words:
            found = {rule["rule"] for rule in json.loads(output)} & planted.keys()
            row["planted found"] = f"{len(found)} of {len(planted)}"
        print(row, file=sys.stderr)
        return row

    yield run("load", "load", file)
    file.unlink()
    if "mine" in chosen:
        yield run("mine", "mine", "--json")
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
