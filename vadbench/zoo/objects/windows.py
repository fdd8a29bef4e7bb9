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

    def sum(self, values: np.ndarray, skip: int = 0) -> np.ndarray:
        """Of a value or a row for each box, without the first `skip` boxes of each window."""
        totals = np.insert(values[self._order].cumsum(0, dtype=np.float64), 0, 0, axis=0)
        return totals[self._stop] - totals[self._start + skip]

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / (self._stop - self._start)


def steps_of(tracks: Tracks) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each pair of boxes that follow each other in a track."""
    order = np.lexsort([tracks.frames, tracks.ids])
    ids = tracks.ids[order]
    continues = (ids[:-1] == ids[1:]) & (ids[1:] != NO_ID)
    return order[:-1][continues], order[1:][continues]
