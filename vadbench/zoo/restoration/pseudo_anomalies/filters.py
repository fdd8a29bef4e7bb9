"""Corruptions that treat every pixel alike."""

from typing import Annotated, Any

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor
from torch.nn import functional as F

from vadbench.errors import UserError
from vadbench.registry.catalog import register
from vadbench.registry.method import full_precision
from vadbench.zoo.restoration.interfaces import InputCorruption, PseudoAnomaly


@register("none")
class Clean(InputCorruption):
    """Leaves the input as it is."""


@register("gaussian_blur")
class GaussianBlur(InputCorruption):
    """Blurs every input frame, so that the network must restore normal detail (Lyu et al.)."""

    taps: Tensor

    def __init__(self, *, kernel: Annotated[int, Field(ge=1, le=15)] = 3, sigma: PositiveFloat = 5.0) -> None:
        super().__init__()
        if kernel % 2 == 0:
            raise UserError(f"pseudo_anomaly.kernel must be odd; got {kernel}.")
        line = (-(((torch.arange(kernel) - kernel // 2) / sigma) ** 2) / 2).softmax(0)
        self.register_buffer("taps", torch.outer(line, line), persistent=False)

    def corrupt(self, frames: Tensor) -> Tensor:
        planes = frames.flatten(1, 2)
        count = planes.shape[1]
        with full_precision(frames):
            padded = F.pad(planes, [len(self.taps) // 2] * 4, mode="reflect")
            blurred = F.conv2d(padded, self.taps.expand(count, 1, -1, -1), groups=count)
        return blurred.unflatten(1, frames.shape[1:3])


@register("noise")
class Noise(PseudoAnomaly):
    """Adds Gaussian noise (PseudoBound)."""

    def __init__(self, *, sigma: PositiveFloat = 0.1, **settings: Any) -> None:
        super().__init__(**settings)
        self.sigma = sigma

    def corrupt(self, frames: Tensor) -> Tensor:
        return (frames + self.sigma * torch.randn_like(frames)).clamp(-1, 1)
