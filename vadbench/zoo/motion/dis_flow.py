from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.method import to_grey
from vadbench.registry.schema import FrameShape
from vadbench.zoo.motion.interfaces import OpticalFlow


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
        greys = [
            ((to_grey(each)[:, 0] + 1) * 127.5).round().byte().contiguous().cpu().numpy() for each in (first, second)
        ]
        # Much of one search is serial, so whole frames are shared out among the threads.
        threads = min(torch.get_num_threads(), len(first))
        with ThreadPoolExecutor(threads) as pool:
            shares = pool.map(self._search, *(np.array_split(each, threads) for each in greys))
            flows = np.stack([flow for share in shares for flow in share])
        return torch.from_numpy(flows).permute(0, 3, 1, 2).to(first.device)

    def _search(self, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        search.setPatchSize(self.patch)
        search.setPatchStride(self.stride)
        search.setFinestScale(self.finest_scale)
        search.setVariationalRefinementIterations(0)
        return [search.calc(before, after, None) for before, after in zip(first, second, strict=True)]  # type: ignore[call-overload]
