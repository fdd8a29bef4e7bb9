"""Pixel-level figures from error maps, gathered frame by frame in fixed memory."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np

from vadbench.benchmarks.evaluation.evaluator import Evaluator
from vadbench.benchmarks.evaluation.roc import Roc
from vadbench.data.datasets.masks import MaskSource
from vadbench.registry.catalog import register

# Maps are averaged onto this grid, and then over this many cells a side. Raw errors lie on a few edge pixels, so no
# method would ever cover 40% of an object before it flags some normal pixel.
GRID = 64
REGION = 5
# UCSD: an abnormal frame is found once this share of its abnormal pixels is flagged; a hair less allows for rounding.
COVERED_SHARE = 0.4 * (1 - 1e-7)
# Non-negative floats sort like their bits. Without the last few, those make a histogram for values of any scale, with
# bins one part in 4,096 wide.
DROPPED_BITS = 11
BINS = 1 << 31 - DROPPED_BITS


@register("pixel")
class PixelEvaluator(Evaluator):
    """UCSD's pixel-level AUC and the AUC over pixels, from the error maps of clips that have masks."""

    @property
    def needs_maps(self) -> bool:
        return bool(self.context.masks)

    def reset(self) -> None:
        self._open = lru_cache(maxsize=1)(MaskSource.open)
        self._abnormal, self._all = np.zeros(BINS), np.zeros(BINS)
        self._frames: list[tuple[str, float, bool]] = []  # Clip, UCSD's score, and whether the mask shows anything.

    def process_maps(self, clip: str, frames: Sequence[int], maps: np.ndarray) -> None:
        if clip not in self.context.masks:
            return
        for frame, cells in zip(frames, map(on_grid, maps), strict=True):
            values = np.maximum(cells, 0, dtype=np.float32).ravel()
            mask = self._open(self.context.masks[clip])(frame)
            area = mask.size / values.size  # Each cell stands for the pixels that it covers.
            bins = (values.view(np.uint32) >> DROPPED_BITS & BINS - 1).astype(np.intp)
            np.add.at(self._all, bins, area)
            score = values.max()
            if is_abnormal := bool(mask.any()):
                shares = _abnormal_shares(mask, cells.shape).ravel()
                inside = np.flatnonzero(shares > 0)
                weights = shares[inside].astype(np.float64)
                np.add.at(self._abnormal, bins[inside], area * weights)
                score = -np.quantile(-values[inside], COVERED_SHARE, weights=weights, method="inverted_cdf")
            self._frames.append((clip, float(score), is_abnormal))

    def evaluate(self) -> dict[str, float | None]:
        if not self._frames:
            return {}
        clips, scores, abnormal = zip(*self._frames, strict=True)
        used = np.flatnonzero(self._all)
        pixels = Roc.of_counts(self._abnormal[used], np.maximum(self._all[used] - self._abnormal[used], 0))
        curves = {"ucsd_auc": Roc.of(np.array(scores), np.array(abnormal)), "auroc": pixels}
        aucs = {name: roc.auc if roc.has_both_classes else None for name, roc in curves.items()}
        return {**aucs, "clips": len(set(clips))}


def on_grid(error_map: np.ndarray) -> np.ndarray:
    rows, columns = map(_averaging_matrix, error_map.shape)
    return (columns @ (rows @ error_map).T).T


@cache
def _averaging_matrix(length: int) -> Any:
    """Along one axis: adaptive average pooling as in torch, then the mean of the neighbours that lie on the grid."""
    from scipy.sparse import csr_array  # A dense product would start threads that compete with the method's.

    cell, pixel = np.arange(GRID)[:, None], np.arange(length)
    pooled = (pixel >= np.floor(cell * length / GRID)) & (pixel < np.ceil((cell + 1) * length / GRID))
    near = np.abs(cell - cell.T) <= REGION // 2
    return csr_array((near / near.sum(1, keepdims=True)) @ (pooled / pooled.sum(1, keepdims=True)))


def _abnormal_shares(mask: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """How much of each cell of a map is abnormal."""
    shares = (mask != 0).astype(np.float32)
    # OpenCV averages areas properly only when neither axis grows, so each axis gets its own pass.
    shares = cv2.resize(shares, (shares.shape[1], size[0]), interpolation=cv2.INTER_AREA)
    return cv2.resize(shares, (size[1], size[0]), interpolation=cv2.INTER_AREA)
