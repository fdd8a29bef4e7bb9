from typing import Literal

import torch
from torch import Tensor, nn

from vadbench.registry.catalog import register
from vadbench.registry.parts import Fusion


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
