"""Memories whose prototypes are pooled anew from each input."""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.method import full_precision
from vadbench.zoo.restoration.interfaces import Memory, Readout
from vadbench.zoo.restoration.memories.positions import Items, to_map, to_queries


@register("mpn")
class PooledPrototypes(Memory):
    """Prototypes pooled from the input's own positions by learned attention (MPN)."""

    def __init__(self, channels: int, *, items: Items = 10, diversity: NonNegativeFloat = 1e-4) -> None:
        super().__init__(channels)
        self.attention = nn.Linear(channels, items, bias=False)
        self.diversity = diversity

    def prepare(self, features: Tensor) -> Tensor:
        return F.normalize(features.float(), dim=1)

    def pool(self, queries: Tensor) -> Tensor:
        """(B, positions, C) to (B, items, C)."""
        return self.attention(queries).transpose(1, 2).softmax(-1) @ queries

    def forward(self, features: Tensor) -> Readout:
        queries = to_queries(features)
        with full_precision(features):
            prototypes = F.normalize(self.pool(queries), dim=-1)
            similarity = queries @ prototypes.transpose(1, 2)
            read = F.normalize(similarity.softmax(-1) @ prototypes, dim=-1)
            nearest = prototypes.gather(1, similarity.argmax(-1, keepdim=True).expand_as(queries))
            terms = {"diversity": self.diversity * self._crowding(prototypes)} if self.training else {}
        return Readout(to_map(read, features), queries, nearest, terms)

    @staticmethod
    def _crowding(prototypes: Tensor) -> Tensor:
        """The mean over pairs of max(0, 1 - squared distance)."""
        first, second = torch.triu_indices(prototypes.shape[1], prototypes.shape[1], 1, device=prototypes.device)
        return F.relu(1 - (prototypes[:, first] - prototypes[:, second]).square().sum(-1)).mean()


@register("dlan")
class ResidualPrototypes(PooledPrototypes):
    """Prototypes summed from the input's residuals to learned centres, as in NetVLAD (after DLAN-AC)."""

    def __init__(self, channels: int, *, items: Items = 10, diversity: NonNegativeFloat = 0.01) -> None:
        super().__init__(channels, items=items, diversity=diversity)
        self.centres = nn.Parameter(F.normalize(torch.randn(items, channels), dim=1))

    def pool(self, queries: Tensor) -> Tensor:
        shares = self.attention(queries).softmax(-1).transpose(1, 2)
        return shares @ queries - shares.sum(-1, keepdim=True) * self.centres
