"""Error maps and frame scores, for every family."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.method import Component

# Keeps the score of a perfect prediction finite: 100 dB.
SMALLEST_ERROR = 1e-10
Share = Annotated[float, Field(gt=0, le=1)]
STEPS_PER_WINDOW = 4
GMS_STABILISER = 0.0026
GMS_SCALES = 4
GMS_WINDOW = 21 / 256  # Of the frame's shorter side.


class Scorer(Component):
    """Turns the difference between output and real frame into an error map, and a map into a frame score."""

    kind = "scorer"

    def error_map(self, output: Tensor, target: Tensor) -> Tensor:
        """Two (N, C, H, W) to (N, H, W). The default is the squared error of images in [0, 1]."""
        return ((output - target) / 2).square().mean(1)

    def forward(self, error_map: Tensor) -> Tensor:
        """(N, H, W) to (N,). Higher is more anomalous."""
        raise NotImplementedError

    def anywhere(self, error_map: Tensor) -> Tensor:
        """As `forward`, for errors other than the frame's own: what is known of the frame's places does not apply."""
        return self(error_map)


def negative_psnr(error: Tensor) -> Tensor:
    return 10 * error.clamp(min=SMALLEST_ERROR).log10()


@register("psnr")
class Psnr(Scorer):
    """Minus the PSNR of the whole frame."""

    def forward(self, error_map: Tensor) -> Tensor:
        return negative_psnr(error_map.mean((1, 2)))


@register("mse")
class MeanSquaredError(Scorer):
    """The mean squared error."""

    def forward(self, error_map: Tensor) -> Tensor:
        return error_map.mean((1, 2))


@register("mae")
class MeanAbsoluteError(MeanSquaredError):
    """The mean absolute error (MemAE)."""

    def error_map(self, output: Tensor, target: Tensor) -> Tensor:
        return ((output - target) / 2).abs().mean(1)


@register("pyramid_psnr")
class PyramidPsnr(Scorer):
    """Minus the PSNR of the worst patch errors at several sizes, summed (Zhong et al.; Lyu et al.)."""

    def __init__(self, *, windows: Annotated[tuple[Share, ...], Field(min_length=1)] = (0.125, 0.25, 0.5)) -> None:
        """`windows` are shares of the frame's shorter side: 32, 64 and 128 pixels of 256."""
        super().__init__()
        self.windows = windows

    def forward(self, error_map: Tensor) -> Tensor:
        side = min(error_map.shape[1:])
        worst = []
        for share in self.windows:
            stride = max(1, round(side * share / STEPS_PER_WINDOW))
            # Without the last row and column, the windows flush with those edges drop out, as in the authors' code.
            cells = F.avg_pool2d(error_map[:, None, :-1, :-1], stride)
            steps = min(STEPS_PER_WINDOW, *cells.shape[2:])
            worst.append(F.avg_pool2d(cells, steps, stride=1).amax((1, 2, 3)))
        return negative_psnr(torch.stack(worst).sum(0))


@register("peak")
class Peak(Scorer):
    """The largest value of the error map."""

    def forward(self, error_map: Tensor) -> Tensor:
        return error_map.amax((1, 2))


def _prewitt_magnitude(grey: Tensor) -> Tensor:
    across = grey.new_tensor([[1, 0, -1]] * 3) / 3
    edges = F.conv2d(F.pad(grey, [1] * 4, mode="replicate"), torch.stack([across, across.T])[:, None])
    return edges.square().sum(1, keepdim=True).sqrt()


@register("gms")
class GradientMagnitudeSimilarity(Scorer):
    """The worst patch of multi-scale gradient magnitude dissimilarity (RIAD)."""

    def error_map(self, output: Tensor, target: Tensor) -> Tensor:
        greys = [(image.mean(1, keepdim=True) + 1) / 2 for image in (output, target)]
        maps = []
        for scale in range(GMS_SCALES):
            first, second = (_prewitt_magnitude(F.avg_pool2d(grey, 2**scale)) for grey in greys)
            difference = (first - second).square() / (first.square() + second.square() + GMS_STABILISER)
            maps.append(F.interpolate(difference, output.shape[2:], mode="bilinear"))
        return torch.stack(maps).mean(0)[:, 0]

    def forward(self, error_map: Tensor) -> Tensor:
        window = max(1, round(GMS_WINDOW * min(error_map.shape[1:])))
        rows = F.avg_pool2d(error_map[:, None], (1, window), stride=1)
        return F.avg_pool2d(rows, (window, 1), stride=1).amax((1, 2, 3))
