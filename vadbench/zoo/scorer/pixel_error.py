"""Scores from the mean error of the whole frame."""

from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.parts import Scorer

# Keeps the score of a perfect prediction finite: 100 dB.
SMALLEST_ERROR = 1e-10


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
