"""A project's embeddings."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kgvet.compute import FloatArray
from kgvet.embedding.evaluation import LinkPrediction, link_prediction
from kgvet.embedding.vectors import aligned
from kgvet.formats.sources import Source, read_facts
from kgvet.formats.vectors import Matrix, Terms, read_matrix, read_terms, write_vectors
from kgvet.progress import progress_bar
from kgvet.project.graph import GraphCalls, PathLike
from kgvet.settings import BROUGHT, EmbeddingSettings
from kgvet.store.contents import embedding_parts

if TYPE_CHECKING:
    from kgvet.embedding.trainer import Training


class EmbeddingCalls(GraphCalls):
    def embed(self, model: str = "complex", seed: int = 0, **settings: object) -> "Training":
        """Train an embedding, which then guides mining and reviews. Other models' are kept."""
        chosen = EmbeddingSettings.of({"model": model, "seed": seed}, settings)
        graph = self._contents.graph()
        with progress_bar("Embedding") as report:
            from kgvet.embedding.trainer import train

            embedding, training = train(graph, chosen, self.names(), report)
        details = asdict(training) | {"settings": asdict(chosen)}
        self._folder.save(embedding_parts(embedding, graph, details))
        return training

    def link_prediction(
        self, test: Source, known: PathLike | Sequence[Source] = (), model: str | None = None
    ) -> LinkPrediction:
        """Score the embedding on `test`, filtering by the graph, `test` and the `known` sources."""
        graph = self._contents.graph()
        embedding = self._contents.embedding(graph, model)
        tested = read_facts([test])
        others = [known] if isinstance(known, str | os.PathLike | pl.DataFrame) else known or ()
        return link_prediction(embedding, graph, tested, read_facts([tested, *others]))

    def vectors(self, model: str | None = None) -> tuple[list[str], FloatArray]:
        """The entities' terms, and a matrix with a row for each: a model's, or else the latest."""
        graph = self._contents.graph()
        matrix = np.array(self._contents.vectors(graph, model).matrix)
        return graph.entities.table["term"].to_list(), matrix

    def export_vectors(self, terms: PathLike, matrix: PathLike, model: str | None = None) -> None:
        """Write `vectors(model)` as a table of row numbers and terms, and a .npy file."""
        write_vectors(*self.vectors(model), self.outside(terms), self.outside(matrix))

    def load_vectors(self, terms: Terms, matrix: Matrix) -> None:
        """Review with entity vectors from elsewhere, until the next `embed`.

        `terms` names the rows: a list, a dict from term to row, or a file. `matrix` is an array, a
        tensor or a .npy file, and may be complex.
        """
        graph = self._contents.graph()
        vectors = aligned(read_terms(terms), read_matrix(matrix), graph)
        details = {"model": BROUGHT, "dimensions": vectors.matrix.shape[1]}
        self._folder.save(embedding_parts(vectors, graph, details))
