"""From a score for each box on its own to scores that remember the box's track."""

from collections.abc import Sequence

import numpy as np

from vadbench.registry.tracks import NO_ID, Tracks
from vadbench.zoo.objects.windows import TrackWindows, steps_of

# A mean along a track starts from this many frames that score 0, since a track's first boxes are its least reliable.
BENEFIT_OF_DOUBT = 6


def along_tracks(scores: np.ndarray, tracks: Tracks, spans: Sequence[int]) -> np.ndarray:
    """Each cue's scores (cues, boxes), NaN for none, as their mean over the last frames, averaged over the `spans`."""
    filled, known = np.nan_to_num(scores), ~np.isnan(scores)
    means = [
        [windows.sum(own) / (windows.sum(count) + BENEFIT_OF_DOUBT) for own, count in zip(filled, known, strict=True)]
        for windows in (TrackWindows(tracks, span) for span in spans)
    ]
    return np.mean(means, 0).astype(np.float32) if spans else filled


class FrameMaximum:
    """A frame's largest score. An object that is lost in mid-picture is still there, and fades over `hold` frames."""

    def __init__(self, tracks: Tracks, hold: int) -> None:
        self._length, (earlier, later) = tracks.length, steps_of(tracks)
        again = np.full(len(tracks), tracks.length)
        again[earlier] = tracks.frames[later]
        lost = np.flatnonzero((again > tracks.frames + 1) & (tracks.ids != NO_ID) & ~tracks.at_border)
        delays = np.arange(1, max(hold, 1))
        frames = tracks.frames[lost, None] + delays
        rows, steps = np.nonzero(frames < again[lost, None])
        self._rows = np.r_[np.arange(len(tracks)), lost[rows]]
        self._frames = np.r_[tracks.frames, frames[rows, steps]]
        self._shares = np.r_[np.ones(len(tracks)), 1 - delays[steps] / max(hold, 1)].astype(np.float32)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        largest = np.zeros(self._length, np.float32)
        np.maximum.at(largest, self._frames, scores[self._rows] * self._shares)
        return largest
