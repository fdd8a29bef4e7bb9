import torch
from torch import Tensor

from vadbench.registry.bank_parts import Cells, Features
from vadbench.registry.catalog import register
from vadbench.zoo.features.windows import local_mean


@register("appearance")
class Appearance(Features):
    """How much of a patch moves in each of four tones, from black to white."""

    channels = 4
    transfers = False

    def forward(self, cells: Cells) -> Tensor:
        tones = torch.arange(self.channels, device=cells.grey.device)[:, None, None]
        nearness = (1 - (cells.grey * (self.channels - 1) - tones).abs()).clamp(min=0)
        return local_mean(nearness * cells.moving, 5, 5)
