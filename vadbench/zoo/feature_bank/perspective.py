"""How large and how fast ordinary things are at each height in the picture."""

import math

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from vadbench.registry.method import Component
from vadbench.zoo.feature_bank.pooling import local_max

USUAL_QUANTILE = 0.9
# The histogram of amounts: 3% steps, from the faintest amount to 2,000 times that.
BINS, LOG_STEP = 256, 0.03
# The line is not followed beyond the rows that hold all but this share of the objects, on either side.
OUTER_SHARE = 0.01
# One usual amount when training saw next to nothing, in faintest amounts.
LEAST_USUAL = 1.5
# Rows that lie further above the line than this, in log amounts, are a lane of their own.
LANE = 0.2


class Perspective(Component):
    """The usual amount of one cue at each row: a log-linear fit to the peaks that passing objects leave."""

    usual: Tensor  # (views + 1, h, 1); the last is for views that training did not have.

    def __init__(self, faintest: float) -> None:
        super().__init__()
        self.faintest = faintest
        self.register_fitted("usual")

    def begin(self, views: int, rows: int) -> None:
        self._counts = np.zeros((views, rows, BINS), np.int64)

    def add(self, amounts: Tensor, view: int) -> None:
        strength = amounts.amax(1)
        peaks = (strength == local_max(strength, 2)) & (strength > self.faintest)
        bins = ((strength[peaks] / self.faintest).log() / LOG_STEP).long().clamp(max=BINS - 1)
        np.add.at(self._counts[view], (peaks.nonzero()[:, 1].cpu().numpy(), bins.cpu().numpy()), 1)

    def finish(self) -> None:
        rows = np.arange(self._counts.shape[1])
        lines, ranges = zip(*map(_fit_line, self._counts), strict=True)
        curves = [np.polyval(line, rows.clip(*seen)) for line, seen in zip(lines, ranges, strict=True)]
        curves = [curve + _lanes(counts, curve) for curve, counts in zip(curves, self._counts, strict=True)]
        # Another camera most likely looks down as the known ones do, but at other rows.
        curves.append(np.polyval(np.mean(lines, 0), rows))
        usual = self.faintest * np.exp(np.stack(curves))
        usual[:-1] = usual[:-1].clip(min=LEAST_USUAL * self.faintest)
        self.usual = torch.from_numpy(usual[..., None]).float().to(self.usual.device)


def _fit_line(counts: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """The slope and intercept of the log amount over rows, and the first and last row that they hold for."""
    objects = counts.sum(1)
    if not objects.any():
        return np.array([0, math.log(LEAST_USUAL)]), (0, 0)
    levels, rows = _levels(counts), np.arange(len(objects))
    middle, level = np.average(rows, weights=objects), np.average(levels, weights=objects)
    # The added 1 keeps the line flat when all objects pass along one row.
    slope = np.average((rows - middle) * levels, weights=objects) / (
        np.average((rows - middle) ** 2, weights=objects) + 1
    )
    first, last = np.searchsorted(objects.cumsum() / objects.sum(), [OUTER_SHARE, 1 - OUTER_SHARE])
    return np.array([slope, level - slope * middle]), (int(first), int(last))


def _lanes(counts: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """What to add where much passes that is well above the line, as on a road between two pavements."""
    objects = counts.sum(1)
    excess = np.where(objects >= max(1, objects.mean() / 2), _levels(counts) - curve - LANE, 0).clip(min=0)
    return sliding_window_view(np.pad(excess, 2), 5).max(1)


def _levels(counts: np.ndarray) -> np.ndarray:
    """The usual log amount at each row."""
    return ((counts.cumsum(1) < USUAL_QUANTILE * counts.sum(1, keepdims=True)).sum(1) + 0.5) * LOG_STEP
