"""Where the true regions lie in the frames that a run pictures."""

import cv2
import numpy as np

from vadbench.benchmarks.records import Picture
from vadbench.benchmarks.runs.testset import TestSet
from vadbench.data.video.clips import AbsentClip

MAX_OUTLINES = 20
TOLERANCE = 1 / 200  # Of the frame's width.


def outlined(picture: Picture, test_set: TestSet) -> Picture:
    """With the outlines of the frame's mask, or else of its true boxes. Boxes alone are shown beside boxes."""
    clip = next(clip for clip in test_set.dataset.test if clip.name == picture.clip)
    filmed = not isinstance(clip, AbsentClip)
    size = clip.size if filmed else test_set.dataset.reader.frame_size
    if filmed and (masks := test_set.masks.get(clip.name)):
        mask = (masks.open()(picture.frame) != 0).astype(np.uint8)
        contours = sorted(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
        size = mask.shape[0], mask.shape[1]
        polygons = [cv2.approxPolyDP(each, TOLERANCE * size[1], closed=True)[:, 0] for each in reversed(contours)]
    elif test_set.regions and (true := test_set.regions.clips.get(clip.name)) and size:
        polygons = list(true.boxes[true.frames == picture.frame][:, [[0, 1], [2, 1], [2, 3], [0, 3]]])
    else:
        return picture
    shares = [np.round(polygon / np.array(size[::-1]), 4).tolist() for polygon in polygons[:MAX_OUTLINES]]
    return picture.model_copy(update={"outlines": [[(x, y) for x, y in polygon] for polygon in shares]})
