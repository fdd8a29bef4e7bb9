"""Pixel-level figures from error maps, gathered frame by frame in fixed memory."""

import cv2
import numpy as np

from vadbench.benchmarks.evaluation.roc import Roc
from vadbench.benchmarks.records import PixelMetrics
from vadbench.data.datasets.masks import MaskReader, MaskSource, find_masks

__all__ = ["MaskSource", "PixelMeter", "find_masks"]

# UCSD: an abnormal frame is found once this share of its abnormal pixels is flagged.
COVERED_SHARE = 0.4
# Non-negative floats sort like their bits. Without the last few, those make a histogram for values of any scale, with
# bins one part in 4,096 wide.
DROPPED_BITS = 11
BINS = 1 << 31 - DROPPED_BITS


class PixelMeter:
    """Each value of a map stands for the pixels of the frame that it covers."""

    def __init__(self, masks: dict[str, MaskSource]) -> None:
        self._masks = masks
        self._open: tuple[str, MaskReader] | None = None
        self._abnormal, self._all = np.zeros(BINS), np.zeros(BINS)
        self._frame_scores: list[float] = []
        self._frame_is_abnormal: list[bool] = []
        self._clips: set[str] = set()

    def add(self, clip_name: str, first_frame: int, maps: np.ndarray) -> None:
        """Count the maps (n, h, w) of n frames in a row. Clips without masks are passed over."""
        read_mask = self._reader(clip_name)
        if read_mask is None:
            return
        self._clips.add(clip_name)
        for frame, raw in enumerate(maps, first_frame):
            values = np.maximum(raw, 0, dtype=np.float32).ravel()
            mask = read_mask(frame)
            area = mask.size / values.size
            bins = (values.view(np.uint32) >> DROPPED_BITS & BINS - 1).astype(np.intp)
            np.add.at(self._all, bins, area)
            is_abnormal = bool(mask.any())
            self._frame_is_abnormal.append(is_abnormal)
            if is_abnormal:
                shares = _abnormal_shares(mask, raw.shape).ravel()
                inside = np.flatnonzero(shares > 0)
                weights = shares[inside].astype(np.float64)
                np.add.at(self._abnormal, bins[inside], area * weights)
                self._frame_scores.append(_level_that_covers(values[inside], weights))
            else:
                self._frame_scores.append(float(values.max()))

    def result(self) -> PixelMetrics | None:
        """None if no frame with a mask was added."""
        if not self._frame_scores:
            return None
        used = np.flatnonzero(self._all)
        pixels = Roc.of_counts(self._abnormal[used], np.maximum(self._all[used] - self._abnormal[used], 0))
        frames = Roc.of(np.array(self._frame_scores), np.array(self._frame_is_abnormal))
        return PixelMetrics(
            ucsd_auc=frames.auc if frames.has_both_classes else None,
            auroc=pixels.auc if pixels.has_both_classes else None,
            clips=len(self._clips),
        )

    def _reader(self, clip_name: str) -> MaskReader | None:
        if clip_name not in self._masks:
            return None
        if self._open is None or self._open[0] != clip_name:
            self._open = clip_name, self._masks[clip_name].open()
        return self._open[1]


def _abnormal_shares(mask: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """How much of each cell of a map is abnormal."""
    shares = (mask != 0).astype(np.float32)
    # OpenCV averages areas properly only when neither axis grows, so each axis gets its own pass.
    shares = cv2.resize(shares, (shares.shape[1], size[0]), interpolation=cv2.INTER_AREA)
    return cv2.resize(shares, (size[1], size[0]), interpolation=cv2.INTER_AREA)


def _level_that_covers(values: np.ndarray, weights: np.ndarray) -> float:
    """The highest threshold that flags `COVERED_SHARE` of the weight."""
    order = np.argsort(-values)
    covered = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(covered, COVERED_SHARE * covered[-1] * (1 - 1e-7))]])
