"""Sliding windows along tracks, in a time that does not depend on their length."""

import numpy as np

from vadbench.registry.tracks import NO_ID, Tracks


class TrackWindows:
    """For each box, those of its track from `back` frames before it to `ahead` frames after. Tracks may have gaps."""

    def __init__(self, tracks: Tracks, back: int, ahead: int = 0) -> None:
        ids = np.where(tracks.ids == NO_ID, NO_ID - np.arange(len(tracks)), tracks.ids)
        keys = ids * (tracks.length + back + ahead) + tracks.frames
        self._order = keys.argsort()
        in_order = keys[self._order]
        self._start, self._stop = in_order.searchsorted(keys - back), in_order.searchsorted(keys + ahead, "right")
        self.first, self.last = self._order[self._start], self._order[self._stop - 1]  # Rows of the table.
        self.count = self._stop - self._start

    def sum(self, values: np.ndarray) -> np.ndarray:
        totals = np.r_[0, values[self._order].cumsum(dtype=np.float64)]
        return totals[self._stop] - totals[self._start]
