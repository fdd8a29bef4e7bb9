from typing import Annotated

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.method import to_grey
from vadbench.registry.schema import FrameShape
from vadbench.zoo.motion.flow import OpticalFlow


@register("dis_flow")
class DenseInverseSearch(OpticalFlow):
    """OpenCV's classical DIS flow; it needs no weights and runs on the CPU."""

    differentiable = False
    multiple = 16

    def __init__(
        self,
        shape: FrameShape,
        *,
        patch: Annotated[int, Field(ge=4, le=16)] = 6,
        stride: Annotated[int, Field(ge=1, le=4)] = 3,
        finest_scale: Annotated[int, Field(ge=0, le=3)] = 0,
    ) -> None:
        super().__init__(shape)
        self.patch, self.stride, self.finest_scale = patch, stride, finest_scale

    def estimate(self, first: Tensor, second: Tensor) -> Tensor:
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        search.setPatchSize(self.patch)
        search.setPatchStride(self.stride)
        search.setFinestScale(self.finest_scale)
        search.setVariationalRefinementIterations(0)
        greys = [
            ((to_grey(each)[:, 0] + 1) * 127.5).round().byte().contiguous().cpu().numpy() for each in (first, second)
        ]
        flows = np.stack([search.calc(before, after, None) for before, after in zip(*greys, strict=True)])  # type: ignore[call-overload]
        return torch.from_numpy(flows).permute(0, 3, 1, 2).to(first.device)
