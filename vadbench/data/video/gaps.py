"""Stretches of a clip that could not be read or scored as they should be."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

Cause = Literal["unreadable", "patched", "rate", "view"]
WORDS: dict[Cause, str] = {
    "unreadable": "could not be read",
    "patched": "follow damage, and were patched by the decoder",
    "rate": "come at a rate that the method cannot score",
    "view": "do not show the view of the normal footage, so its threshold does not hold",
}


@dataclass(frozen=True)
class Gap:
    """Frames count from 0 and both ends are included. Times are None for footage without a frame rate."""

    start_frame: int
    end_frame: int
    start_seconds: float | None
    end_seconds: float | None
    cause: Cause

    def __str__(self) -> str:
        span = span_in_words(self.start_frame, self.end_frame, self.start_seconds, self.end_seconds)
        return f"{span} {WORDS[self.cause]}"


def gaps_of(faults: Mapping[int, Cause], seconds: Callable[[int, int], tuple[float | None, float | None]]) -> list[Gap]:
    gaps = []
    for (_, cause), run in groupby(enumerate(sorted(faults)), lambda pair: (pair[1] - pair[0], faults[pair[1]])):
        frames = [frame for _, frame in run]
        gaps.append(Gap(frames[0], frames[-1], *seconds(frames[0], frames[-1]), cause))
    return gaps


def span_in_words(first: int, last: int, start: float | None, end: float | None) -> str:
    frames = f"frames {first} to {last}"
    return frames if start is None or end is None else f"{_clock(start)} to {_clock(end)} ({frames})"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"
