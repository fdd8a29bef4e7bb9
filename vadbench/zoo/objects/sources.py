"""Where objects come from."""

import torch
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.method import View
from vadbench.registry.objects import MOST_BOXES, ObjectSource
from vadbench.zoo.objects.finder import ObjectFinder


@register("motion_boxes")
class MotionBoxes(ObjectSource):
    """Boxes around what moves; no download."""

    lookback = 2

    def extract(self, frames: Tensor, view: View | None) -> Tensor:
        boxes = ObjectFinder(False).extract(frames, view)[:, :, :MOST_BOXES]
        return torch.cat([boxes, boxes.any(-1, keepdim=True).float()], -1)


@register("auto")
class GivenOrMoving(MotionBoxes):
    """The dataset's own tracks where it has any, and otherwise motion boxes."""

    takes_given = True
