"""Whether footage can be compared with the normal footage, and how its frame rate is brought in line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from vadbench.errors import UserError

# Rates and proportions this close are the same: 29.97 and 30, or 854x480 and 640x360.
TOLERANCE = 0.05
# The rates, relative to the normal one, that a method which measures speeds can convert.
SLOWEST_PACE, FASTEST_PACE = 0.65, 1.5


@dataclass(frozen=True)
class Timing:
    step: int = 1  # Every so many frames, one is scored.
    pace: float = 1.0  # The rate of the scored frames over the normal rate.


@dataclass(frozen=True)
class Camera:
    """The distinct frame rates and (height, width) of the normal footage. Folders of frames have no rate."""

    rates: Sequence[float]
    sizes: Sequence[tuple[int, int]]

    def require_one_rate(self) -> None:
        if self.rates and not _same(min(self.rates), max(self.rates)):
            raise UserError(
                f"The normal footage mixes {min(self.rates):g} and {max(self.rates):g} frames a second, so it has no "
                f"one normal speed. Convert it: ffmpeg -i VIDEO -r {min(self.rates):g} CONVERTED.mp4"
            )

    def require_proportions(self, size: tuple[int, int], name: str) -> None:
        if not any(_same(size[1] / size[0], width / height) for height, width in self.sizes):
            height, width = self.sizes[0]
            raise UserError(
                f"{name} is {size[1]}x{size[0]} pixels and the normal footage is {width}x{height}. With other "
                "proportions, places and speeds do not match. Crop or scale it to the same view, "
                "or take normal footage from the same camera."
            )

    def timing(self, fps: float | None, name: str, *, converts_speeds: bool) -> Timing:
        if fps is None or not self.rates or any(_same(fps, rate) for rate in self.rates):
            return Timing()
        normal = min(self.rates, key=lambda rate: abs(math.log(fps / rate)))
        step = max(1, round(fps / normal))
        pace = fps / step / normal
        if _same(pace, 1):
            return Timing(step)
        if converts_speeds and SLOWEST_PACE <= pace <= FASTEST_PACE:
            return Timing(step, pace)
        raise UserError(
            f"{name} has {fps:g} frames a second and the normal footage has {normal:g}, so everything would seem "
            f"{'faster' if pace < 1 else 'slower'} than it is. Give both the lower rate: "
            f"ffmpeg -i VIDEO -r {min(fps, normal):g} CONVERTED.mp4"
        )


def check_rate(fps: float | None) -> None:
    if fps is not None and not 0.001 <= fps <= 10_000:
        raise UserError(f"The frame rate must be from 0.001 to 10000 frames a second; got {fps}.")


def _same(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=TOLERANCE)
