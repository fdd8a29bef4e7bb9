"""A frame's boxes, with the one that scored highest and the way that it came."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from vadbench.benchmarks.drawing import write_picture
from vadbench.benchmarks.records import Picture
from vadbench.benchmarks.runs.pictures import choose_frames, picture_shape
from vadbench.data.datasets.dataset import Dataset
from vadbench.data.regions import Regions
from vadbench.data.video.clips import AbsentClip, Clip
from vadbench.registry.tracks import NO_ID

TRAIL_FRAMES = 48
CANVAS, ORDINARY, FLAGGED = (40, 40, 40), (220, 220, 220), (40, 40, 255)  # BGR


def save_object_pictures(dataset: Dataset, boxes: Mapping[str, Regions], folder: Path) -> list[Picture]:
    """Frames are chosen by their own boxes, since a frame's score may also come from a track that is lost."""
    clips, pictures = {clip.name: clip for clip in dataset.test}, []
    scores = {name: _top_scores(boxes[name], clip.length) for name, clip in clips.items()}
    for number, (reason, name, frame) in enumerate(choose_frames(scores, dataset.labels.frames, 0, 0)):
        file = f"{number}-objects.jpg"
        write_picture(folder / file, _drawn(clips[name], frame, boxes[name]))
        pictures.append(Picture(reason=reason, clip=name, frame=frame, panels={"objects": file}))
    return pictures


def _top_scores(regions: Regions, length: int) -> np.ndarray:
    top = np.full(length, -np.inf)
    np.maximum.at(top, regions.frames, regions.scores)
    return top


def _size_of(clip: Clip, regions: Regions) -> tuple[int, int]:
    """The height and width of the frames that the boxes lie on. With no video, as much as the boxes cover."""
    if not isinstance(clip, AbsentClip):
        return clip.size
    width, height = regions.boxes[:, 2:].max(0, initial=1).astype(int).tolist()
    return (clip.tracks.size if clip.tracks is not None else None) or (height, width)


def _drawn(clip: Clip, frame: int, regions: Regions) -> np.ndarray:
    """BGR, on the frame or, with no video, on a plain ground."""
    shape = picture_shape(size := _size_of(clip, regions))
    if isinstance(clip, AbsentClip):
        image: np.ndarray = np.full((shape.height, shape.width, 3), CANVAS, np.uint8)
    else:
        image = cv2.cvtColor(next(clip.read(shape, frame, frame + 1)), cv2.COLOR_RGB2BGR)
    scale = np.tile(np.divide(image.shape[:2], size)[::-1], 2)
    corners, present = (regions.boxes * scale).round().astype(np.int32), np.flatnonzero(regions.frames == frame)
    for box in corners[present].tolist():
        cv2.rectangle(image, box[:2], box[2:], ORDINARY)
    if len(present):
        top = present[regions.scores[present].argmax()]
        cv2.rectangle(image, corners[top, :2].tolist(), corners[top, 2:].tolist(), FLAGGED, 2)
        recent = (regions.frames <= frame) & (regions.frames >= frame - TRAIL_FRAMES)
        trail = corners[recent & (regions.tracks == regions.tracks[top]) & (regions.tracks != NO_ID)]
        cv2.polylines(image, [(trail[:, :2] + trail[:, 2:]) // 2], False, FLAGGED, 2, cv2.LINE_AA)
    return image
