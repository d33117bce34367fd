"""What kgvet believes of any graph: a few small networks, frozen by `scripts/fit_prior.py`."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import as_file, files
from itertools import groupby

import numpy as np

from kgvet.compute import FloatArray


@dataclass(frozen=True, eq=False)
class Network:
    """A perceptron with rectified hidden layers. Each layer's last row is its bias."""

    layers: tuple[FloatArray, ...]

    def hidden(self, inputs: FloatArray) -> FloatArray:
        """The last hidden layer."""
        for layer in self.layers[:-1]:
            inputs = inputs @ layer[:-1]
            inputs += layer[-1]
            np.maximum(inputs, 0, out=inputs)
        return inputs

    def outputs(self, hidden: FloatArray) -> FloatArray:
        """From columns that end with the last hidden layer."""
        weights, bias = self.layers[-1][:-1], self.layers[-1][-1]
        return np.asarray(hidden[:, -len(weights) :] @ weights + bias)


@dataclass(frozen=True, eq=False)
class Prior:
    likeness: Network
    """From a fact's evidence to its log odds of being known, and not a candidate or a mismatch."""
    truth: tuple[Network, ...]
    """From those, and their context, to its log odds of being true: if new, and if known; and to
    how far the first moves with the share that its relation lacks. Their mean is steadier than any
    one of them on a graph unlike those that they were fitted on."""


@cache
def frozen_prior() -> Prior:
    with as_file(files(__package__) / "prior.npz") as path, np.load(path) as arrays:
        names = sorted(arrays)
        likeness, *truth = (
            Network(tuple(arrays[name] for name in layers))
            for _, layers in groupby(names, lambda name: name.split("-")[0])
        )
    return Prior(likeness, tuple(truth))
