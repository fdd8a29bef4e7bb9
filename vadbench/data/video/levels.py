"""16-bit footage. A thermal camera's whole signal may lie within one of the 256 steps of the top 8 bits."""

from collections.abc import Sequence

import numpy as np

from vadbench.data.video.clips import Clip
from vadbench.data.video.pixels import Levels
from vadbench.errors import UserError
from vadbench.threads import in_parallel

FULL_RANGE = 65_535
SAMPLED_FRAMES = 8
OUTER_SHARE = 0.001  # Dead and hot pixels.
HEADROOM = 0.05
FEWEST_GREY_LEVELS = 16


def levels_of(normal: Sequence[Clip]) -> Levels | None:
    """The range that normal footage uses. None where it has 8 bits, or uses most of its 16."""
    counts = np.array(in_parallel(_counts, [clip for clip in normal if clip.is_deep]))
    if len(counts) == 0 or np.ptp(counts) > FULL_RANGE / 2:
        return None
    margin = 1 + HEADROOM * np.ptp(counts)
    return int(max(0, counts.min() - margin)), int(min(FULL_RANGE, counts.max() + margin))


def set_levels(clip: Clip, levels: Levels | None) -> None:
    """Have a 16-bit clip read in this range, or refuse it if its signal would be lost."""
    if not clip.is_deep:
        return
    low, middle, high = _counts(clip)
    black, white = levels or (0, FULL_RANGE)
    is_flattened = levels is None and 0 < high - low < FEWEST_GREY_LEVELS * 256
    if is_flattened or not black <= middle <= white:
        raise UserError(
            f"{clip.path} has 16-bit counts from {low:.0f} to {high:.0f}, and the normal footage is read from {black} "
            f"to {white}, so little of it would be seen. Add normal footage with the same counts."
        )
    clip.levels = levels


def _counts(clip: Clip) -> np.ndarray:
    """The lowest, the median and the highest."""
    frames = clip.decode(range(0, clip.length, -(-clip.length // SAMPLED_FRAMES)))
    pixels = [frame[::2, ::2].ravel() for frame in frames if frame is not None and frame.dtype == np.uint16]
    return np.quantile(np.concatenate(pixels) if pixels else [0, FULL_RANGE], [OUTER_SHARE, 0.5, 1 - OUTER_SHARE])
