"""Windows of frames, and the part that each frame plays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from torch import Tensor


@dataclass(frozen=True)
class Layout:
    """Which frames of a window go in, which come out, and which one gets the score."""

    window: int
    inputs: slice
    targets: slice
    scored: int
    # Whether the error of all targets counts, or only that of the scored frame.
    score_all_targets: bool = False

    def count(self, frames: slice) -> int:
        return frames.stop - frames.start


@dataclass(frozen=True)
class Windows:
    """Clean windows (B, T, C, H, W), and a motion image for each of their frames, computed on first use."""

    frames: Tensor
    motion: Callable[[], Tensor]
    extracted: Mapping[str, Tensor] = field(default_factory=dict)  # Cached rows, (B, T, ...); `map` drops them.

    def map(self, change: Callable[[Tensor], Tensor]) -> "Windows":
        return Windows(change(self.frames), cache(lambda: change(self.motion())))
