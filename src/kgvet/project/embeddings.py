"""A project's embeddings."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kgvet.compute import FloatArray
from kgvet.embedding.evaluation import LinkPrediction, link_prediction
from kgvet.embedding.vectors import aligned
from kgvet.errors import require_choice
from kgvet.extras import has_extra, how_to_install, load_pytorch
from kgvet.formats.sources import Source, read_facts
from kgvet.formats.vectors import Matrix, Terms, read_matrix, read_terms
from kgvet.progress import progress_bar
from kgvet.project.paths import PathLike
from kgvet.settings import BROUGHT, MODELS, EmbeddingSettings
from kgvet.store.contents import Contents, embedding_parts
from kgvet.store.folder import Folder

if TYPE_CHECKING:
    from kgvet.embedding.trainer import Training

_log = logging.getLogger("kgvet")


class Embeddings:
    def __init__(self, folder: Folder, contents: Contents) -> None:
        self._folder, self._contents = folder, contents

    def train(self, settings: EmbeddingSettings) -> Training:
        load_pytorch("training an embedding")
        graph = self._contents.graph()
        with progress_bar("Embedding") as report:
            from kgvet.embedding.trainer import train

            embedding, training = train(graph, settings, self._contents.names(), report)
        details = asdict(training) | {"settings": asdict(settings)}
        self._folder.save(embedding_parts(embedding, graph, details))
        return training

    def provide(self, model: str | None, latest: bool) -> bool:
        """Train a model as it was last trained, unless the present graph has it; say if so."""
        graph, parts = self._contents.graph(), self._folder.embeddings()
        present = self._contents.trained_models(graph)
        if model is None:
            earlier = [each for each in parts if each != BROUGHT]
            model = (present or earlier or [EmbeddingSettings().model])[-1]
        require_choice("model", model, MODELS)
        if model not in present:
            before = parts[model].details["settings"] if model in parts else {"model": model}
            self.train(EmbeddingSettings.of(before))
        elif latest and model != list(self._folder.embeddings(graph.fingerprint))[-1]:
            embedding = self._contents.embedding(graph, model)
            self._folder.save(embedding_parts(embedding, graph, parts[model].details))
        return model not in present

    def train_due(self) -> bool:
        """Train what the present graph lacks, if PyTorch is there; and say if any was trained."""
        if (due := self._due()) and not has_extra("embed"):
            _log.warning(
                f"Going on without an embedding, which needs an extra. {how_to_install('embed')}"
            )
            return False
        for settings in due:
            self.train(settings)
        return bool(due)

    def _due(self) -> list[EmbeddingSettings]:
        """What the present graph lacks: the latest model, and those that mining last used.

        Each has the settings that it was last trained with. A project that has never had one needs
        none, unless it remembers to embed.
        """
        parts, mined = self._folder.embeddings(), self._folder.parts().get("rules")
        present = self._folder.embeddings(self._contents.graph().fingerprint)
        trained = [model for model in parts if model != BROUGHT]
        if not self._folder.memory.settings().get("embed", bool(trained)):
            return []
        if not trained:
            return [] if present else [EmbeddingSettings()]
        used = mined.details["settings"].get("scorers", ()) if mined else ()
        wanted = [m for m in trained if m in used or (m == trained[-1] and not present)]
        due = (parts[model].details["settings"] for model in wanted if model not in present)
        return [EmbeddingSettings.of(settings) for settings in due]

    def link_prediction(
        self, test: Source, known: PathLike | Sequence[Source], model: str | None
    ) -> LinkPrediction:
        graph = self._contents.graph()
        embedding = self._contents.embedding(graph, model)
        tested = read_facts([test])
        others = [known] if isinstance(known, str | os.PathLike | pl.DataFrame) else known or ()
        return link_prediction(embedding, graph, tested, read_facts([tested, *others]))

    def vectors(self, model: str | None) -> tuple[list[str], FloatArray]:
        graph = self._contents.graph()
        matrix = np.array(self._contents.vectors(graph, model).matrix)
        return graph.entities.table["term"].to_list(), matrix

    def load_vectors(self, terms: Terms, matrix: Matrix) -> None:
        graph = self._contents.graph()
        vectors = aligned(read_terms(terms), read_matrix(matrix), graph)
        details = {"model": BROUGHT, "dimensions": vectors.matrix.shape[1]}
        self._folder.save(embedding_parts(vectors, graph, details))
