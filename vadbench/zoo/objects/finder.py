"""Finding objects in a frame, and cutting them out. Boxes are (left, top, right, bottom) in pixels."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.registry.method import Extractor, View, to_grey
from vadbench.zoo.pretrained import pretrained_weights

CHANGE_LEVELS = 18
SMALLEST_AREA = 100 / (240 * 360)  # Of the frame.
WIDEST_ASPECT = 10
MARGIN = 2
CONFIDENCE = 0.5
DETECTOR = "fasterrcnn_resnet50_fpn_v2"
MOST_BOXES = 1024  # More than a frame has room for, given SMALLEST_AREA.


class ObjectFinder(Extractor):
    """Boxes around what moves and, with `detector`, around what a COCO Faster R-CNN sees."""

    lookback = 2

    def __init__(self, detector: bool) -> None:
        super().__init__()
        self.detector = _faster_rcnn(None) if detector else None
        self.frozen_weights = DETECTOR if detector else ""

    def load_pretrained(self) -> None:
        if self.detector:
            with pretrained_weights(DETECTOR):
                self.detector.load_state_dict(_faster_rcnn("COCO_V1").state_dict())

    def extract(self, frames: Tensor, view: View | None) -> Tensor:
        boxes = frames.new_zeros(*frames.shape[:2], MOST_BOXES, 4)
        for last in range(self.lookback, frames.shape[1]):
            boxes[:, last] = self(frames[:, : last + 1])
        return boxes

    @torch.no_grad()
    def forward(self, windows: Tensor) -> Tensor:
        """The boxes in the last frames of windows (B, T, C, H, W): (B, MOST_BOXES, 4), padded with zeros."""
        recent = to_grey(windows[:, -1 - self.lookback :])[:, :, 0]
        greys = ((recent + 1) * 127.5).round().byte().contiguous().cpu().numpy()
        boxes = torch.zeros(len(windows), MOST_BOXES, 4)
        for window, grey, row in zip(windows, greys, boxes, strict=True):
            detected = self._detect(window[-1])
            found = torch.cat([detected, _moving(grey, detected)])[:MOST_BOXES]
            row[: len(found)] = found
        return boxes.to(windows.device)

    def _detect(self, frame: Tensor) -> Tensor:
        if not self.detector:
            return torch.zeros(0, 4)
        result = self.detector.eval()([(frame.expand(3, -1, -1) + 1) / 2])[0]
        return result["boxes"][result["scores"] > CONFIDENCE].float().cpu()


def _faster_rcnn(weights: str | None) -> nn.Module:
    from torchvision.models.detection import fasterrcnn_resnet50_fpn_v2

    return fasterrcnn_resnet50_fpn_v2(weights=weights).requires_grad_(False)


def _moving(greys: np.ndarray, known: Tensor) -> Tensor:
    smooth = np.stack([cv2.GaussianBlur(grey, (3, 3), 0) for grey in greys]).astype(np.int16)
    changed = (np.abs(np.diff(smooth, axis=0)).sum(0) > CHANGE_LEVELS).astype(np.uint8)
    for left, top, right, bottom in known.int().tolist():
        changed[top:bottom, left:right] = 0
    # Closing joins the limbs of one body.
    joined = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    x, y, width, height = cv2.connectedComponentsWithStats(joined)[2][1:, :4].T
    slim = np.maximum(width / height, height / width) >= WIDEST_ASPECT
    kept = (width * height > SMALLEST_AREA * changed.size) & ~slim
    boxes = np.stack([x - MARGIN, y - MARGIN, x + width + MARGIN, y + height + MARGIN], 1)[kept]
    return torch.from_numpy(boxes.clip(0, changed.shape[::-1] * 2)).float()


def cut_out(images: Tensor, boxes: Tensor, owners: Tensor, side: int) -> Tensor:
    """From images (B, T, C, H, W), each box through all T frames, resized: (N, T, C, side, side)."""
    height, width = images.shape[-2:]
    centres = (torch.arange(side, device=boxes.device) + 0.5) / side
    left, top, right, bottom = (boxes / boxes.new_tensor([width, height] * 2) * 2 - 1).T[..., None]
    x, y = left + (right - left) * centres, top + (bottom - top) * centres
    grids = torch.stack(torch.broadcast_tensors(x[:, None, :], y[:, :, None]), -1)
    patches = images.new_empty(len(boxes), *images.shape[1:3], side, side)
    for owner in owners.unique().tolist():
        own = owners == owner
        strip = F.grid_sample(images[owner].flatten(0, 1)[None], grids[own].flatten(0, 1)[None], align_corners=False)
        patches[own] = strip.view(*images.shape[1:3], -1, side, side).movedim(2, 0)
    return patches
