import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.parts import Memory, Readout
from vadbench.registry.schema import Fraction
from vadbench.zoo.memory.positions import Items, to_map, to_queries, uniform_items

TINY = 1e-12


@register("memae")
class SparseMemory(Memory):
    """Many learned items, of which hard shrinkage leaves a few in each read (MemAE)."""

    # With few channels no weight would start above the paper's threshold, and nothing would be read or learned.
    profiles = {"cpu": {"items": 200, "shrink": 0.005}, "smoke": {"items": 20, "shrink": 0.05}}

    def __init__(
        self, channels: int, *, items: Items = 2000, shrink: Fraction = 0.0025, entropy: NonNegativeFloat = 2e-4
    ) -> None:
        super().__init__(channels)
        self.items = uniform_items(items, channels)
        self.shrink, self.entropy = shrink, entropy

    def forward(self, features: Tensor) -> Readout:
        queries = to_queries(features)
        weights = (queries @ self.items.T).float().softmax(-1)
        # The paper's ReLU(w - t) * w / |w - t| is this step, without its huge gradients beside the threshold.
        weights = F.normalize(weights * (weights > self.shrink), p=1, dim=-1, eps=TINY)
        read = weights @ self.items
        terms = {"entropy": -self.entropy * (weights * torch.log(weights + TINY)).sum(-1).mean()}
        return Readout(to_map(read, features), queries, read, terms)
