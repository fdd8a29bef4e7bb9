"""Joining boxes into tracks."""

from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from vadbench.registry.catalog import register
from vadbench.registry.objects import Tracker
from vadbench.registry.schema import Fraction
from vadbench.registry.tracks import NO_ID, Tracks


@register("bytetrack")
class ByteTrack(Tracker):
    """ByteTrack (Zhang et al., ECCV 2022), from the trackforge library: overlap with a Kalman filter's prediction."""

    def __init__(
        self,
        *,
        confidence: Fraction = 0.5,
        overlap: Fraction = 0.2,
        patience: Annotated[int, Field(ge=0, le=1000)] = 30,
    ) -> None:
        """A box below `confidence` may continue a track and starts none. A lost one waits for `patience` frames."""
        super().__init__()
        self.confidence, self.overlap, self.patience = confidence, overlap, patience

    def start_clip(self, length: int | None) -> None:
        from trackforge import BYTETRACK

        self._tracker = BYTETRACK(self.confidence, self.patience, 1 - self.overlap, self.confidence)

    def link(self, tracks: Tracks) -> np.ndarray:
        ids, boxes = np.full(len(tracks), NO_ID), np.hstack([tracks.boxes[:, :2], tracks.sides]).tolist()
        detections = [(box, each, 0) for box, each in zip(boxes, tracks.columns["confidence"].tolist(), strict=True)]
        for start, stop in pairwise(tracks.frames.searchsorted(np.arange(tracks.length + 1)).tolist()):
            for track, *_, row in self._tracker.update(detections[start:stop]):
                if row is not None:
                    ids[start + row] = track
        return ids
