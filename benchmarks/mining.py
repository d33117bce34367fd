"""Times mining beside AMIE 3.5.1, one job after another, and checks that the rules agree.

    python -m benchmarks.mining SHARED --amie "java -jar amie.jar" [JOB...]

A job is GRAPH:SETTING. Every timing is of a fresh process.
"""

import argparse
import gzip
import json
import re
import shlex
import shutil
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
    *(f"{graph}:atoms4" for graph in ("yago2-sample", "wn18rr", "codex-s")),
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

    repeats = 1 if setting == "constants3" else given.repeats
    options = [f"--{k.replace('_', '-')}{'' if v is True else f'={v}'}" for k, v in ours.items()]

    def command(*words: str) -> tuple[float, float]:
        """`kgvet mine GRAPH`, from the file to the printed rules, in a new project each time."""
        runs = []
        for _ in range(repeats):
            shutil.rmtree(path, ignore_errors=True)
            runs.append(
                measured([sys.executable, "-m", "kgvet", "-p", path, "mine", plain, *words])
            )
        return statistics.median(run[1] for run in runs), max(run[2] for run in runs)

    default_seconds, _ = command(*options)
    whole, memory = command("--preset=amie", *options)
    search = [sys.executable, "-c", MINE, path, json.dumps(ours | {"preset": "amie"})]
    seconds = statistics.median(float(measured(search)[0]) for _ in range(repeats))
    rules = kgvet.Project.open(path).rules()

    amie = [*shlex.split(given.amie), "-nc", cores(), "-minc", 0, "-noSkyline", *theirs, plain]
    output, amie_whole, amie_memory = measured(amie, given.limit)
    printed = [line.split("\t") for line in output.splitlines() if " => " in line]
    row = {"job": job, "rules": len(rules), "search s": seconds, "command s": whole}
    row |= {"default command s": default_seconds, "MB": round(memory)}
    row |= {"AMIE MB": round(amie_memory)}
    if done := re.search(r"Mining done in (?:(\d+) min)?\W*([\d.]+) s", output):
        amie_seconds = 60 * int(done[1] or 0) + float(done[2])
        found = set(rules.select("rule", "support", "body_size", "pca_body_size").rows())
        missed = sum(
            (rule_text(c[0]), *(int(float(n)) for n in c[4:7])) not in found for c in printed
        )
        row |= {
            "AMIE search s": amie_seconds,
            "AMIE command s": amie_whole,
            "search ratio": amie_seconds / seconds,
            "command ratio": amie_whole / whole,
        }
        row |= {"AMIE rules": len(printed), "missed": missed}
    print(row, file=sys.stderr)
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
        program = [sys.executable, "-m", "kgvet", "mine", graph_file(given.shared, "codex-s")]
        cold = {"NUMBA_CACHE_DIR": str(folder / "cache")}
        _, seconds, _ = measured([*program, "-p", folder / "cold"], **cold)
        print(f"First run, compiling: {seconds:.1f} s\n")
        measured([*program, "-p", folder / "warm", "--max-atoms=4"])  # Fills the usual cache.
        table = pl.DataFrame(
            [compare(job, given, folder) for job in given.jobs], infer_schema_length=None
        )
    print_table(table, decimals=2)
    if "command ratio" in table.columns:
        print("\nGeometric means:")
        print_table(table.select(pl.col("^.* ratio$").log().mean().exp()), decimals=1)


if __name__ == "__main__":
    main()
