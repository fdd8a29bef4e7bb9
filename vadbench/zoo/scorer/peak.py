from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.parts import Scorer


@register("peak")
class Peak(Scorer):
    """The largest value of the error map."""

    def forward(self, error_map: Tensor) -> Tensor:
        return error_map.amax((1, 2))
