"""Features that need no pixels: how a track's box moves and changes, and its pose."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.registry.tracks import Tracks
from vadbench.zoo.objects.interfaces import ObjectFeatures
from vadbench.zoo.objects.windows import TrackWindows, steps_of

FEWEST_FRAMES = 3  # Over fewer, a detector's jitter outweighs the motion.
JUMP = 0.3  # A box that changes by this share of its height at once was hidden or merged. That step is no motion.


class BoxMotion(ObjectFeatures):
    """Speeds are in box heights a frame, which takes out the distance from the camera."""

    has_context = True  # The box's height: a small box jitters more.

    def __init__(
        self,
        parts: Parts,
        *,
        before: Annotated[int, Field(ge=FEWEST_FRAMES, le=256)] = 8,
        after: Annotated[int, Field(ge=0, le=32)] = 4,
        **settings: Any,
    ) -> None:
        """It is measured over these frames around each box."""
        super().__init__(parts, **settings)
        self.history, self.lookahead = before, after

    def chosen(self, speeds: np.ndarray, tracks: Tracks, windows: TrackWindows) -> np.ndarray:
        """From the speeds of each box's left, top, right and bottom side."""
        raise NotImplementedError

    def forward(self, tracks: Tracks) -> np.ndarray:
        assert tracks.size is not None
        sides, (earlier, later) = tracks.sides, steps_of(tracks)
        steady = np.abs(sides[later] - sides[earlier]).max(1) < JUMP * sides[later, 1]
        places, steps = np.c_[tracks.boxes, tracks.frames], np.zeros((len(tracks), 5))
        steps[later[steady]] = places[later[steady]] - places[earlier[steady]]
        windows = TrackWindows(tracks, self.history, self.lookahead)
        # The step to a window's first box lies outside it.
        moved, frames = np.hsplit(windows.sum(steps, skip=1), [4])
        heights = windows.mean(sides[:, 1])[:, None]
        speeds = moved / heights / np.where(frames >= FEWEST_FRAMES, frames, np.nan)
        return np.c_[self.chosen(speeds, tracks, windows), np.log(heights / tracks.size[0])]


@register("velocity")
class Velocity(BoxMotion):
    """The velocity of a box's centre."""

    def chosen(self, speeds: np.ndarray, tracks: Tracks, windows: TrackWindows) -> np.ndarray:
        return (speeds[:, :2] + speeds[:, 2:]) / 2


@register("shape")
class Shape(BoxMotion):
    """A box's proportions, and how each of its sides moves; for objects that are wholly in view."""

    def chosen(self, speeds: np.ndarray, tracks: Tracks, windows: TrackWindows) -> np.ndarray:
        proportions = windows.mean(np.log(np.divide(*tracks.sides.T)))
        return np.where(windows.sum(tracks.at_border)[:, None] > 0, np.nan, np.c_[speeds, proportions])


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
