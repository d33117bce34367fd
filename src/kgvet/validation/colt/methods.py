"""The validator for each of COLT's methods. Each imports its libraries only when it is chosen."""

from kgvet.embedding.vectors import Vectors
from kgvet.errors import KgvetError
from kgvet.extras import load_pytorch
from kgvet.settings import ReviewSettings
from kgvet.validation.pool import Pool
from kgvet.validation.validator import Validator

MAX_COLT_FACTS = 1_000_000


def colt_validator(pool: Pool, embedding: Vectors | None, settings: ReviewSettings) -> Validator:
    method = settings.method
    if method == "colt-gp":
        load_pytorch("the method colt-gp")
    if embedding is None:
        raise KgvetError(f"the method {method} needs an embedding of the graph. Run embed first.")
    if len(pool.facts) > MAX_COLT_FACTS:
        raise KgvetError(f"the method {method} takes up to {MAX_COLT_FACTS:,} facts. Use evidence.")
    vectors = embedding.of(pool.facts[:, ::2]).reshape(len(pool.facts), -1)
    if method == "colt-gp":
        from kgvet.validation.colt.deep_kernel import DeepKernel

        return DeepKernel(vectors, settings)
    if method == "colt-mc":
        from kgvet.validation.colt.coverage import MaximumCoverage

        return MaximumCoverage(vectors, settings)
    from kgvet.validation.colt.baselines import Baseline

    return Baseline(vectors, settings)
