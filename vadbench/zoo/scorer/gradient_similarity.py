import torch
from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.parts import Scorer

STABILISER = 0.0026
SCALES = 4
WINDOW = 21 / 256  # Of the frame's shorter side.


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
        for scale in range(SCALES):
            first, second = (_prewitt_magnitude(F.avg_pool2d(grey, 2**scale)) for grey in greys)
            difference = (first - second).square() / (first.square() + second.square() + STABILISER)
            maps.append(F.interpolate(difference, output.shape[2:], mode="bilinear"))
        return torch.stack(maps).mean(0)[:, 0]

    def forward(self, error_map: Tensor) -> Tensor:
        window = max(1, round(WINDOW * min(error_map.shape[1:])))
        rows = F.avg_pool2d(error_map[:, None], (1, window), stride=1)
        return F.avg_pool2d(rows, (window, 1), stride=1).amax((1, 2, 3))
