"""A small real graph with gaps and errors, and its answer key.

`geography.tsv` comes from GeoNames (CC BY 4.0) by way of `scripts/make_demo.py`.
"""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import polars as pl

from kgvet.errors import KgvetError
from kgvet.formats.output import write_whole
from kgvet.formats.patches import table_bytes
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import fact_table
from kgvet.project import Project
from kgvet.store.folder import Folder

_NAMES = {
    "continent": "is in continent",
    "country": "is in country",
    "capital": "has capital",
    "currency": "pays in",
    "language": "has main language",
    "timeZone": "has time zone",
}


@dataclass(frozen=True)
class World:
    shown: frozenset[Triple]
    true: frozenset[Triple]

    @classmethod
    def load(cls) -> World:
        table = pl.read_csv(files(__name__).joinpath("geography.tsv").read_bytes(), separator="\t")

        def without(status: str) -> frozenset[Triple]:
            return frozenset(table.filter(pl.col("status") != status).select(FACT).iter_rows())

        return cls(shown=without("withheld"), true=without("planted"))

    @property
    def withheld(self) -> int:
        return len(self.true - self.shown)

    @property
    def planted(self) -> int:
        return len(self.shown - self.true)

    def is_true(self, fact: Triple) -> bool:
        return fact in self.true

    def answer_key(self) -> pl.DataFrame:
        """The verdict on each pairing of a relation's subjects and objects."""
        everything = fact_table(self.true | self.shown)
        subjects, objects = (everything.drop(end).unique() for end in ("object", "subject"))
        true = fact_table(self.true).with_columns(verdict=pl.lit("yes"))
        return subjects.join(objects, "relation").join(true, FACT, "left").fill_null("no")

    def write(self, folder: Path) -> list[Path]:
        """The graph and its answer key."""
        graph, key = fact_table(self.shown), self.answer_key()
        tables = {folder / "countries.tsv": graph, folder / "answers.tsv": key}
        for path in (path for path in tables if path.exists()):
            raise KgvetError(f"{path} exists already. Move it, or go to another folder.")
        for path, table in tables.items():
            write_whole(path, table_bytes(table.sort(FACT), "tsv"))
        return list(tables)

    def project(self, path: Path) -> Project:
        """The demo's project: a new one, or the one that an earlier demo left."""
        if not Folder.exists(path):
            return Project.create(path, self.shown, names=_NAMES)
        project = Project.open(path)
        if set(project.facts().iter_rows()) != self.shown:
            raise KgvetError(f"{path} holds another project. Give the demo its own folder with -p.")
        return project
