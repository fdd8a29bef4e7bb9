"""Features of a track: how its box moves and changes."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.registry.tracks import NO_ID, Tracks
from vadbench.zoo.objects.interfaces import ObjectFeatures


@register("velocity")
class Velocity(ObjectFeatures):
    """The velocity of a box's centre, in box heights a frame."""

    follows_tracks = True

    def __init__(self, parts: Parts, *, frames: Annotated[int, Field(ge=1, le=256)] = 8, **settings: Any) -> None:
        super().__init__(parts, **settings)
        self.history = frames

    def forward(self, tracks: Tracks) -> np.ndarray:
        keys = tracks.ids * (tracks.length + self.history) + tracks.frames
        order = keys.argsort()
        earlier = order[keys[order].searchsorted(keys - self.history)]
        centres, heights = (tracks.boxes[:, :2] + tracks.boxes[:, 2:]) / 2, tracks.boxes[:, 3] - tracks.boxes[:, 1]
        known = (keys[earlier] == keys - self.history) & (tracks.ids != NO_ID)
        return np.where(known[:, None], (centres - centres[earlier]) / heights[:, None] / self.history, np.nan)
