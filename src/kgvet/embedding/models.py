"""The models. They differ only in how they score."""

import polars as pl
import torch
from torch import Tensor, nn

from kgvet.errors import KgvetError


class Model(nn.Module):
    """Scores "`role` leads from this entity to that one". A higher score is likelier.

    A relation's two roles have separate rows (reciprocal relations), so asking for a subject is
    asking for the target of the reverse role. Rows are passed in, which lets the trainer update
    only those that a batch touches. An entity's row is its vector, and then whatever else the model
    keeps for it.
    """

    default_dimensions = 256
    initial_scale = 1e-2
    learning_rate = 0.2
    penalty = 0.0
    """The weight of the regulariser, for each use of an entity or a role in a fact."""

    def __init__(self, roles: int, dimensions: int) -> None:
        super().__init__()
        self.dimensions = dimensions
        self.roles = nn.Buffer(self.initial_scale * torch.randn(roles, dimensions))

    def first_rows(self, descriptions: pl.Series) -> Tensor:
        """A row for each entity to start from. A description may be null."""
        return torch.randn(len(descriptions), self.dimensions).mul_(self.initial_scale)

    def queries(self, entities: Tensor, roles: Tensor) -> Tensor:
        """From the rows of a batch's entities and roles, one vector for each."""
        raise NotImplementedError

    def scores(self, queries: Tensor, targets: Tensor) -> Tensor:
        """Every query against every target's row: shape (..., queries, targets)."""
        return queries @ targets.mT

    def shrinkage(self, rows: Tensor) -> Tensor:
        """The regulariser's gradient. Unless a model has its own, that of half the squared norm."""
        return rows


class ComplEx(Model):
    """Re(Σ s · r · conj(o)) over complex vectors (Trouillon et al., 2016).

    Trained as by Lacroix et al. (2018), with the N3 penalty Σ |s|³ + |r|³ + |o|³, but against
    sampled targets. A vector holds its real parts, then its imaginary parts.
    """

    penalty = 0.05

    def __init__(self, roles: int, dimensions: int) -> None:
        if dimensions % 2:
            raise KgvetError(f"ComplEx needs an even number of dimensions, not {dimensions}.")
        super().__init__(roles, dimensions)

    def queries(self, entities: Tensor, roles: Tensor) -> Tensor:
        (a, b), (c, d) = entities.chunk(2, -1), roles.chunk(2, -1)
        return torch.cat([a * c - b * d, a * d + b * c], -1)

    def shrinkage(self, rows: Tensor) -> Tensor:
        components = rows.view(len(rows), 2, -1)
        return (components * components.square().sum(1, keepdim=True).sqrt_().mul_(3)).flatten(1)


class HolE(Model):
    """r · (s ⋆ o), where ⋆ is circular correlation (Nickel et al., 2016).

    That equals o · (s ∗ r), with ∗ circular convolution, which is what a query holds. The paper's
    sigmoid is left out, as it changes no rank.
    """

    penalty = 0.05

    def queries(self, entities: Tensor, roles: Tensor) -> Tensor:
        spectrum = torch.fft.rfft(entities) * torch.fft.rfft(roles)
        convolved: Tensor = torch.fft.irfft(spectrum, self.dimensions)
        return convolved


class TransE(Model):
    """−‖s + r − o‖, in the Euclidean norm (Bordes et al., 2013). Vectors are not normalised."""

    learning_rate = 0.1

    def queries(self, entities: Tensor, roles: Tensor) -> Tensor:
        return entities + roles

    def scores(self, queries: Tensor, targets: Tensor) -> Tensor:
        return -_root(_squared_distances(queries, targets))


