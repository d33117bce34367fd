"""Entities' descriptions as vectors of topics."""

import warnings

import numpy as np
import polars as pl
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from kgvet.compute import FloatArray
from kgvet.errors import KgvetError

_MOST_WORDS, _ROUNDS = 20_000, 20


def topics(descriptions: pl.Series, count: int, seed: int) -> FloatArray:
    """Rows of unit length, by NMF on TF-IDF. An entity without words gets zeros."""
    numbers: dict[str, int] = {}
    text_of = [numbers.setdefault(text or "", len(numbers)) for text in descriptions]
    try:
        words = TfidfVectorizer(max_features=_MOST_WORDS, dtype=np.float32).fit_transform(numbers)
    except ValueError:  # It found no word.
        raise KgvetError(
            "SSP needs descriptions, and no entity of the graph has one.\n"
            "Load some with --descriptions, or choose transe, which is SSP without text."
        ) from None
    found = min(count, *words.shape)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        weights = NMF(found, init="nndsvd", max_iter=_ROUNDS, random_state=seed).fit_transform(
            words
        )
    return np.pad(normalize(weights), ((0, 0), (0, count - found)))[text_of]
