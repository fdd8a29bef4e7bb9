"""What the optical-flow sources share."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.method import View
from vadbench.zoo.motion.interface import Motion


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