class SSP(Model):
    """−√(‖e‖² − λ ‖e − (n · e) n‖²), where e = s + r − o (Xiao et al., 2017).

    The part of e that lies in the hyperplane with the unit normal n counts for less. n is the sum
    of the two entities' topics, which follow their vectors in a row and are not trained (the
    paper's "standard" setting). If neither has a description, n is 0. The root is ours.
    """

    default_dimensions = 100
    balance = 0.2
    """λ."""

    def first_rows(self, descriptions: pl.Series) -> Tensor:
        from kgvet.embedding.topics import topics

        text = torch.tensor(topics(descriptions, self.dimensions, torch.initial_seed()))
        return torch.cat([super().first_rows(descriptions), text], 1)

    def queries(self, entities: Tensor, roles: Tensor) -> Tensor:
        vectors, topics = entities.chunk(2, -1)
        return torch.cat([vectors + roles, topics], -1)

    def scores(self, queries: Tensor, targets: Tensor) -> Tensor:
        (moved, own), (vectors, other) = queries.chunk(2, -1), targets.chunk(2, -1)
        own, other = own.detach(), other.detach()
        # (own + other) · (moved - vectors), multiplied out so that it is one matrix product.
        along = _product_plus(
            torch.cat([-own, moved], -1),
            torch.cat([vectors, other], -1),
            (own * moved).sum(-1),
            -(other * vectors).sum(-1),
        )
        weight = self.balance / _squared_distances(own, -other).clamp_min_(1e-6)
        length = (1 - self.balance) * _squared_distances(moved, vectors)
        return -_root(torch.addcmul(length, weight, along.square()))


class HypER(Model):
    """f(s ∗ filters(r)) · o + bias(o) (Balažević et al., 2019).

    A linear layer makes 32 filters of width 9 from the role's vector, and they slide over the
    subject's. f is a linear layer and a ReLU, with batch norm and dropout around each part. The
    bias ends an entity's row.
    """

    default_dimensions = 200
    learning_rate = 0.04
    penalty = 0.05
    filters, width = 32, 9

    def __init__(self, roles: int, dimensions: int) -> None:
        if dimensions < self.width:
            raise KgvetError(f"HypER needs {self.width} dimensions or more, not {dimensions}.")
        super().__init__(roles, dimensions)
        self.make_filters = nn.Linear(dimensions, self.filters * self.width)
        self.before = nn.Sequential(nn.BatchNorm1d(1), nn.Dropout(0.2))
        self.after = nn.Sequential(
            nn.BatchNorm1d(self.filters),
            nn.Dropout1d(0.2),
            nn.Flatten(),
            nn.Linear(self.filters * (dimensions - self.width + 1), dimensions),
            nn.Dropout(0.3),
            nn.BatchNorm1d(dimensions),
            nn.ReLU(),
        )

    def first_rows(self, descriptions: pl.Series) -> Tensor:
        return nn.functional.pad(super().first_rows(descriptions), (0, 1))

    def queries(self, entities: Tensor, roles: Tensor) -> Tensor:
        windows = self.before(entities[:, None, :-1])[:, 0].unfold(1, self.width, 1)
        filters = self.make_filters(roles).unflatten(1, (self.filters, -1))
        return nn.functional.pad(self.after(filters @ windows.mT), (0, 1), value=1.0)


def _product_plus(left: Tensor, right: Tensor, for_left: Tensor, for_right: Tensor) -> Tensor:
    """left @ right.mT plus a number for each row and for each column, in the one product."""
    left = torch.cat([left, for_left[..., None], torch.ones_like(left[..., :1])], -1)
    right = torch.cat([right, torch.ones_like(right[..., :1]), for_right[..., None]], -1)
    return left @ right.mT


def _squared_distances(left: Tensor, right: Tensor) -> Tensor:
    return _product_plus(-2 * left, right, left.square().sum(-1), right.square().sum(-1))


def _root(squares: Tensor) -> Tensor:
    """Rounding can take a square below zero, and the root's slope there is infinite."""
    return squares.clamp_min(1e-9).sqrt()


MODELS: dict[str, type[Model]] = {
    "complex": ComplEx,
    "hyper": HypER,
    "transe": TransE,
    "hole": HolE,
    "ssp": SSP,
}
