"""The evaluation of the RuLES talk: how right the new facts of the best rules are.

    python -m benchmarks.hybrid SHARED [--graphs NAME...] [--models NAME...] [--device cuda]

It prints three tables, and draws precision against λ. docs/results/rules.md defines the figures.
"""

import argparse
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import kgvet
from benchmarks.graphs import FACT, Incomplete
from benchmarks.tables import print_table

TOPS, DRAWN_TOPS = (10, 20, 50), (5, 10, 20, 50, 100, 200)
WEIGHTS = np.linspace(0, 1, 11).round(1).tolist()
MEASURES = ("confidence", "pca_confidence")
FEWEST_ADDED = 10


class Judged:
    """Rules' new facts on one graph, and which of them the complete graph has."""

    def __init__(self, graph: Incomplete, project: kgvet.Project) -> None:
        @cache
        def new_facts(rule: str) -> dict[tuple, bool]:
            facts = project.instances(rule).filter(~pl.col("known")).select(FACT)
            return {fact: fact in graph.true_facts for fact in facts.iter_rows()}

        self.new_facts = new_facts

    def paper(self, rules: pl.DataFrame, tops: tuple[int, ...]) -> dict[int, float]:
        """The mean precision of the best rules that yield something new."""
        texts = rules.filter(pl.col("body_size") > pl.col("support"))["rule"][: max(tops)]
        return _means([np.mean(list(self.new_facts(text).values())) for text in texts], tops)

    def strict(self, rules: pl.DataFrame, tops: tuple[int, ...]) -> dict[int, float]:
        """Likewise of the rules that add enough to all those above them, on what they add."""
        made, precisions = set(), []
        for text in rules.filter(pl.col("body_size") > pl.col("support"))["rule"]:
            added = {fact: true for fact, true in self.new_facts(text).items() if fact not in made}
            made |= added.keys()
            if len(added) >= FEWEST_ADDED:
                precisions.append(np.mean(list(added.values())))
            if len(precisions) == max(tops):
                break
        return _means(precisions, tops)


def _means(precisions: list[float], tops: tuple[int, ...]) -> dict[int, float]:
    return {top: float(np.mean(precisions[:top])) for top in tops if top <= len(precisions)}


def rankings(project: kgvet.Project, judged: Judged, models: list[str]) -> Iterator[dict]:
    runs = {
        "confidence": {"embedding_weight": 0},
        "PCA confidence": {"embedding_weight": 0, "measure": "pca_confidence"},
        "listing, no embedding": {"embedding_weight": 0},
        "default": {"scorers": models[0]},
        "preset rules, λ = 0": {"preset": "rules", "embedding_weight": 0},
    }
    runs |= {f"preset rules, {m}": {"preset": "rules", "scorers": m} for m in models}
    if len(models) > 1:
        runs["preset rules, portfolio"] = {"preset": "rules", "scorers": models}
    for name, settings in runs.items():
        began = time.perf_counter()
        rules = project.mine(**settings, constraints=False)
        rules = project.listing() if name.startswith("listing") else rules
        row = {"ranking": name, "rules": len(rules), "seconds": time.perf_counter() - began}
        for measure in (judged.paper, judged.strict):
            row |= {f"{measure.__name__} {k}": mean for k, mean in measure(rules, TOPS).items()}
        yield row


def curves(project: kgvet.Project, judged: Judged, models: list[str]) -> Iterator[dict]:
    """One set of rules, ranked anew for each model, μ1 and λ."""
    for model in models:
        rules = project.mine("rules", scorers=model, prune="none")
        for measure in MEASURES:
            for weight in WEIGHTS:
                score = (1 - weight) * pl.col(measure) + weight * pl.col("embedding_quality")
                ranked = rules.sort(score, "support", "rule", descending=[True, True, False])
                point = {"model": model, "measure": measure, "weight": weight}
                for top, precision in judged.paper(ranked, DRAWN_TOPS).items():
                    yield point | {"top": top, "precision": precision}


def revisions(project: kgvet.Project, judged: Judged, model: str) -> Iterator[dict]:
    """What the best exception of each of the best rules removes, and what it leaves."""
    for name, preset in (("default", None), ("preset rules", "rules")):
        began = time.perf_counter()
        rules = project.mine(preset, exceptions=True, scorers=model).drop_nulls("improves")
        row = {"settings": name, "seconds": time.perf_counter() - began, "exceptions": len(rules)}
        best = rules.unique("improves", keep="first", maintain_order=True)
        for top in (20, 50, 200):
            before, after = {}, {}
            for plain, revised in best.select("improves", "rule")[:top].iter_rows():
                before |= judged.new_facts(plain)
                after |= judged.new_facts(revised)
            removed = [true for fact, true in before.items() if fact not in after]
            yield row | {
                "top": top,
                "removed": len(removed),
                "wrong of the removed": 1 - np.mean(removed),
                "wrong of the kept": 1 - np.mean(list(after.values())),
            }


def draw(points: pl.DataFrame, path: Path) -> None:
    rows, models = points.partition_by("graph", "measure"), points["model"].n_unique()
    figure, axes = plt.subplots(
        len(rows), models, figsize=(3.2 * models + 1.5, 2.7 * len(rows)),
        sharex=True, sharey="row", squeeze=False, layout="constrained",
    )  # fmt: skip
    for row, own_axes in zip(rows, axes, strict=True):
        for panel, axis in zip(row.partition_by("model"), own_axes, strict=False):
            for line in panel.partition_by("top"):
                (drawn,) = axis.plot(
                    line["weight"], line["precision"], label=f"top {line['top'][0]}"
                )
                axis.axhline(line["precision"][0], color=drawn.get_color(), lw=0.7, ls=":")
            axis.set_title(", ".join(panel.select("graph", "measure", "model").row(0)), size=10)
        own_axes[0].set_ylabel("precision of new facts")
    for axis in axes[-1]:
        axis.set_xlabel("λ (dotted: μ1 alone)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("--graphs", nargs="+", default=["wiki44k", "fb15k"])
    parser.add_argument(
        "--models", nargs="+", default=["complex", "transe", "hole", "hyper", "ssp"]
    )
    experiments = ["rankings", "curves", "revisions"]
    parser.add_argument(
        "--parts", dest="experiments", nargs="+", default=experiments, choices=experiments
    )
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--time-limit", type=float, help="seconds to train each model")
    parser.add_argument("--out", type=Path, default=Path("benchmarks/out"))
    given = parser.parse_args()

    training = {"device": given.device, "time_limit": given.time_limit}
    tables = {experiment: [] for experiment in given.experiments}
    for name in given.graphs:
        graph = Incomplete(given.shared, name)
        project = graph.project(given.out, *given.models, **training)
        judged = Judged(graph, project)
        for experiment in given.experiments:
            if experiment == "revisions":
                types = (graph.data / "types.tsv.gz").exists()
                typed = graph.project(given.out, given.models[0], types=types, **training)
                rows = revisions(typed, Judged(graph, typed), given.models[0])
            else:
                rows = (rankings if experiment == "rankings" else curves)(
                    project, judged, given.models
                )
            tables[experiment] += [{"graph": name} | row for row in rows]
    for experiment, rows in tables.items():
        if experiment == "curves":
            pl.DataFrame(rows).write_csv(given.out / "hybrid.csv")
            draw(pl.DataFrame(rows), given.out / "hybrid.png")
            print(f"Drew {given.out / 'hybrid.png'}")
        else:
            print_table(pl.DataFrame(rows))


if __name__ == "__main__":
    main()
