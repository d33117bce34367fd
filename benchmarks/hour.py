"""What a budget of answers buys: the right changes in the default patch.

    python -m benchmarks.hour SHARED [GRAPH...] [--budgets 300 1000] [--seeds 5] [--anyburl JAR]

A GRAPH is a suite's, such as hidden-wiki44k; or a complete one, which is damaged as the suites are.
The reviewer says yes to the facts of the complete graph, so these labels are generated.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import kgvet
from benchmarks.graphs import FACT, Incomplete
from benchmarks.suites import damaged
from benchmarks.tables import print_table
from kgvet.formats.rules_in import read_rules
from kgvet.formats.sources import read_facts

SUITES = ["hidden-wiki44k", "hidden-fb15k-237", "hidden-codex-m"]
EVERY, LEARNING_SECONDS = 20, 30
Truth = set[tuple[str, str, str]]


def visible_facts(graph: Incomplete) -> pl.DataFrame:
    if graph.name.startswith("hidden-"):
        return read_facts([graph.visible()])
    return damaged(graph.truth, "random", 0.03, np.random.default_rng(2027))


def curated(project: kgvet.Project, true: Truth, budget: int, seed: int) -> Iterator[dict]:
    """The patch after every few answers."""
    work, answers = project.curate(budget, seed=seed), 0
    while True:
        if question := work.ask():
            work.answer(question, question.fact in true)
            answers += 1
        if question is None or (seed == 0 and answers % (EVERY * (1 + budget // 500)) == 0):
            patch = project.patch()
            is_right = [(row[:3] in true) == (row[3] == "add") for row in patch.iter_rows()]
            right = pl.Series(is_right, dtype=pl.Boolean)
            yield {
                "answers": answers if question else budget,
                "right": right.sum(),
                "precision": right.filter(patch["basis"] == "certified").mean(),
                "last": question is None,
            }
        if question is None:
            return


def anyburl_list(jar: Path, facts: pl.DataFrame, project: kgvet.Project, most: int) -> list[tuple]:
    """The new facts of its rules, by its own confidence of the best one, smoothed as it does."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        facts.write_csv(folder / "train", separator="\t", include_header=False, quote_style="never")
        settings = {"PATH_TRAINING": "train", "PATH_OUTPUT": "rules", "WORKER_THREADS": 2}
        settings["SNAPSHOTS_AT"] = LEARNING_SECONDS
        (folder / "settings").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
        learn = ["java", "-cp", jar.resolve(), "de.unima.ki.anyburl.Learn", "settings"]
        subprocess.run(learn, cwd=folder, stdout=subprocess.DEVNULL)  # It ends with status 1.
        rows = [line.split("\t") for line in next(folder.glob("rules-*")).read_text().splitlines()]
        rows = [row for row in rows if int(row[0]) > int(row[1])]
        rows.sort(key=lambda row: -int(row[1]) / (int(row[0]) + 5))
        (folder / "best").write_text("".join("\t".join(row) + "\n" for row in rows[: 5 * most]))
        rules, _ = read_rules(folder / "best", None)
    listed: dict[tuple, None] = {}
    for rule in rules:
        # In AnyBURL a variable never stands for one of the rule's constants.
        constants = [term for atom in (rule.head, *rule.body) for term in atom.constants]
        among = pl.sum_horizontal(pl.col("subject", "object").is_in(constants))
        new = project.instances(rule).filter(among == len(rule.head.constants), known=False)
        listed |= dict.fromkeys(new.select(FACT).rows())
        if len(listed) >= most:
            break
    return list(listed)


def runs(graph: Incomplete, given: argparse.Namespace) -> Iterator[dict]:
    facts, true = visible_facts(graph), graph.true_facts
    with tempfile.TemporaryDirectory() as scratch:
        start = kgvet.Project.create(Path(scratch) / "start", facts)
        if given.embed:
            start.embed()
        start.curate(0)

        def fresh(name: str) -> kgvet.Project:
            return kgvet.Project.open(shutil.copytree(start.path, Path(scratch) / name))

        for budget in given.budgets:
            for seed in range(given.seeds):
                for row in curated(fresh(f"{budget}-{seed}"), true, budget, seed):
                    yield row | {"method": "curate", "budget": budget, "seed": seed}
        most, gains = max(given.budgets), {}
        # No set can be certified at a precision of 1, so this only confirms.
        work = fresh("confirming").curate(most, precision=1)
        questions = iter(lambda: (q := work.ask()) and (work.answer(q, q.fact in true), q)[1], None)
        gains["confirming"] = [(q.fact in true) != q.known for q in questions]
        if given.anyburl:
            listed = anyburl_list(given.anyburl, facts, start, most)
            gains["AnyBURL"] = [fact in true for fact in islice(listed, most)]
        for method, each in gains.items():
            for budget in given.budgets:
                for answers in range(budget, 0, -EVERY):
                    row = {"answers": answers, "right": sum(each[:answers])}
                    yield row | {
                        "method": method,
                        "budget": budget,
                        "seed": 0,
                        "last": answers == budget,
                    }


def draw(rows: pl.DataFrame, path: Path) -> None:
    """The first seed's run."""
    graphs = rows.filter(seed=0).partition_by("graph")
    figure, axes = plt.subplots(1, len(graphs), figsize=(4.5 * len(graphs), 3.6), squeeze=False)
    for axis, own in zip(axes[0], graphs, strict=True):
        own = own.filter((pl.col("method") == "curate") | (pl.col("budget") == pl.max("budget")))
        for (method, budget), line in own.group_by("method", "budget", maintain_order=True):
            label = f"curate, budget {budget:,}" if method == "curate" else method
            axis.plot(*line.sort("answers")["answers", "right"], label=label)
        axis.set(title=own["graph"][0], xlabel="answers", ylabel="right changes in the patch")
        axis.set(ylim=0, xlim=0)
    axes[0, 0].legend(frameon=False)
    figure.tight_layout()
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("graphs", nargs="*", default=SUITES)
    parser.add_argument("--budgets", type=int, nargs="+", default=[300, 1000])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--anyburl", type=Path, help="AnyBURL's jar, for its list as a baseline")
    parser.add_argument("--embed", action="store_true", help="train the default embedding first")
    parser.add_argument("--plot", type=Path, help="an image file to draw the runs in")
    given, rows = parser.parse_args(), []
    for name in given.graphs:
        for row in runs(Incomplete(given.shared, name), given):
            rows.append({"graph": name, "precision": None} | row)
            if row["last"]:
                print(rows[-1], file=sys.stderr)
    table = pl.DataFrame(rows, infer_schema_length=None)
    right, precision = pl.col("right"), pl.col("precision")
    print_table(
        table.filter("last")
        .group_by("graph", "budget", "method", maintain_order=True)
        .agg(
            right.mean().round().cast(int),
            least=right.min(),
            most=right.max(),
            certified_runs=precision.count(),
            worst_precision=precision.min(),
        )
    )
    if given.plot:
        draw(table, given.plot)


if __name__ == "__main__":
    main()
