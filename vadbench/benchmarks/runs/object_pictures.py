"""A frame's boxes, with the one that scored highest and the way that it came."""

import cv2
import numpy as np

from vadbench.data.regions import NO_TRACK, Regions
from vadbench.data.video.clips import AbsentClip, Clip
from vadbench.registry.schema import FrameShape

TRAIL_FRAMES = 48
CANVAS, ORDINARY, FLAGGED = (40, 40, 40), (220, 220, 220), (40, 40, 255)  # BGR


def top_scores(regions: Regions, length: int) -> np.ndarray:
    """Each frame's highest score of a box that is in it. A frame without one ranks lowest."""
    top = np.full(length, regions.scores.min(initial=0) - 1)
    np.maximum.at(top, regions.frames, regions.scores)
    return top


def size_of(clip: Clip, regions: Regions) -> tuple[int, int]:
    """The height and width of the frames that the boxes lie on. With no video, as much as the boxes cover."""
    if not isinstance(clip, AbsentClip):
        return clip.size
    width, height = regions.boxes[:, 2:].max(0, initial=1).astype(int).tolist()
    return (clip.tracks.size if clip.tracks is not None else None) or (height, width)


def draw_objects(clip: Clip, frame: int, regions: Regions, shape: FrameShape) -> np.ndarray:
    """BGR, on the frame or, with no video, on a plain ground."""
    if isinstance(clip, AbsentClip):
        image = np.full((shape.height, shape.width, 3), CANVAS, np.uint8)
    else:
        image = cv2.cvtColor(next(clip.read(shape, frame, frame + 1)), cv2.COLOR_RGB2BGR)
    scale = np.tile(np.divide(image.shape[:2], size_of(clip, regions))[::-1], 2)
    corners, present = (regions.boxes * scale).round().astype(np.int32), np.flatnonzero(regions.frames == frame)
    for box in corners[present].tolist():
        cv2.rectangle(image, box[:2], box[2:], ORDINARY)
    if len(present):
        top = present[regions.scores[present].argmax()]
        cv2.rectangle(image, corners[top, :2].tolist(), corners[top, 2:].tolist(), FLAGGED, 2)
        recent = (regions.frames <= frame) & (regions.frames >= frame - TRAIL_FRAMES)
        trail = corners[recent & (regions.tracks == regions.tracks[top]) & (regions.tracks != NO_TRACK)]
        cv2.polylines(image, [(trail[:, :2] + trail[:, 2:]) // 2], False, FLAGGED, 2, cv2.LINE_AA)
    return image
