"""PyKEEN's ComplEx, scored by PyKEEN after each epoch."""

import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ComplEx
from pykeen.regularizers import PowerSumRegularizer
from pykeen.training import LCWATrainingLoop
from pykeen.triples import TriplesFactory


def epochs(
    data: Path, dimensions: int = 256, batch: int = 256, rate: float = 0.1, penalty: float = 0.003
) -> Iterator[dict]:
    """The defaults are the quickest to learn of some 20 settings tried on CoDEx-S.

    The seconds leave out the scoring.
    """
    train = TriplesFactory.from_path(data / "train.tsv.gz", create_inverse_triples=True)
    numbers = {"entity_to_id": train.entity_to_id, "relation_to_id": train.relation_to_id}
    valid, test = (
        TriplesFactory.from_path(data / f"{split}.tsv.gz", **numbers).mapped_triples
        for split in ("valid", "test")
    )

    def small(tensor: torch.Tensor) -> torch.Tensor:
        return torch.nn.init.normal_(tensor, std=0.01)

    model = ComplEx(
        triples_factory=train,
        embedding_dim=dimensions,
        loss="crossentropy",
        entity_initializer=small,
        relation_initializer=small,
        regularizer=PowerSumRegularizer,
        regularizer_kwargs={"weight": penalty, "p": 3.0},
        random_seed=0,
    )
    loop = LCWATrainingLoop(
        model=model,
        triples_factory=train,
        optimizer=torch.optim.Adagrad(model.parameters(), lr=rate),
        automatic_memory_optimization=False,
    )
    seconds, known = 0.0, [train.mapped_triples, valid]
    for epoch in count(1):
        began = time.perf_counter()
        loop.train(
            train, epoch, batch, continue_training=epoch > 1, use_tqdm=False, pin_memory=False
        )
        seconds += time.perf_counter() - began
        scores = RankBasedEvaluator().evaluate(
            model, test, additional_filter_triples=known, batch_size=512, use_tqdm=False
        )
        yield {"epochs": epoch, "seconds": seconds, "MRR": scores.get_metric("mrr")}
