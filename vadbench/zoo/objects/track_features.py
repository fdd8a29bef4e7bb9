"""Features that need no pixels: how a track's box moves and changes, and its pose."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.registry.tracks import Tracks
from vadbench.zoo.objects.interfaces import ObjectFeatures
from vadbench.zoo.objects.windows import TrackWindows

FEWEST_STEPS = 3  # Over fewer frames, a detector's jitter outweighs the motion.


class BoxMotion(ObjectFeatures):
    """Speeds are in box heights a frame, which takes out the distance from the camera."""

    def __init__(
        self,
        parts: Parts,
        *,
        before: Annotated[int, Field(ge=FEWEST_STEPS, le=256)] = 8,
        after: Annotated[int, Field(ge=0, le=32)] = 4,
        size: bool = True,
        **settings: Any,
    ) -> None:
        """Over these frames around a box. `size` adds its height, so that a small box's jitter is no surprise."""
        super().__init__(parts, **settings)
        self.history, self.lookahead, self.size = before, after, size

    def chosen(self, speeds: np.ndarray, cut_off: np.ndarray) -> np.ndarray:
        """From the speeds of the left, top, right and bottom side, and whether the box was at the border meanwhile."""
        raise NotImplementedError

    def forward(self, tracks: Tracks) -> np.ndarray:
        assert tracks.size is not None
        windows = TrackWindows(tracks, self.history, self.lookahead)
        heights = (windows.sum(tracks.sides[:, 1]) / windows.count)[:, None]
        steps = (tracks.frames[windows.last] - tracks.frames[windows.first])[:, None]
        moved = tracks.boxes[windows.last] - tracks.boxes[windows.first]
        speeds = moved / heights / np.where(steps >= FEWEST_STEPS, steps, np.nan)
        rows = self.chosen(speeds, windows.sum(tracks.at_border) > 0)
        return np.hstack([rows, np.log(heights / tracks.size[0])]) if self.size else rows


@register("velocity")
class Velocity(BoxMotion):
    """The velocity of a box's centre."""

    def chosen(self, speeds: np.ndarray, cut_off: np.ndarray) -> np.ndarray:
        return (speeds[:, :2] + speeds[:, 2:]) / 2


@register("outline")
class Outline(BoxMotion):
    """How each side of a box moves, and so how its shape changes; for objects that are wholly in view."""

    def chosen(self, speeds: np.ndarray, cut_off: np.ndarray) -> np.ndarray:
        return np.where(cut_off[:, None], np.nan, speeds)


@register("pose")
class Pose(ObjectFeatures):
    """Where each joint lies within the box around all joints. Left out where the tracks have no keypoints."""

    def forward(self, tracks: Tracks) -> np.ndarray:
        if "keypoints" not in tracks.columns:
            return np.full((len(tracks), 1), np.nan)
        joints = tracks.columns["keypoints"][..., :2]
        sides = np.ptp(joints, 1, keepdims=True)
        rows = (joints - joints.min(1, keepdims=True)) / np.where(sides > 0, sides, np.nan)
        return rows.reshape(len(tracks), 2 * joints.shape[1])
