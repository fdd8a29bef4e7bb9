"""Memories whose items are trained by gradient, and the ablation without any."""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.schema import Fraction
from vadbench.zoo.restoration.interfaces import Memory, Readout
from vadbench.zoo.restoration.memories.positions import Items, to_map, to_queries

TINY = 1e-12


def _uniform_items(items: int, channels: int) -> nn.Parameter:
    return nn.Parameter((torch.rand(items, channels) * 2 - 1) / channels**0.5)


@register("none")
class NoMemory(Memory):
    """No memory: the read is the query."""

    def forward(self, features: Tensor) -> Readout:
        return Readout(features)


@register("motion_guided")
class MotionGuided(Memory):
    """Learned items, read by cosine similarity; queried by motion in training, by appearance at test (Lyu et al.)."""

    def __init__(self, channels: int, *, items: Items = 10) -> None:
        super().__init__(channels)
        self.items = _uniform_items(items, channels)

    def forward(self, features: Tensor) -> Readout:
        queries = to_queries(features)
        cosines = F.normalize(queries, dim=-1) @ F.normalize(self.items, dim=-1).T
        read = cosines.softmax(-1) @ self.items
        return Readout(to_map(read, features), queries, read)


@register("memae")
class SparseMemory(Memory):
    """Many learned items, of which hard shrinkage leaves a few in each read (MemAE)."""

    # With few channels no weight would start above the paper's threshold, and nothing would be read or learned.
    profiles = {"cpu": {"items": 200, "shrink": 0.005}, "smoke": {"items": 20, "shrink": 0.05}}

    def __init__(
        self, channels: int, *, items: Items = 2000, shrink: Fraction = 0.0025, entropy: NonNegativeFloat = 2e-4
    ) -> None:
        super().__init__(channels)
        self.items = _uniform_items(items, channels)
        self.shrink, self.entropy = shrink, entropy

    def forward(self, features: Tensor) -> Readout:
        queries = to_queries(features)
        weights = (queries @ self.items.T).float().softmax(-1)
        # The paper's ReLU(w - t) * w / |w - t| is this step, without its huge gradients beside the threshold.
        weights = F.normalize(weights * (weights > self.shrink), p=1, dim=-1, eps=TINY)
        read = weights @ self.items
        terms = {"entropy": -self.entropy * (weights * torch.log(weights + TINY)).sum(-1).mean()}
        return Readout(to_map(read, features), queries, read, terms)
