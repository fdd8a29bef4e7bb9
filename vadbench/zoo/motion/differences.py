"""Motion as the difference from the frame before, or from the empty scene."""

import torch
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.method import Footage, View, to_grey, to_signed
from vadbench.registry.schema import FrameShape
from vadbench.zoo.motion.interface import Motion

BACKGROUND_FRAMES = 20_000


@register("frame_difference")
class FrameDifference(Motion):
    """The signed change of grey level between neighbouring frames."""

    span = 2
    channels = 1

    def forward(self, frames: Tensor, view: View | None = None) -> Tensor:
        grey = to_grey(frames)
        return (grey[:, 1:] - grey[:, :-1]) / 2


@register("foreground")
class Foreground(Motion):
    """The distance of the grey frame from its scene's mean training frame (Lyu et al.)."""

    backgrounds: Tensor

    def __init__(self, shape: FrameShape) -> None:
        super().__init__(shape)
        self.channels = shape.channels
        self.register_fitted("backgrounds")

    def fit(self, footage: Footage) -> None:
        sums = torch.zeros(footage.scenes, self.shape.height, self.shape.width, self.shape.channels).double()
        counts = torch.zeros(footage.scenes, 1, 1, 1)
        for stretch in footage.stretches(BACKGROUND_FRAMES):
            sums[stretch.scene] += sum(frames.sum(0, dtype=torch.int32) for frames in stretch.frames.split(16))
            counts[stretch.scene] += len(stretch.frames)
        self.backgrounds = to_grey(to_signed(sums / counts))[:, 0].to(self.backgrounds.device)

    def forward(self, frames: Tensor, view: View | None = None) -> Tensor:
        return self.foreground(frames, view).expand(-1, -1, self.channels, -1, -1)

    def foreground(self, frames: Tensor, view: View | None) -> Tensor:
        grey = to_grey(frames)
        if view is not None:
            background = view.pick(self.backgrounds)[:, None]
        else:
            # Nothing names a test frame's scene, so each frame takes the background that it is most like.
            background = self.backgrounds[(grey - self.backgrounds).abs().mean((3, 4)).argmin(2)]
        return (grey - background.unsqueeze(2)).abs() - 1
