"""Boxes on the frames of one clip: those that a method flags, and those that are truly abnormal."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vadbench.registry.tracks import NO_ID


@dataclass(frozen=True)
class Regions:
    """A row for each box, in any order."""

    frames: np.ndarray  # From 0.
    boxes: np.ndarray  # (n, 4): x1, y1, x2, y2 in the clip's own pixels. Both corners are inside.
    scores: np.ndarray  # Higher is more anomalous. RBDC and TBDC compare them across frames and clips.
    tracks: np.ndarray = field(default_factory=lambda: np.array(NO_ID))  # An id for each box, or one for all.
    # An error map's regions grow as the threshold falls. Each gives way to larger ones at this score.
    until: np.ndarray | None = None

    def __post_init__(self) -> None:
        frames = np.asarray(self.frames, np.int64)
        object.__setattr__(self, "frames", frames)
        object.__setattr__(self, "boxes", np.asarray(self.boxes, np.float64).reshape(len(frames), 4))
        object.__setattr__(self, "scores", np.asarray(self.scores, np.float64).reshape(len(frames)))
        object.__setattr__(self, "tracks", np.broadcast_to(np.asarray(self.tracks, np.int64), frames.shape))

    @classmethod
    def none(cls) -> "Regions":
        return cls(np.zeros(0), np.zeros(0), np.zeros(0))

    @classmethod
    def joined(cls, parts: Sequence["Regions"]) -> "Regions":
        names = [name for name, column in vars(parts[0]).items() if column is not None]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: np.ndarray | slice) -> "Regions":
        return Regions(**{name: column[rows] for name, column in vars(self).items() if column is not None})

    def within(self, frames: range) -> "Regions":
        return self[(self.frames >= frames.start) & (self.frames < frames.stop)]

    def taken_from(self, sources: np.ndarray) -> "Regions":
        """Each frame, from 0, gets the boxes of the frame that `sources` names for it."""
        order = np.argsort(self.frames, kind="stable")
        start, stop = (self.frames[order].searchsorted(sources, side) for side in ("left", "right"))
        frames = np.repeat(np.arange(len(sources)), stop - start)
        rows = np.arange(len(frames)) + (stop - np.cumsum(stop - start))[frames]
        return replace(self[order[rows]], frames=frames)


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union of corners (..., 4) that broadcast."""
    sides = np.minimum(boxes[..., 2:], others[..., 2:]) - np.maximum(boxes[..., :2], others[..., :2]) + 1
    shared = sides.clip(min=0).prod(-1)
    own, other = ((each[..., 2:] - each[..., :2] + 1).prod(-1) for each in (boxes, others))
    return shared / (own + other - shared)


def connected_boxes(flagged: np.ndarray) -> np.ndarray:
    """The corners around each group of true pixels that touch, also by a corner."""
    # Tracing outlines is several times as fast as labelling every pixel.
    outlines, nesting = cv2.findContours(flagged.astype(np.uint8, order="C"), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    boxes = np.array([cv2.boundingRect(outline) for outline in outlines], int).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2] - 1
    return boxes[nesting[0, :, 3] < 0] if outlines else boxes  # The outline of a hole has a parent.


def resized_boxes(boxes: np.ndarray, size: ArrayLike, new_size: tuple[int, int]) -> np.ndarray:
    """The whole pixels that the boxes cover on frames of another (height, width)."""
    old, new = np.asarray(size)[..., ::-1], np.array(new_size[::-1])
    return np.hstack([boxes[:, :2] * new // old, ((boxes[:, 2:] + 1) * new - 1) // old])
