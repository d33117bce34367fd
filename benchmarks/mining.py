"""Times mining beside AMIE 3.5.1, one job after another, and checks that the rules agree.

    python -m benchmarks.mining SHARED --amie "java -jar amie.jar" [JOB...]

A job is GRAPH:SETTING. Every timing is of a fresh process.
"""

import argparse
import gzip
import json
import re
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

import polars as pl

import kgvet
from benchmarks.amie import SETTINGS, graph_file, rule_text
from benchmarks.processes import measured
from benchmarks.tables import print_table
from kgvet.needs import cores

JOBS = [
    *(
        f"{graph}:atoms3"
        for graph in ("codex-m", "wiki44k", "geonames", "fb15k-237", "hpo", "fb15k")
    ),
    *(f"{graph}:atoms4" for graph in ("yago2-sample", "wn18rr", "codex-s", "codex-m")),
    "codex-s:constants3",
]
MINE = """
import json, sys, time, kgvet
project = kgvet.Project.open(sys.argv[1])
began = time.perf_counter()
project.mine(**json.loads(sys.argv[2]))
print(time.perf_counter() - began)
"""


def compare(job: str, given: argparse.Namespace, folder: Path) -> dict[str, object]:
    graph, setting = job.split(":")
    ours, theirs = SETTINGS[setting]
    plain, path = folder / "graph.tsv", folder / job.replace(":", "-")
    plain.write_bytes(gzip.decompress(graph_file(given.shared, graph).read_bytes()))

    def mine(**settings: object) -> tuple[float, float]:
        command = [sys.executable, "-c", MINE, path, json.dumps(ours | settings)]
        runs = [measured(command) for _ in range(1 if setting == "constants3" else given.repeats)]
        return statistics.median(float(run[0]) for run in runs), max(run[2] for run in runs)

    cli = [sys.executable, "-m", "kgvet", "-p", path]
    _, loading, load_memory = measured([*cli, "load", plain])
    default_seconds, _ = mine()
    seconds, memory = mine(preset="amie")
    options = [f"--{k.replace('_', '-')}{'' if v is True else f'={v}'}" for k, v in ours.items()]
    _, mining, _ = measured([*cli, "mine", "--preset=amie", *options])
    rules = kgvet.Project.open(path).rules()

    amie = [*shlex.split(given.amie), "-nc", cores(), "-minc", 0, "-noSkyline", *theirs, plain]
    output, amie_whole, amie_memory = measured(amie, given.limit)
    printed = [line.split("\t") for line in output.splitlines() if " => " in line]
    row = {"job": job, "rules": len(rules), "kgvet s": seconds, "defaults s": default_seconds}
    row |= {"commands s": loading + mining, "MB": round(max(memory, load_memory))}
    row |= {"AMIE MB": round(amie_memory)}
    if done := re.search(r"Mining done in (?:(\d+) min)?\W*([\d.]+) s", output):
        amie_seconds = 60 * int(done[1] or 0) + float(done[2])
        found = set(rules.select("rule", "support", "body_size", "pca_body_size").rows())
        missed = sum(
            (rule_text(c[0]), *(int(float(n)) for n in c[4:7])) not in found for c in printed
        )
        row |= {
            "AMIE s": amie_seconds,
            "AMIE command s": amie_whole,
            "ratio": amie_seconds / seconds,
        }
        row |= {"AMIE rules": len(printed), "missed": missed}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("jobs", nargs="*", default=JOBS)
    parser.add_argument("--amie", required=True, help="the command that starts AMIE")
    parser.add_argument(
        "--limit", type=float, default=240, help="seconds after which AMIE is stopped"
    )
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_intermixed_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        kgvet.Project.create(folder / "cold", graph_file(given.shared, "codex-s"))
        first = [sys.executable, "-c", MINE, folder / "cold", json.dumps({"max_atoms": 4})]
        _, seconds, _ = measured(first, NUMBA_CACHE_DIR=str(folder / "cache"))
        print(f"First run, compiling: {seconds:.1f} s\n")
        measured(first)  # Fills the usual cache.
        table = pl.DataFrame(
            [compare(job, given, folder) for job in given.jobs], infer_schema_length=None
        )
    print_table(table, decimals=2)
    if "ratio" in table.columns:
        setting = pl.col("job").str.split(":").list.last().alias("setting")
        means = table.drop_nulls("ratio").group_by(setting).agg(pl.col("ratio").log().mean().exp())
        print("\nGeometric means:")
        print_table(means.sort("setting"), decimals=1)


if __name__ == "__main__":
    main()
