from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.parts import Memory, Readout
from vadbench.zoo.memory.positions import Items, to_map, to_queries, uniform_items


@register("motion_guided")
class MotionGuided(Memory):
    """Learned items, read by cosine similarity; queried by motion in training, by appearance at test (Lyu et al.)."""

    def __init__(self, channels: int, *, items: Items = 10) -> None:
        super().__init__(channels)
        self.items = uniform_items(items, channels)

    def forward(self, features: Tensor) -> Readout:
        queries = to_queries(features)
        cosines = F.normalize(queries, dim=-1) @ F.normalize(self.items, dim=-1).T
        read = cosines.softmax(-1) @ self.items
        return Readout(to_map(read, features), queries, read)
