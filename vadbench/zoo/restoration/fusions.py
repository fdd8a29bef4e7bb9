"""Ways to join appearance features and a memory's read."""

from typing import Literal

import torch
from torch import Tensor, nn

from vadbench.registry.catalog import register
from vadbench.zoo.restoration.interfaces import Fusion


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


@register("amfm")
class AppearanceMotionFusion(Fusion):
    """Two 1x1 convolutions around a tanh; `at_test` picks one of three readings of the paper (Lyu et al.)."""

    scoring_settings = ("at_test",)

    def __init__(self, channels: int, *, at_test: Literal["amfm", "memory", "add"] = "amfm") -> None:
        super().__init__(channels)
        self.at_test = at_test
        self.mix = nn.Sequential(nn.Conv2d(2 * channels, channels, 1), nn.Tanh(), nn.Conv2d(channels, channels, 1))

    def forward(self, appearance: Tensor, read: Tensor) -> Tensor:
        if self.training or self.at_test == "amfm":
            return self.mix(torch.cat([appearance, read], 1))
        return read if self.at_test == "memory" else appearance + read
