from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.parts import Scorer
from vadbench.zoo.scorer.pixel_error import negative_psnr

Share = Annotated[float, Field(gt=0, le=1)]
STEPS_PER_WINDOW = 4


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
