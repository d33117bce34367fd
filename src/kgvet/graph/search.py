"""Finds facts, rules and terms by the words that a reader sees.

Each word of a query must start a word of a name, or of a term's last part. Letter case and accents
do not count. In scripts that have no spaces, a word may start anywhere.
"""

from functools import lru_cache

import numpy as np
import polars as pl

from kgvet.compute import IntArray
from kgvet.graph.graph import Graph
from kgvet.graph.names import Names
from kgvet.graph.terms import IRI_START, LITERAL
from kgvet.graph.vocabulary import Vocabulary

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_STROKED = dict(zip("øłđðħı", "olddhi", strict=True)) | {"ß": "ss", "æ": "ae", "œ": "oe", "ς": "σ"}
"""The letters that Unicode does not take apart into a plain one and a mark."""


def matching(table: pl.DataFrame, terms: pl.Expr, names: Names, query: str) -> pl.DataFrame:
    """The rows in which the query is found. `terms` gives a list of terms for each row."""
    if not (patterns := _patterns(query)):
        return table
    pairs = table.select(term=terms).with_row_index("row").explode("term", empty_as_null=False)
    texts = _texts(pairs["term"].drop_nulls().unique(), names)
    for pattern in patterns:
        found = pairs.join(texts.filter(pl.col("text").str.contains(pattern)), "term", "semi")
        pairs = pairs.join(found, "row", "semi")
    return table[pairs["row"].unique().sort()]


def find_relations(graph: Graph, names: Names, query: str) -> pl.DataFrame:
    """Each `term` that fits and its number of `facts`, the best fit first."""
    return _found(graph.relations, graph.relation_sizes, names, query)


def find_entities(graph: Graph, names: Names, query: str, likely: IntArray) -> pl.DataFrame:
    """As `find_relations`. `facts` counts how often an entity is among the `likely` ones."""
    return _found(graph.entities, np.bincount(likely, minlength=len(graph.entities)), names, query)


def _found(vocabulary: Vocabulary, facts: IntArray, names: Names, query: str) -> pl.DataFrame:
    table = _all_texts(vocabulary, names).with_columns(facts=facts)
    table = table.filter(True, *(pl.col("text").str.contains(each) for each in _patterns(query)))
    is_exact = pl.col("text").str.starts_with(_folded(pl.lit(query.strip())) + "\n")
    order = pl.col("facts") == 0, ~is_exact, -pl.col("facts"), pl.col("text").str.len_bytes()
    return table.sort(order, maintain_order=True).select("term", "facts")


@lru_cache(2)
def _all_texts(vocabulary: Vocabulary, names: Names) -> pl.DataFrame:
    return _texts(vocabulary.table["term"], names)


def _texts(terms: pl.Series, names: Names) -> pl.DataFrame:
    """Each `term` and the `text` to search: its name, that with camelCase split, and its id."""
    own = pl.coalesce(pl.col("term").str.extract(LITERAL), _local_name(pl.col("term")))
    name = pl.coalesce("name", own)
    split = name.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    table = terms.to_frame("term").join(names.table, "term", "left", maintain_order="left")
    return table.select("term", text=_folded(pl.concat_str(name, split, own, separator="\n")))


def _patterns(query: str) -> list[str]:
    """Gives a pattern for each word, less the signs around it. Signs alone are found as typed."""
    typed = pl.DataFrame({"word": query.split()}, {"word": pl.String})
    word = _folded(_local_name(pl.col("word").str.strip_chars("<>")))
    bare = word.str.replace_all(r"^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$", "")
    edge = pl.lit(rf"(?:^|[^\p{{L}}\p{{N}}]|[{_UNSPACED}])")
    start = pl.when(bare.str.contains(f"^[{_UNSPACED}]")).then(pl.lit("")).otherwise(edge)
    words = typed.filter(bare != "").select(start + bare.str.escape_regex())
    return (words if len(words) else typed.select(word.str.escape_regex())).to_series().to_list()


def _local_name(term: pl.Expr) -> pl.Expr:
    return term.str.replace(rf"{IRI_START}\S*[/#]([^/#])", "$1")


def _folded(text: pl.Expr) -> pl.Expr:
    plain = text.str.normalize("NFKD").str.replace_all(r"\p{Mn}", "").str.to_lowercase()
    return plain.str.replace_many(_STROKED)
