"""What the sources say of each fact besides stating it, such as its sentence and its score."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from kgvet.graph.fact import FACT, Triple

OTHER = "other:"
"""Starts the name of each column that holds one of a source's other columns."""

type Details = tuple[tuple[str, str], ...]

_SCORES = (r"(?:\w*[_ ])?(?:confidence|conf|score|probability|prob|certainty)", "strength|weight")
_ORIGINS = (
    r"(?:source[_ ]?)?(?:doc|document|file|paper|article)(?:[_ ]?(?:id|name|path|title))?|pmid",
    r"(?:\w*[_ ])?(?:source|provenance|extractor)|provided_by|url",
    r"(?:source|chunk|text_unit)[_ ]?ids?",
)
_BOOKKEEPING = r"(?i)[~_:]?id|key|human_readable_id|combined_degree|negated"
_ROWS_SHOWN, _FEWEST_SCORES = 3, 20


@dataclass(frozen=True, eq=False)
class Provenance:
    rows: pl.LazyFrame
    """Each fact as often as the sources have it, with their `OTHER` columns."""
    companions: Collection[str] = ()
    """The headings of those that describe a term, and not the fact."""

    def of(self, fact: Triple) -> Details:
        """The heading and the text of each other cell of the fact's first few rows."""
        return self._details(self.rows.filter(**dict(zip(FACT, fact, strict=True)))).get(fact, ())

    def of_many(self, facts: pl.DataFrame) -> dict[Triple, Details]:
        return self._details(self.rows.join(facts.lazy(), FACT, "semi", maintain_order="left"))

    def _details(self, rows: pl.LazyFrame) -> dict[Triple, Details]:
        if not self._columns:
            return {}
        texts = pl.selectors.by_name(self._columns).cast(pl.String).head(_ROWS_SHOWN)
        found = rows.group_by(FACT).agg(texts.drop_nulls().unique(maintain_order=True)).collect()
        headings = [self._columns[name] for name in found.columns[3:]]
        return {
            row[:3]: tuple(
                (h, text) for h, own in zip(headings, row[3:], strict=True) for text in own
            )
            for row in found.iter_rows()
        }

    @property
    def evidence_headings(self) -> list[str]:
        """The headings of the score and origin columns, as far as there are any."""
        names = self._named(_SCORES), self._named(_ORIGINS)
        return [name.removeprefix(OTHER) for name in names if name]

    def evidence(self) -> pl.DataFrame:
        """Each fact once, with the `score` of its best row and the `origin` of its first.

        A score is the row's rank, spread evenly from -√3 to √3, or 0 if it has none. An origin is a
        number for its document or its source, from 1, or 0 if it has none.
        """
        score, origin = pl.lit(0.0), pl.lit(0)
        if name := self._named(_SCORES):
            number = pl.col(name).cast(pl.String).str.replace(",", ".").cast(float, strict=False)
            share = (number.fill_nan(None).rank() - 0.5) / number.fill_nan(None).count()
            score = pl.when(number.count() >= _FEWEST_SCORES).then(3**0.5 * (2 * share - 1))
        if name := self._named(_ORIGINS):
            origin = pl.col(name).rank("dense")
        rows = self.rows.select(*FACT, score=score, origin=origin.cast(pl.Int32))
        each = rows.group_by(FACT).agg(pl.max("score"), pl.col("origin").drop_nulls().first())
        return each.fill_null(0).collect()

    @cached_property
    def _columns(self) -> dict[str, str]:
        """The plain heading of each column that says something of the fact."""
        names = (name for name in self.rows.collect_schema() if name.startswith(OTHER))
        headings = {name: name.removeprefix(OTHER) for name in names}
        return {
            name: re.sub(r"^(?:properties|context|data)\.|(?<=.):\w+(?:\[\])?$", "", heading)
            for name, heading in headings.items()
            if heading not in self.companions and not re.fullmatch(_BOOKKEEPING, heading)
        }

    def _named(self, patterns: tuple[str, ...]) -> str | None:
        pairs = ((p, name, heading) for p in patterns for name, heading in self._columns.items())
        return next((n for p, n, heading in pairs if re.fullmatch(p, heading, re.I)), None)
