"""What each job will need, reckoned from a graph's size.

The costs are those that `benchmarks/scale.py` measures. This module imports nothing heavy, since
`kgvet status` reads it.
"""

import os
from typing import NamedTuple

LEAN_ABOVE = 1 << 28
"""An embedding with more numbers than this is trained in one copy, not three."""

FACTS_AN_ENTITY = 5
"""Assumed for a graph that is not loaded yet."""

_MB = 1_000_000
_PROGRAM, _PYTORCH = 300 * _MB, 350 * _MB
_MAPPED_A_FACT = 60


class Need(NamedTuple):
    memory: int
    """At the peak, in bytes. Mapped files count, though the system can take those pages back."""
    seconds: float


def needs(facts: int, entities: int) -> dict[str, Need]:
    """With default settings. For `embed`, the seconds are those of one pass over the facts."""
    millions, mapped = facts / 1e6, _PROGRAM + _MAPPED_A_FACT * facts
    return {
        "load": Need(_PROGRAM + 150 * _MB + 60 * facts + 110 * entities, 1 + 1.5 * millions),
        "embed": Need(embedding_memory(facts, entities, 256), 3 + 36 * millions),
        "mine": Need(mapped + 20 * facts, 1.5 + 1.6 * millions / cores()),
        "review": Need(mapped + 35 * facts, 1.8 + 0.5 * millions),
        "audit": Need(mapped + 250 * _MB + 120 * facts, 8 + 5 * millions),
    }


def embedding_memory(facts: int, entities: int, dimensions: int) -> int:
    copies = 1 if entities * dimensions > LEAN_ABOVE else 3
    return _PROGRAM + _PYTORCH + 80 * facts + (4 * copies * dimensions + 350) * entities


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def machine_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def forecast(facts: int, entities: int) -> dict[str, dict[str, object]]:
    """For JSON: each job's `memory` and `seconds`, and whether it `fits` this machine."""
    return {
        job: {"memory": memory, "seconds": round(seconds, 1), "fits": memory < machine_memory()}
        for job, (memory, seconds) in needs(facts, entities).items()
    }


def gigabytes(size: int) -> str:
    return f"{size / 1e9:,.1f} GB"
