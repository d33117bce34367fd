"""The jobs that take a graph in: reading it on trial, loading it, and mining."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel, ConfigDict

from kgvet.arrays import spread
from kgvet.errors import KgvetError
from kgvet.formats.sources import read_texts
from kgvet.graph.dump import Difference
from kgvet.graph.graph import Graph
from kgvet.graph.search import find_relations
from kgvet.progress import progress_bar
from kgvet.project import Project
from kgvet.store.folder import Folder
from kgvet.web.views import Fact, Views
from kgvet.words import graph_in_words, reading_remarks

_RELATIONS_SHOWN = 12


class Options(BaseModel):
    """The settings of `kgvet load` that name no file and no host."""

    model_config = ConfigDict(extra="forbid")
    format: str | None = None
    layout: str | None = None
    columns: str | None = None
    relation: str | None = None
    name_column: str | None = None
    language: str | None = None
    encoding: str | None = None
    skip_bad_lines: bool | None = None
    replace: bool = False


class Intake(BaseModel):
    """Uploaded files, by their names, and how to read them."""

    graph: list[str] = []
    names: str | None = None
    descriptions: str | None = None
    options: Options = Options()


class RelationSample(BaseModel):
    facts: int
    example: Fact


class Change(BaseModel):
    added: int
    dropped: int
    is_one_graph: bool
    lost_relations: list[str]
    """The names of those that the new dump lacks altogether."""


class Understood(BaseModel):
    summary: str
    remarks: list[str]
    relations: list[RelationSample]
    """The largest."""
    more_relations: int
    has_names: bool
    change: Change | None
    """From the project's present dump."""


def read(path: Path, uploaded: Path, intake: Intake) -> Understood:
    """Stores nothing."""
    with _arguments(uploaded, intake) as (sources, given):
        details, graph, names, difference = Project.inspect(path, *sources, **given)
    views, relations = Views(names), find_relations(graph, names, "")
    change = (
        None
        if difference is None
        else Change(
            added=len(graph.facts) - difference.shared_facts,
            dropped=len(difference.lost),
            is_one_graph=difference.is_one_graph(),
            lost_relations=[views.term(term).name for term in _lost_relations(difference)],
        )
    )
    return Understood(
        summary=graph_in_words(dict(details)),
        remarks=reading_remarks(dict(details)),
        relations=[
            RelationSample(facts=facts, example=views.fact(_middle_fact(graph, term)))
            for term, facts in relations[:_RELATIONS_SHOWN].iter_rows()
        ],
        more_relations=len(relations[_RELATIONS_SHOWN:]),
        has_names=not names.table.is_empty(),
        change=change,
    )


def load(path: Path, uploaded: Path, intake: Intake) -> bool:
    """Whether the rules are still to be mined."""
    with _arguments(uploaded, intake) as (sources, given):
        if Folder.exists(path):
            Project.open(path).load(*sources, **given)
        else:
            del given["replace"]
            Project.create(path, *sources, **given)
    return not Project.open(path).is_mined()


def mine(path: Path) -> list[str]:
    """It also weighs the evidence, so that the first question comes at once."""
    steps = (project := Project.open(path)).prepare()
    with progress_bar("Ranking the rules"):
        project.listing()
    with progress_bar("Looking for likely changes"):
        project.changes(threshold=1)
    return steps


@contextmanager
def _arguments(uploaded: Path, intake: Intake) -> Iterator[tuple[list[Path], dict[str, Any]]]:
    """Names go as tables, so that the project does not remember an upload's passing path."""
    files = {path.name: path for path in uploaded.iterdir()}
    texts = {"name": intake.names, "description": intake.descriptions}
    if missing := [name for name in (*intake.graph, *texts.values()) if name and name not in files]:
        raise KgvetError(f"{missing[0]} has not been uploaded. Choose the files again.")
    try:
        tables = {f"{kind}s": read_texts(files[file], kind) for kind, file in texts.items() if file}
        options = intake.options.model_dump(exclude_none=True)
        yield [files[name] for name in intake.graph], tables | options
    except KgvetError as error:
        raise KgvetError(str(error).replace(f"{uploaded}{os.sep}", "")) from None


def _lost_relations(difference: Difference) -> pl.Series:
    before = difference.old.graph.relations.table["term"]
    return before.filter(difference.new.graph.relations.numbers(before) < 0)


def _middle_fact(graph: Graph, relation: str) -> tuple[str, str, str]:
    return graph.triple(spread(graph.facts_of(graph.relations.numbers([relation])[0]), 1)[0])
