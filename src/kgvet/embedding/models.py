"""The models. They differ only in how they score."""

import torch
from torch import Tensor, nn

from kgvet.errors import KgvetError


class Model(nn.Module):
    """Scores "`link` leads from this entity to that one".

    A relation's two links have separate parameters (reciprocal relations), so asking for a subject
    is asking for the target of the reverse link. The entities' vectors are held outside the model,
    which lets the trainer update only the rows that a batch touches.
    """

    learning_rate = 0.15
    initial_scale = 1e-2

    def __init__(self, links: int, dimensions: int) -> None:
        super().__init__()
        self.links = nn.Parameter(self.initial_scale * torch.randn(links, dimensions))

    def queries(self, entities: Tensor, links: Tensor) -> Tensor:
        """From vectors (batch, dimensions) and link numbers (batch,), one vector for each."""
        raise NotImplementedError

    def scores(self, queries: Tensor, targets: Tensor) -> Tensor:
        """Every query against every target: shape (..., queries, targets)."""
        return queries @ targets.mT

    def penalty(self, entities: Tensor, links: Tensor, targets: Tensor) -> Tensor:
        """The regularisation of a batch, summed over its facts."""
        raise NotImplementedError


class ComplEx(Model):
    """Re(Σ s · r · conj(o)) over complex vectors (Trouillon et al., 2016).

    Trained as by Lacroix et al. (2018), with the N3 penalty Σ |s|³ + |r|³ + |o|³, but against
    sampled targets. A vector holds its real parts, then its imaginary parts.
    """

    n3 = 0.01

    def __init__(self, links: int, dimensions: int) -> None:
        if dimensions % 2:
            raise KgvetError(f"ComplEx needs an even number of dimensions, not {dimensions}.")
        super().__init__(links, dimensions)

    def queries(self, entities: Tensor, links: Tensor) -> Tensor:
        (a, b), (c, d) = entities.chunk(2, -1), self.links.index_select(0, links).chunk(2, -1)
        return torch.cat([a * c - b * d, a * d + b * c], -1)

    def penalty(self, entities: Tensor, links: Tensor, targets: Tensor) -> Tensor:
        real, imaginary = torch.cat([entities, self.links.index_select(0, links), targets]).chunk(
            2, -1
        )
        squares = real.square() + imaginary.square() + 1e-12
        return self.n3 * (squares * squares.sqrt()).sum()


MODELS: dict[str, type[Model]] = {"complex": ComplEx}
