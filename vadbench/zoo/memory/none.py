from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.parts import Memory, Readout


@register("none")
class NoMemory(Memory):
    """No memory: the read is the query."""

    def forward(self, features: Tensor) -> Readout:
        return Readout(features)
