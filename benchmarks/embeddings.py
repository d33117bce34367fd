"""Times the embeddings, and scores them on link prediction.

    python -m benchmarks.embeddings SHARED quality GRAPH:MODEL... [--device cuda] [--lean]
        [--time-limit S]
    python -m benchmarks.embeddings SHARED pykeen GRAPH [--mrr GOAL...] [--time-limit S]
    python -m benchmarks.embeddings SHARED steps GRAPH

Training sees a graph's train file alone. Ranks are filtered by all of its files.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import torch

import kgvet
from benchmarks.tables import print_table
from kgvet import needs
from kgvet.embedding.models import ComplEx
from kgvet.embedding.ranking import both_ways
from kgvet.embedding.steps import BATCH, Stepper
from kgvet.formats.sources import read_facts
from kgvet.graph.building import build_graph


def trained(data: Path, model: str, **settings: object) -> dict:
    texts = data / "descriptions.tsv.gz"
    known = [*data.glob("valid*0.tsv.gz"), *data.glob("heldout*")]
    with tempfile.TemporaryDirectory() as folder:
        project = kgvet.Project.create(
            folder, data / "train.tsv.gz", descriptions=texts if texts.exists() else None
        )
        began = time.perf_counter()
        epochs = project.embed(model, **settings).epochs
        seconds = time.perf_counter() - began
        test = next(
            path for path in (data / "test.tsv.gz", data / "test2000.tsv.gz") if path.exists()
        )
        scores = project.link_prediction(test, known or [data / "valid.tsv.gz"])
    return {"epochs": epochs, "seconds": seconds, "MRR": scores.mrr, "hits@10": scores.hits_at_10}


def quality(given: argparse.Namespace) -> Iterator[dict]:
    if given.lean:
        needs.LEAN_ABOVE = 0
    for graph, model in (job.split(":") for job in given.jobs):
        settings = {"device": given.device, "time_limit": given.time_limit, "seed": given.seed}
        yield {"graph": graph, "model": model} | trained(
            given.shared / "data" / graph, model, **settings
        )


def pykeen(given: argparse.Namespace) -> Iterator[dict]:
    """When each tool first reaches each MRR. Only kgvet's time includes its checks."""
    from benchmarks.peer_pykeen import epochs

    data = given.shared / "data" / given.jobs[0]
    trained(
        data, "complex", epochs=1
    )  # Loads the libraries, as PyKEEN's are before its clock runs.
    runs = {
        "kgvet": (trained(data, "complex", epochs=n) for n in (1, 2, 3, 4, 6, 8, 12, 16, 24)),
        "PyKEEN": epochs(data),
    }
    for tool, run in runs.items():
        goals = sorted(given.mrr)
        for row in run:
            late = row["seconds"] > (given.time_limit or 600)
            while goals and (late or row["MRR"] >= goals[0]):
                reached = {key: row[key] for key in ("epochs", "seconds", "MRR")}
                yield {"tool": tool, "goal": goals.pop(0)} | reached
            if not goals:
                break


def steps(given: argparse.Namespace) -> Iterator[dict]:
    """On growing parts of one graph."""
    table = read_facts([given.shared / "data" / given.jobs[0] / "facts.tsv.gz"])
    for share in (64, 16, 4, 1):
        graph, rng = build_graph([table[::share]]), np.random.default_rng(0)
        model, examples = ComplEx(2 * len(graph.relations), 256), both_ways(graph.facts)
        rows = model.first_rows(graph.entities.table["term"]).to(given.device)
        stepper, times = Stepper(model.to(given.device), rows, examples, 0.2, rng), []
        for batch in rng.integers(len(examples), size=(200, BATCH)):
            began = time.perf_counter()
            stepper.step(examples[batch])
            times.append(time.perf_counter() - began)
        yield {"entities": len(graph.entities), "ms a step": 1000 * float(np.median(times))}


def main() -> None:
    experiments = {experiment.__name__: experiment for experiment in (quality, pykeen, steps)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("jobs", nargs="+")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--lean", action="store_true")
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mrr", type=float, nargs="+", default=[0.4, 0.42, 0.44])
    given = parser.parse_args()
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
    print_table(pl.DataFrame(list(experiments[given.experiment](given))))


if __name__ == "__main__":
    main()
