"""How fast things move, and which way."""

import math

import torch
from torch import Tensor

from vadbench.registry.bank_parts import Cells, Features
from vadbench.registry.catalog import register
from vadbench.zoo.features.windows import local_mean


@register("speed")
class Speed(Features):
    """The speed of a torso-sized patch; limbs that swing back and forth cancel out."""

    faintest = 0.1
    local = False

    def forward(self, cells: Cells) -> Tensor:
        return local_mean(cells.momentum, 3, 3)

    def amounts(self, averaged: Tensor) -> Tensor:
        return averaged.square().sum(1, keepdim=True).sqrt()


@register("direction")
class Direction(Speed):
    """The speed towards each of eight directions, against what moved that way nearby."""

    channels = 8
    local = True

    def amounts(self, averaged: Tensor) -> Tensor:
        angles = torch.arange(self.channels, device=averaged.device)[:, None, None] * 2 * math.pi / self.channels
        return (averaged[:, :1] * angles.cos() + averaged[:, 1:] * angles.sin()).clamp(min=0)
