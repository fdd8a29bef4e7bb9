"""The regions of an error map, as Ramachandra and Jones take them: the connected pixels that reach a threshold."""

from collections.abc import Sequence

import numpy as np

from vadbench.benchmarks.evaluation.pixel import GRID, on_grid
from vadbench.data.regions import Regions, connected_boxes, resized_boxes

# A frame's thresholds fall into bands, each from the level that this many of its cells reach down to the next. So the
# bands suit errors of any scale, and owe nothing to other frames.
BAND_CELLS = np.array([1, 4, 8, 16, 32, 64, 128, 256, 512, 1024])
# A cut at a band's top would understate its regions, so it is cut in the middle.
CUT_CELLS = np.ceil(BAND_CELLS * np.sqrt(2)).astype(int)
FRAMES_AT_ONCE = 16


class MapCutter:
    """Gathers the regions of one clip, whose frames have this (height, width)."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size, self._parts = size, list[Regions]()
        self._waiting: dict[int, np.ndarray] = {}

    def add(self, frames: Sequence[int], maps: np.ndarray) -> None:
        for frame, error_map in zip(frames, maps, strict=True):
            if len(self._waiting) == FRAMES_AT_ONCE:
                self._cut_waiting()
            self._waiting[frame] = on_grid(error_map)

    def regions(self) -> Regions | None:
        """None if there was no map."""
        if self._waiting:
            self._cut_waiting()
        return Regions.joined(self._parts) if self._parts else None

    def _cut_waiting(self) -> None:
        grids = np.array(list(self._waiting.values()), np.float32)
        self._parts.append(_cut(list(self._waiting), grids, self._size))
        self._waiting.clear()


def _cut(frames: Sequence[int], grids: np.ndarray, size: tuple[int, int]) -> Regions:
    """Each region stands for all thresholds of its band."""
    ranked = np.sort(grids.reshape(len(grids), -1))
    # The lowest value is no level, since it would flag the whole frame.
    lowest = np.where(ranked > ranked[:, :1], ranked, np.inf).min(1, keepdims=True)
    highs, middles = (np.maximum(ranked[:, -cells], lowest) for cells in (BAND_CELLS, CUT_CELLS))
    highs[np.isinf(highs)] = 0  # An even map has no regions.
    until = np.pad(highs[:, 1:], [(0, 0), (0, 1)])
    frame, band = np.nonzero(highs > until)
    # All cuts in one tall picture, an empty row apart.
    cuts = np.zeros((len(frame), GRID + 1, GRID), bool)
    cuts[:, :GRID] = grids[frame] >= middles[frame, band, None, None]
    boxes = connected_boxes(cuts.reshape(-1, GRID))
    cut = boxes[:, 1] // (GRID + 1)
    boxes[:, 1::2] %= GRID + 1
    # With the few digits that tell them apart, which halves the saved file.
    scores, ends = (each[frame, band].astype(str).astype(float)[cut] for each in (highs, until))
    return Regions(np.asarray(frames)[frame[cut]], resized_boxes(boxes, (GRID, GRID), size), scores, until=ends)
