import torch
from torch import Tensor

from vadbench.registry.bank_parts import Cells, Features
from vadbench.registry.catalog import register
from vadbench.zoo.features.windows import local_mean

# Added to grey levels before their logarithm, so that noise in the dark is no contrast.
DARK = 0.1
# Log contrast with the background: up to this much is light and shade, and twice as much is surely an object.
SHADE = 0.2
# A patch of which this share moves is not standing.
STIRRING = 0.2


@register("standing")
class Standing(Features):
    """How much of a patch stands still and is lighter or darker than the empty scene: a parked van, a fallen walker."""

    channels = 2
    faintest = 0.3
    transfers = False

    def forward(self, cells: Cells) -> Tensor:
        contrast = ((cells.grey + DARK) / (cells.background + DARK)).log()
        # A change of exposure or daylight moves most cells alike.
        contrast = contrast - contrast.flatten(1).quantile(0.5, 1)[:, None, None, None]
        foreign = (torch.cat([contrast, -contrast], 1) / SHADE - 1).clamp(0, 1)
        still = (1 - local_mean(cells.moving, 3, 3) / STIRRING).clamp(min=0)
        return local_mean(foreign * still, 5, 5)
