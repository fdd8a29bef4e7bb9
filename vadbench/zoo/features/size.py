from torch import Tensor

from vadbench.registry.bank_parts import Cells, Features
from vadbench.registry.catalog import register
from vadbench.zoo.features.windows import local_mean


@register("size")
class Size(Features):
    """How much of a wide, low window moves: a vehicle fills it, a walker does not."""

    def forward(self, cells: Cells) -> Tensor:
        return local_mean(cells.moving, 3, 7)
