from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from vadbench.errors import UserError
from vadbench.registry.catalog import register
from vadbench.registry.method import full_precision
from vadbench.zoo.restoration.interfaces import Memory, Readout
from vadbench.zoo.restoration.memories.positions import Items, to_map, to_queries


@register("ammc")
class Codebook(Memory):
    """The nearest few codes of a moving-average codebook, in a narrower space (AMMC-Net)."""

    profiles = {"cpu": {"items": 64, "code_size": 16}, "smoke": {"items": 16, "code_size": 4}}
    codes: Tensor
    sums: Tensor
    counts: Tensor

    def __init__(
        self,
        channels: int,
        *,
        items: Items = 256,
        code_size: PositiveInt = 64,
        nearest: PositiveInt = 2,
        decay: Annotated[float, Field(gt=0, lt=1)] = 0.99,
    ) -> None:
        super().__init__(channels)
        if nearest > items:
            raise UserError(f"memory.nearest ({nearest}) cannot exceed memory.items ({items}).")
        self.nearest, self.decay = nearest, decay
        self.narrow = nn.Conv2d(channels, code_size, 1)
        self.widen = nn.Conv2d(nearest * code_size, channels, 1)
        self.register_buffer("codes", torch.randn(items, code_size))
        self.register_buffer("sums", self.codes.clone())
        self.register_buffer("counts", torch.ones(items))

    def forward(self, features: Tensor) -> Readout:
        queries = to_queries(self.narrow(features)).float()
        with full_precision(features), torch.no_grad():
            chosen = (2 * queries @ self.codes.T - self.codes.square().sum(1)).topk(self.nearest).indices
            codes = self.codes[chosen]
            if self.training:
                self._follow(queries.flatten(0, 1), chosen[..., 0].flatten())
        return Readout(self.widen(to_map(codes.flatten(-2), features)), queries, codes[..., 0, :])

    def _follow(self, queries: Tensor, owners: Tensor) -> None:
        ones = torch.ones_like(owners, dtype=queries.dtype)
        self.counts.mul_(self.decay).index_add_(0, owners, ones, alpha=1 - self.decay)
        self.sums.mul_(self.decay).index_add_(0, owners, queries, alpha=1 - self.decay)
        self.codes.copy_(self.sums / self.counts.clamp(min=1e-5)[:, None])
