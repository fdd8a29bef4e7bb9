"""What things look like."""

import torch
from torch import Tensor

from vadbench.registry.bank_parts import Cells, Features
from vadbench.registry.catalog import register
from vadbench.zoo.features.windows import local_mean

# Added to grey levels before their logarithm, so that noise in the dark is no contrast.
DARK = 0.1
# Log contrast with the background: up to this much is light and shade, and twice as much is surely an object.
SHADE = 0.2


@register("appearance")
class Appearance(Features):
    """How much of a patch moves in each of four tones, from black to white."""

    channels = 4
    transfers = False

    def forward(self, cells: Cells) -> Tensor:
        tones = torch.arange(self.channels, device=cells.grey.device)[:, None, None]
        nearness = (1 - (cells.grey * (self.channels - 1) - tones).abs()).clamp(min=0)
        return local_mean(nearness * cells.moving, 5, 5)


@register("presence")
class Presence(Features):
    """How much of a patch is lighter or darker than the empty scene, whether it moves or not."""

    channels = 2
    transfers = False

    def forward(self, cells: Cells) -> Tensor:
        contrast = ((cells.grey + DARK) / (cells.background + DARK)).log()
        # A change of exposure or daylight moves most cells alike.
        contrast = contrast - contrast.flatten(1).quantile(0.5, 1)[:, None, None, None]
        return local_mean((torch.cat([contrast, -contrast], 1) / SHADE - 1).clamp(0, 1), 5, 5)
