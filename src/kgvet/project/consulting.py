"""Puts facts to a judge, in rounds that each build on the opinions before them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgvet.arrays import rows_among
from kgvet.compute import BoolArray
from kgvet.errors import KgvetError
from kgvet.formats.opinions import read_opinions
from kgvet.formats.sources import Source
from kgvet.graph.fact import FACT, Triple
from kgvet.graph.graph import Graph, fact_table
from kgvet.judges.judge import FunctionJudge, Judge, TableJudge
from kgvet.model.appraisals import Appraisals
from kgvet.progress import progress_bar
from kgvet.project.models import Models
from kgvet.repair.consultation import chosen
from kgvet.settings import ConsultSettings
from kgvet.store.contents import Contents
from kgvet.store.folder import Folder
from kgvet.validation.belief import Belief
from kgvet.validation.review import Question

type JudgeLike = Judge | Callable[[Question], float | None] | Source

_log = logging.getLogger("kgvet")
_ROUNDS, _SMALLEST_ROUND = 5, 200


@dataclass(frozen=True)
class Consulted:
    asked: int
    """The facts that this call put to the judge."""
    opinions: int
    """On how many of them it gave a probability."""


@dataclass(frozen=True)
class Outlook:
    """What a consultation would ask. Its later facts depend on the opinions on the first."""

    facts: int
    first: list[Question]


class Consulting:
    def __init__(self, folder: Folder, contents: Contents, models: Models) -> None:
        self._opinions, self._contents, self._models = folder.opinions, contents, models

    def as_judge(self, judge: JudgeLike) -> Judge:
        if isinstance(judge, Judge):
            return judge
        if callable(judge):
            return FunctionJudge(judge)
        table, graph = read_opinions(judge), self._contents.graph()
        table = table.with_columns(self._contents.lexicon().respelt(table.select(FACT)))
        if len(unknown := table.filter((graph.encode(table) < 0).any(axis=1))) == len(table):
            raise KgvetError("none of the table's facts is in the graph's own terms.")
        if len(unknown):
            _log.warning(
                f"{len(unknown):,} of the table's facts have a term that the graph lacks, and are "
                f"left out. The first: {' '.join(unknown.row(0)[:3])}"
            )
        return TableJudge(table)

    def outlook(self, judge: Judge, settings: ConsultSettings) -> Outlook:
        left = self._opinions.left_of(settings.name, settings.budget, settings.about)
        questions, open_ = self._round(judge, settings, left)
        return Outlook(min(left, open_), questions)

    def consult(self, judge: Judge, settings: ConsultSettings) -> Consulted:
        name, said = settings.name, list[float | None]()
        due = self._opinions.left_of(name, settings.budget, settings.about)
        self._opinions.begin(name, settings.budget, settings.about)
        with progress_bar("Consulting") as report:

            def keep(opinions: Sequence[tuple[Triple, float | None]]) -> None:
                self._opinions.add(name, opinions)
                said.extend(probability for _, probability in opinions)
                report(len(said) / due, f"{len(said):,} of {due:,} facts")

            while questions := self._round(judge, settings, due - len(said))[0]:
                judge.ask(questions, self._contents.names(), keep)
        return Consulted(len(said), sum(each is not None for each in said))

    def _round(
        self, judge: Judge, settings: ConsultSettings, left: int
    ) -> tuple[list[Question], int]:
        """Its questions, and how many facts are open."""
        if left <= 0:
            return [], 0
        belief = self._models.belief()
        model, graph = belief.model, belief.model.graph
        if (listed := judge.facts()) is None:
            plain, rows = model.appraisals(judged=False), model.appraisals()
        else:
            facts = np.unique(graph.encode(listed), axis=0)
            facts = facts[(facts >= 0).all(axis=1)]
            plain, rows = model.appraise(graph, facts, judged=False), model.appraise(graph, facts)
        open_ = self._are_open(belief, rows, settings)
        size = min(left, max(-(-settings.budget // _ROUNDS), _SMALLEST_ROUND))
        at = chosen(belief, plain, rows, open_, size, settings.about)
        return _questions(graph, rows[at]), int(open_.sum())

    def _are_open(self, belief: Belief, rows: Appraisals, settings: ConsultSettings) -> BoolArray:
        """Less the facts that the judge has had, or a person has settled, or a dump has undone."""
        graph, dump = belief.model.graph, self._contents.dump()
        asked = [row[:3] for row in self._opinions.rows() if row[3] == settings.name]
        answered = [answer.fact for answer in belief.answers() if answer.verdict is not None]
        barred = pl.concat([dump.dropped.select(FACT), dump.negated]).collect()
        closed = graph.encode(pl.concat([fact_table([*asked, *answered]), barred]))
        is_blank = graph.entities.table["term"].str.starts_with("_:").to_numpy()
        open_ = ~is_blank[rows.facts[:, 0]] & ~is_blank[rows.facts[:, 2]]
        open_ &= rows_among(rows.facts, closed[(closed >= 0).all(axis=1)]) < 0
        if settings.about != "both":
            open_ &= rows.known == (settings.about == "graph")
        return np.asarray(open_)


def _questions(graph: Graph, rows: Appraisals) -> list[Question]:
    """They have no rule, since the model has weighed the graph's evidence already."""
    facts = graph.decode(rows.facts)
    details = graph.provenance.of_many(facts.filter(rows.known)) if graph.provenance else {}
    return [
        Question(s, r, o, known, details=details.get((s, r, o), ()))
        for (s, r, o), known in zip(facts.rows(), rows.known.tolist(), strict=True)
    ]
