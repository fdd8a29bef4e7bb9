"""What a motion source is, and what the optical flows share. Images are float, in [-1, 1]."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.method import FASTEST_FLOW, Extractor, View, full_precision
from vadbench.registry.schema import FrameShape


class Motion(Extractor):
    """Turns frames into motion images."""

    kind = "motion"
    span: ClassVar[int] = 1  # Frames behind one image: 1, or 2 for a pair.
    lookback = 1
    channels = 3
    is_flow: ClassVar[bool] = False  # Whether the channels are (x, y) displacements in pixels.
    differentiable: ClassVar[bool] = True
    costly: ClassVar[bool] = False  # Whether its images should be computed once and cached.

    def __init__(self, shape: FrameShape) -> None:
        super().__init__()
        self.shape = shape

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


class OpticalFlow(Motion):
    """Where each pixel of a frame moves to in the next."""

    span = 2
    channels = 2
    is_flow = True
    costly = True
    multiple = 1  # `estimate` gets frames whose sides are multiples of this.

    def estimate(self, first: Tensor, second: Tensor) -> Tensor:
        """Two (N, C, H, W) to the flow (N, 2, H, W)."""
        raise NotImplementedError

    def forward(self, frames: Tensor, view: View | None = None) -> Tensor:
        height, width = frames.shape[-2:]
        flow = self.estimate(*self.pairs(frames))[..., :height, :width]
        return flow.float().unflatten(0, (-1, frames.shape[1] - 1))

    def pairs(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        height, width = frames.shape[-2:]
        first, second = frames[:, :-1].flatten(0, 1), frames[:, 1:].flatten(0, 1)
        padding = [0, -width % self.multiple, 0, -height % self.multiple]
        if not any(padding):
            return first, second
        return F.pad(first, padding, mode="replicate"), F.pad(second, padding, mode="replicate")


def warp(image: Tensor, flow: Tensor) -> Tensor:
    """Sample (N, C, H, W) at each pixel moved by the flow, clamped at the edge."""
    height, width = image.shape[-2:]
    x = torch.arange(width, device=image.device) + flow[:, 0].float()
    y = torch.arange(height, device=image.device)[:, None] + flow[:, 1].float()
    grid = torch.stack([2 * x / (width - 1) - 1, 2 * y / (height - 1) - 1], -1)
    return F.grid_sample(image.float(), grid, padding_mode="border", align_corners=True)
