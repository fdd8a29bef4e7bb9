"""Objects without a download: the dataset's own, or boxes around what moves."""

import cv2
import numpy as np
import torch
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.method import to_grey
from vadbench.registry.objects import ObjectSource

CHANGE_LEVELS = 18
SMALLEST_AREA = 100 / (240 * 360)  # Of the frame.
WIDEST_ASPECT = 10
MARGIN = 2


@register("motion_boxes")
class MotionBoxes(ObjectSource):
    """Boxes around what has changed over three frames; no download."""

    lookback = 2

    def find(self, frames: Tensor) -> Tensor:
        return moving_boxes(frames, torch.zeros(0, 5))


@register("auto")
class GivenOrMoving(MotionBoxes):
    """The dataset's own tracks where it has any, and otherwise motion boxes."""

    takes_given = True


def moving_boxes(frames: Tensor, known: Tensor) -> Tensor:
    """As `ObjectSource.find`, outside the `known` boxes."""
    greys = ((to_grey(frames)[:, 0] + 1) * 127.5).round().byte().contiguous().cpu().numpy()
    smooth = np.stack([cv2.GaussianBlur(grey, (3, 3), 0) for grey in greys]).astype(np.int16)
    changed = (np.abs(np.diff(smooth, axis=0)).sum(0) > CHANGE_LEVELS).astype(np.uint8)
    for left, top, right, bottom in known[:, :4].int().tolist():
        changed[top:bottom, left:right] = 0
    # Closing joins the limbs of one body.
    joined = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    x, y, width, height = cv2.connectedComponentsWithStats(joined)[2][1:, :4].T
    slim = np.maximum(width / height, height / width) >= WIDEST_ASPECT
    kept = (width * height > SMALLEST_AREA * changed.size) & ~slim
    boxes = np.stack([x - MARGIN, y - MARGIN, x + width + MARGIN, y + height + MARGIN], 1)[kept]
    return torch.from_numpy(np.c_[boxes.clip(0, changed.shape[::-1] * 2), np.ones(len(boxes))]).float()
