"""What a motion source is. Images are float, in [-1, 1]."""

from typing import ClassVar

import torch
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.method import FASTEST_FLOW, Extractor, View, full_precision
from vadbench.registry.schema import FrameShape


class Motion(Extractor):
    """Turns frames into motion images."""

    kind = "motion"
    span: ClassVar[int] = 1  # Frames behind one image: 1, or 2 for a pair.
    channels = 3
    is_flow: ClassVar[bool] = False  # Whether the channels are (x, y) displacements in pixels.
    differentiable: ClassVar[bool] = True
    costly: ClassVar[bool] = False  # Whether its images should be computed once and cached.

    def __init__(self, shape: FrameShape) -> None:
        super().__init__()
        self.shape, self.history = shape, self.span - 1

    def forward(self, frames: Tensor, view: View | None = None) -> Tensor:
        """(B, T, C, H, W) to (B, T - span + 1, channels, H, W). Test frames have no `view`."""
        raise NotImplementedError

    def extract(self, frames: Tensor, view: View | None) -> Tensor:
        """An image for each frame. The first has no pair, and repeats the second's."""
        with torch.no_grad(), full_precision(frames):
            images = self(frames, view)
        return images if self.span == 1 else torch.cat([images[:, :1], images], 1)

    def features(self, frames: Tensor, view: View | None = None) -> list[Tensor]:
        """What a feature loss compares, for `span` frames. A network gives its deepest layers."""
        return [self(frames, view)]

    def to_unit(self, images: Tensor) -> Tensor:
        """Motion images brought into [-1, 1], for a network to take or predict."""
        return (images / (FASTEST_FLOW * self.shape.width)).clamp(-1, 1) if self.is_flow else images


@register("none")
class NoMotion(Motion):
    """No motion source; the motion encoder and the motion losses are left out."""

    channels = 0
