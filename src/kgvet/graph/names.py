"""Names and descriptions, which are for display and for SSP."""

import re
from dataclasses import dataclass, field

import polars as pl

from kgvet.graph.terms import IRI, LITERAL
from kgvet.graph.vocabulary import TermTable

_SCHEMA = dict.fromkeys(("term", "name", "description"), pl.String)


@dataclass(frozen=True, eq=False)
class Names:
    texts: TermTable = field(default_factory=lambda: TermTable(pl.DataFrame(schema=_SCHEMA)))

    @property
    def table(self) -> pl.DataFrame:
        """Columns term, name and description, sorted by term. Either text may be null."""
        return self.texts.whole

    def updated(self, column: str, texts: pl.DataFrame) -> Names:
        """With the texts of a table of (term, `column`). A term's first text there wins."""
        texts = texts.unique("term", keep="first", maintain_order=True)
        return Names(TermTable(self.table.update(texts, on="term", how="full").sort("term")))

    def overlaid(self, other: Names) -> Names:
        """With the other's texts in place of these, where it has any."""
        if other.table.is_empty():
            return self
        return Names(TermTable(self.table.update(other.table, on="term", how="full").sort("term")))

    def without_blank_nodes(self) -> Names:
        return Names(TermTable(self.table.filter(~pl.col("term").str.starts_with("_:"))))

    def name(self, term: str) -> str:
        """The given name; else a literal's text, an IRI's last part, or the term itself."""
        if name := self._text(term, "name"):
            return name
        if literal := re.match(LITERAL, term):
            return literal[1]
        if re.match(IRI, term):
            return re.split("[/#]", term.rstrip("/#"))[-1]
        return term

    def description(self, term: str) -> str | None:
        """None also where it only repeats the name."""
        text = self._text(term, "description")
        return None if text == self._text(term, "name") else text

    def descriptions(self, terms: pl.Series) -> pl.Series:
        """Null where a term has none."""
        table = terms.to_frame("term").join(self.table, "term", "left", maintain_order="left")
        return table["description"]

    def _text(self, term: str, column: str) -> str | None:
        (row,) = self.texts.rows([term])
        return self.texts.cell(int(row), column) if row >= 0 else None
