"""COLT-GP."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import gpytorch
import numpy as np
import torch
from torch import Tensor, nn

from kgvet.compute import BoolArray, FloatArray
from kgvet.validation import strategies
from kgvet.validation.colt.base import Classifier

_WIDTHS, _INDUCING, _BATCH = (128, 32, 4), 12, 32
_STEPS_AN_ANSWER, _MOST_STEPS = 10, 600
_NETWORK_RATE, _PROCESS_RATE = 1e-3, 3e-2


@contextmanager
def _one_thread() -> Iterator[None]:
    """The matrices are tiny, and on a busy machine threads spend seconds waiting for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class DeepKernel(Classifier):
    """Three ReLU layers feed four one-dimensional GPs, whose sum gives a Bernoulli likelihood.

    The network (He initialisation) and the GPs are trained together by stochastic variational
    inference, with Adam and batches of 32. Where the paper is silent or unclear:

    - The layers have 128, 32 and 4 units, and each GP has 12 inducing points.
    - The RBF kernel squares the distance, which the paper's formula omits.
    - The link is GPyTorch's probit, where the paper writes the logistic function.

    The paper retrains for up to 1,000 epochs after each answer. Here training goes on from where it
    stood for 10 steps an answer, and the GPs learn at a rate of 0.03 to make up for that. So a
    review that is opened again is retrained, and may differ a little from the one that was closed.
    """

    def reset(self) -> None:
        super().reset()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.settings.seed)
            self._model = _Model(self.vectors.shape[1])
        self._inputs = torch.as_tensor(self.vectors / max(float(self.vectors.std()), 1e-12))
        self._rng, self._learned = np.random.default_rng(self.settings.seed), 0
        self._mean, self._variance = np.zeros(len(self.vectors)), np.ones(len(self.vectors))
        self._optimiser = torch.optim.Adam(
            [
                {"params": self._model.network.parameters(), "lr": _NETWORK_RATE},
                {"params": self._model.processes.parameters(), "lr": _PROCESS_RATE},
            ]
        )

    @_one_thread()
    def learn(self) -> FloatArray:
        model, likelihood = self._model.train(), gpytorch.likelihoods.BernoulliLikelihood()
        inputs = self._inputs[list(self.answers)]
        labels = torch.tensor(list(self.answers.values()), dtype=torch.float32)
        for _ in range(min(_STEPS_AN_ANSWER * (len(labels) - self._learned), _MOST_STEPS)):
            batch = torch.as_tensor(self._rng.permutation(len(labels))[:_BATCH])
            fit = likelihood.expected_log_prob(labels[batch], model(inputs[batch])).mean()
            divergence = model.processes.variational_strategy.kl_divergence().sum()
            self._optimiser.zero_grad()
            (divergence / len(labels) - fit).backward()
            self._optimiser.step()
        self._learned = len(labels)
        with torch.no_grad():
            latents = [model.eval()(batch) for batch in self._inputs.split(512)]
            self._mean = torch.cat([latent.mean for latent in latents]).numpy()
            self._variance = torch.cat([latent.variance for latent in latents]).numpy()
            return np.concatenate([likelihood(latent).probs.numpy() for latent in latents])

    def worth(self, unasked: BoolArray) -> FloatArray:
        by_uncertainty = super().worth(unasked)  # This also brings the latent scores up to date.
        if self.settings.strategy != "ucb":
            return by_uncertainty
        return strategies.upper_bound(self._mean, self._variance, len(unasked), len(self.answers))


class _Processes(gpytorch.models.ApproximateGP):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        batch = torch.Size([count])
        points = torch.linspace(0, 4, _INDUCING).repeat(count, 1)[..., None]
        posterior = gpytorch.variational.CholeskyVariationalDistribution(_INDUCING, batch, 0.0)
        super().__init__(gpytorch.variational.VariationalStrategy(self, points, posterior))
        self.constant = gpytorch.means.ConstantMean(batch_shape=batch)
        rbf = gpytorch.kernels.RBFKernel(batch_shape=batch)
        self.kernel = gpytorch.kernels.ScaleKernel(rbf, batch_shape=batch)

    def forward(self, x: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(self.constant(x), self.kernel(x))


class _Model(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.network = nn.Sequential()
        for before, after in pairwise((inputs, *_WIDTHS)):
            layer = nn.Linear(before, after)
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            # With a bias of 0, one of the four last units often starts out dead.
            nn.init.constant_(layer.bias, 1 if after == _WIDTHS[-1] else 0)
            self.network.extend([layer, nn.ReLU()])
        self.processes = _Processes(_WIDTHS[-1])

    def forward(self, vectors: Tensor) -> gpytorch.distributions.MultivariateNormal:
        """The sum of the GPs at each fact."""
        each = self.processes(self.network(vectors).T[..., None])
        return gpytorch.distributions.MultivariateNormal(
            each.mean.sum(0), each.variance.sum(0).diag()
        )
