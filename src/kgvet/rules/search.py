"""Finds rules by the words of their sentences."""

import polars as pl

from kgvet.graph.names import Names
from kgvet.graph.search import matching
from kgvet.rules.parser import printed_tokens

_SENTENCE_WORDS = frozenset(
    {"if", "and", "or", "then", "unless", "it", "is", "false", "never", "holds", "that", "there"}
    | {"must", "be", "with", "may", "have", "no", "other", "such", "something"}
)
"""The words that a rule's sentence has, and its text lacks."""


def rules_matching(rules: pl.DataFrame, names: Names, query: str) -> pl.DataFrame:
    """The rows whose `rule` or `id` has each word of the query, as `kgvet.graph.search` says."""
    telling = [word for word in query.split() if word.lower() not in _SENTENCE_WORDS]
    terms = printed_tokens(pl.col("rule") + " " + pl.col("id"))
    return matching(rules, terms, names, " ".join(telling) or query)
