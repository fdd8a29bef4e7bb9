import torch
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.parts import Fusion


@register("read")
class ReadAlone(Fusion):
    """The memory's read alone; without a memory, that is its query."""

    def forward(self, appearance: Tensor, read: Tensor) -> Tensor:
        return read


@register("add")
class Add(Fusion):
    """The sum of features and read."""

    def forward(self, appearance: Tensor, read: Tensor) -> Tensor:
        return appearance + read


@register("concat")
class Concat(Fusion):
    """Features and read side by side."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.out_channels = 2 * channels

    def forward(self, appearance: Tensor, read: Tensor) -> Tensor:
        return torch.cat([appearance, read], 1)
