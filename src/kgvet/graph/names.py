"""Names and descriptions, which are for display and for SSP."""

import re
from dataclasses import dataclass, field

import polars as pl

from kgvet.graph.terms import IRI, LITERAL

_SCHEMA = dict.fromkeys(("term", "name", "description"), pl.String)


@dataclass(frozen=True, eq=False)
class Names:
    table: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_SCHEMA))
    """Columns term, name and description, sorted by term. Either text may be null."""

    def updated(self, column: str, texts: pl.DataFrame) -> "Names":
        """With the texts of a table of (term, `column`). A term's first text there wins."""
        texts = texts.unique("term", keep="first", maintain_order=True)
        return Names(self.table.update(texts, on="term", how="full").sort("term"))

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
        return self._text(term, "description")

    def descriptions(self, terms: pl.Series) -> pl.Series:
        """Null where a term has none."""
        table = terms.to_frame("term").join(self.table, "term", "left", maintain_order="left")
        return table["description"]

    def _text(self, term: str, column: str) -> str | None:
        terms = self.table["term"]
        at = terms.search_sorted(term)
        text: str | None = self.table[column][at] if at < len(terms) and terms[at] == term else None
        return text
