"""Boxes on the frames of one clip: those that a method flags, and those that are truly abnormal."""

from dataclasses import dataclass, field

import numpy as np

NO_TRACK = -1


@dataclass(frozen=True)
class Regions:
    """A row for each box, in any order."""

    frames: np.ndarray  # From 0.
    boxes: np.ndarray  # (n, 4): x1, y1, x2, y2 in the clip's own pixels. Both corners are inside.
    scores: np.ndarray  # Higher is more anomalous. RBDC and TBDC compare them across frames and clips.
    tracks: np.ndarray = field(default_factory=lambda: np.array(NO_TRACK))  # An id for each box, or one for all.

    def __post_init__(self) -> None:
        frames = np.asarray(self.frames, np.int64)
        object.__setattr__(self, "frames", frames)
        object.__setattr__(self, "boxes", np.asarray(self.boxes, np.float64).reshape(len(frames), 4))
        object.__setattr__(self, "scores", np.asarray(self.scores, np.float64).reshape(len(frames)))
        object.__setattr__(self, "tracks", np.broadcast_to(np.asarray(self.tracks, np.int64), frames.shape))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: np.ndarray | slice) -> "Regions":
        return Regions(self.frames[rows], self.boxes[rows], self.scores[rows], self.tracks[rows])
