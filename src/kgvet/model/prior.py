"""What kgvet believes of any graph: a few small networks, frozen by `scripts/fit_prior.py`."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import as_file, files
from itertools import groupby

import numpy as np

from kgvet.compute import BoolArray, FloatArray
from kgvet.model.appraisals import SIGNS
from kgvet.model.design import shrinkage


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
    usual: FloatArray
    """The centre and the spread of the likelier changes' profiles: for new facts, and for known."""

    def judged(self, context: FloatArray, known: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Each fact's log odds of being true, and its standardised profile."""
        hidden = [network.hidden(context) for network in self.truth]
        outputs = list(map(Network.outputs, self.truth, hidden, strict=True))
        if_new, if_known, sway = np.mean(outputs, axis=0).T
        if_new /= shrinkage(np.logaddexp(0, sway) ** 2)
        centre, spread = self.usual[:, known.astype(int)]
        profiles = (np.hstack([context[:, SIGNS], hidden[0]]) - centre) / spread
        return np.asarray(np.where(known, if_known, if_new)), profiles


@cache
def frozen_prior() -> Prior:
    with as_file(files(__package__) / "prior.npz") as path, np.load(path) as arrays:
        names, usual = sorted(arrays.keys() - {"usual"}), arrays["usual"]
        likeness, *truth = (
            Network(tuple(arrays[name] for name in layers))
            for _, layers in groupby(names, lambda name: name.split("-")[0])
        )
    return Prior(likeness, tuple(truth), usual)
