"""Incomplete graphs, each with the complete graph that it was cut from."""

import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

import kgvet
from kgvet.formats.sources import read_facts

FACT = ["subject", "relation", "object"]
_SPLITS = ("train", "heldout", "valid", "test", "facts")


@dataclass(frozen=True)
class Incomplete:
    """`name` is wiki44k, a suite's, or another graph's, which loses a fifth of each relation.

    With "dev-" in front, the truth is only that graph's visible part, and a fifth of it is removed
    again. Settings are chosen on those, so that no held-out fact has a say in them.
    """

    shared: Path
    name: str

    @property
    def data(self) -> Path:
        return self.shared / "data" / re.sub("^(dev-)?(hidden-|noisy-)?", "", self.name)

    @cached_property
    def truth(self) -> pl.DataFrame:
        """Only for scoring. It never reaches a project."""
        files = [path for split in _SPLITS if (path := self.data / f"{split}.tsv.gz").exists()]
        if self.name.startswith("dev-"):
            files = [Incomplete(self.shared, self.name.removeprefix("dev-")).visible()]
        return read_facts(files).unique().sort(FACT)

    def visible(self) -> pl.DataFrame | Path:
        if self.name == "wiki44k":
            return self.data / "train.tsv.gz"
        if not self.name.startswith(("hidden-", "noisy-")):
            place = pl.int_range(pl.len()).shuffle(seed=0) / pl.len()
            return self.truth.filter(place.over("relation") < 0.8)
        return self.shared / "suites" / self.name / "graph.tsv.gz"

    def project(self, out: Path, *models: str, types: bool = False, **training) -> kgvet.Project:
        sources = [self.visible(), *([self.data / "types.tsv.gz"] if types else [])]
        path = out / "projects" / (self.name + "-types" * types)
        texts = self.data / "descriptions.tsv.gz"
        return prepared(path, sources, models, texts if texts.exists() else None, **training)

    @cached_property
    def true_facts(self) -> set[tuple[str, str, str]]:
        return set(self.truth.iter_rows())


def prepared(
    path: Path, sources: list, models: tuple[str, ...], descriptions: Path | None = None, **training
) -> kgvet.Project:
    """A project of the sources with these models, which are kept for later runs."""
    if path.exists():
        (project := kgvet.Project.open(path)).load(*sources, descriptions=descriptions)
    else:
        project = kgvet.Project.create(path, *sources, descriptions=descriptions)
    for model in models:
        if model not in project.status()["models"]:
            print(f"{path.name}: {project.embed(model, **training)}", file=sys.stderr)
    return project
