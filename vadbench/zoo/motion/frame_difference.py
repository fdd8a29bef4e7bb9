from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.method import View, to_grey
from vadbench.registry.parts import Motion


@register("frame_difference")
class FrameDifference(Motion):
    """The signed change of grey level between neighbouring frames."""

    span = 2
    channels = 1

    def forward(self, frames: Tensor, view: View | None = None) -> Tensor:
        grey = to_grey(frames)
        return (grey[:, 1:] - grey[:, :-1]) / 2
