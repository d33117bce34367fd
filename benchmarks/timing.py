"""What the benchmarks of features and of pages share."""

import time
from collections.abc import Callable, Iterator

import numpy as np

ANSWERS = "y" * 10 + "n" + "y" * 19 + "n" + "y" * 9
"""Made-up answers, as the keys that give them."""

Steps = Iterator[tuple[str, Callable[[], object]]]
"""Each step's name and its work. Work that returns a float has timed itself."""


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    result = work()
    return result if isinstance(result, float) else time.perf_counter() - began


def median(times: Iterator[float]) -> float:
    return float(np.median(list(times)))
