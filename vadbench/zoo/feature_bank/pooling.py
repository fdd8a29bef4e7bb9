"""Means and maxima over the cells around each cell."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F


def local_mean(maps: Tensor, rows: int, columns: int) -> Tensor:
    """Over an odd-sized window, cut at the frame's edge so that what is half inside counts in full."""
    # Sums of shifted slices are several times faster than `avg_pool2d` on maps this small.
    ones = maps.new_ones(maps.shape[-2:])
    return _over_window(maps, rows, columns, torch.add) / _over_window(ones, rows, columns, torch.add)


def local_max(maps: Tensor, reach: int) -> Tensor:
    """Of amounts that are not negative, over the cells at most `reach` away."""
    return _over_window(maps, 2 * reach + 1, 2 * reach + 1, torch.maximum)


def _over_window(maps: Tensor, rows: int, columns: int, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    result = F.pad(maps, [columns // 2, columns // 2, rows // 2, rows // 2])
    for axis, size in (-2, rows), (-1, columns):
        padded, length = result, maps.shape[axis]
        result = padded.narrow(axis, 0, length)
        for shift in range(1, size):
            result = combine(result, padded.narrow(axis, shift, length))
    return result
