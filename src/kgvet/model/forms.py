"""The look of a fact's terms. The facts of one faulty program tend to look alike."""

import zlib

import numpy as np
import polars as pl

from kgvet.compute import IntArray
from kgvet.graph.graph import Graph

_TERM = pl.col("term")
_NAMESPACE = _TERM.str.extract(r"^([a-z]+://[^/]+/(?:[A-Za-z]+/)?(?:\w+:)?|[^/\s\"]*:)")
_PATTERN = (
    _TERM.str.head(40)
    .str.replace_all(r"[A-Z][^\W\d]*", "A")
    .str.replace_all(r"[^\W\dA]+", "a")
    .str.replace_all(r"\d+", "9")
    .str.replace_all(r"(?: [Aa])+", " a")
    .str.head(4)
)
"""How a text starts, with "A" for a capitalised word, "a" for any other, and "9" for a number."""

_FORM = pl.coalesce(
    pl.when(_TERM.str.contains(r"^[a-z]+://|^\w+:\w")).then(_NAMESPACE),
    _TERM.str.extract(r'"\^\^(\S+)$'),
    _PATTERN,
)


def forms_of(graph: Graph, facts: IntArray) -> IntArray:
    """For facts of one relation: a hash of the object's form, and of the relation's namespace."""
    forms = np.zeros((len(facts), 2), np.int32)
    if len(facts):
        objects, back = np.unique(facts[:, 2], return_inverse=True)
        forms[:, 0] = _hashes(graph.entities.terms(objects), _FORM)[back]
        forms[:, 1] = _hashes(graph.relations.terms(facts[:1, 1]), _NAMESPACE)
    return forms


def _hashes(terms: pl.Series, form: pl.Expr) -> IntArray:
    texts = terms.to_frame("term").select(form.fill_null("")).to_series()
    numbers = {text: zlib.crc32(text.encode()) >> 1 for text in texts.unique()}
    return texts.replace_strict(numbers, return_dtype=pl.Int32).to_numpy()
