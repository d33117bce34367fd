"""Draws the four experiments of the COLT paper, and a calibration plot, from noted trials."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from matplotlib.ticker import PercentFormatter
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from benchmarks.trials import PLAIN
from kgvet.settings import STRATEGIES

METHODS = (*STRATEGIES, *PLAIN)
DASHES = ("-", "--", ":", "-.")


def draw(rows: pl.DataFrame, training_share: float, path: Path) -> None:
    figure, axes = plt.subplots(2, 4, figsize=(17, 8.5), layout="constrained")
    roc, strategies, error, calibration, *quality, legend = axes.flat
    split = pl.col("share").eq_missing(training_share)
    for (method,), own in rows.group_by("method", maintain_order=True):
        colour = {"color": f"C{METHODS.index(method)}"}
        style = colour | {"label": method, "linestyle": ":" if method in PLAIN else "-"}
        default = own.filter(strategy="default")
        error.plot(*_means(default.filter(pl.col("share").is_null()), "answers", "error"), **style)
        for axis, column in zip(quality, ("precision", "recall", "f1"), strict=True):
            axis.plot(*_means(default, "share", column), **style)
        if method in PLAIN:
            continue
        _roc(roc, own.filter(split), method, colour)
        if method in ("evidence", "colt-gp"):
            for dashes, name in zip(DASHES, STRATEGIES[method], strict=False):
                runs = own.filter(~split, strategy="default" if dashes == "-" else name)
                strategies.plot(
                    *_means(runs, "share", "f1"), dashes, label=f"{method}, {name}", **colour
                )
        unasked = default.filter(share=0.05).select(pl.col("truths", "probabilities").explode())
        true, said = calibration_curve(*unasked.drop_nulls(), n_bins=10)
        calibration.plot(said, true, marker=".", **style)

    for axis in (roc, calibration):
        axis.plot([0, 1], [0, 1], color="lightgrey", zorder=0)
    roc.set(title="ROC after training on 70%", xlabel="false positives", ylabel="true positives")
    strategies.set(title="F1 by strategy", xlabel="share answered")
    error.set(title="Error of the confidence", xlabel="answers", ylim=(0, None))
    calibration.set(title="Calibration with 5% answered", xlabel="probability", ylabel="share true")
    for axis, title in zip(quality, ("Precision", "Recall", "F1"), strict=True):
        axis.set(title=title, xlabel="share answered")
    for axis in (strategies.xaxis, error.yaxis, *(axis.xaxis for axis in quality)):
        axis.set_major_formatter(PercentFormatter(1))
    roc.legend()
    strategies.legend()
    legend.legend(*error.get_legend_handles_labels(), loc="center", fontsize="large")
    legend.axis("off")
    figure.suptitle(", ".join(rows["suite"].unique().sort()))
    figure.savefig(path, dpi=80)


def _means(rows: pl.DataFrame, x: str, y: str) -> list[pl.Series]:
    return rows.drop_nulls(x).group_by(x).agg(pl.col(y).mean()).sort(x).get_columns()


def _roc(axis: plt.Axes, rows: pl.DataFrame, method: str, colour: dict[str, str]) -> None:
    """The mean curve of the pools whose test part has both true and false facts."""
    grid = np.linspace(0, 1, 201)
    tests = (row for row in rows.select("truths", "probabilities").rows() if len(set(row[0])) == 2)
    mean = np.mean([np.interp(grid, *roc_curve(*test)[:2]) for test in tests], axis=0)
    axis.plot(grid, mean, label=f"{method}, AUC {np.trapezoid(mean, grid):.3f}", **colour)
