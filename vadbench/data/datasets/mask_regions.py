"""True regions for a dataset that has only pixel masks: their connected parts, joined into tracks by overlap."""

from itertools import count
from typing import Any

import numpy as np

from vadbench.data.datasets.masks import MaskSource
from vadbench.data.memo import remembered
from vadbench.data.regions import Regions, connected_boxes, overlaps, resized_boxes
from vadbench.errors import UserError

MOST_PARTS = 1_000


def regions_of_masks(masks: MaskSource, size: tuple[int, int] | None) -> Regions:
    """On frames of this (height, width), or else of the masks' own."""
    masks.open()  # The count is checked also when the rows are remembered.
    rows = np.array(remembered("mask-regions", masks.files(), lambda: _rows(masks)), int).reshape(-1, 8)
    boxes = resized_boxes(rows[:, 2:6], rows[:, 6:], size) if size else rows[:, 2:6]
    return Regions(rows[:, 1], boxes, np.ones(len(rows)), rows[:, 0])


def _rows(masks: MaskSource) -> list[Any]:
    """Track, frame, the corners, and the mask's height and width."""
    read, new_tracks, rows = masks.open(), count(), []
    before, tracks = np.zeros((0, 4), int), list[int]()
    for frame in range(masks.length):
        mask = read(frame)
        boxes = connected_boxes(mask != 0) if mask.any() else before[:0]
        if len(boxes) > MOST_PARTS:
            raise UserError(
                f"{masks.path}: the mask of frame {frame} has {len(boxes):,} separate parts, and the limit is "
                f"{MOST_PARTS:,}. Save masks without loss, as PNG, with 0 on every normal pixel."
            )
        continued = _continued(boxes, before)
        tracks = [tracks[continued[part]] if part in continued else next(new_tracks) for part in range(len(boxes))]
        rows += [[track, frame, *box, *mask.shape] for track, box in zip(tracks, boxes.tolist(), strict=True)]
        before = boxes
    return rows


def _continued(boxes: np.ndarray, before: np.ndarray) -> dict[int, int]:
    """Which earlier box each one continues, one to one, from the largest overlap down."""
    shared, continued, taken = overlaps(boxes[:, None], before[None]), dict[int, int](), set()
    for part, earlier in sorted(np.argwhere(shared > 0).tolist(), key=lambda pair: -shared[*pair]):
        if part not in continued and earlier not in taken:
            continued[part] = earlier
            taken.add(earlier)
    return continued
