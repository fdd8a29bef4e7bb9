"""From a stream of scores to events."""

from dataclasses import dataclass

import numpy as np

from vadbench.benchmarks.detection.baseline import SUSTAINED_FRAMES, Baseline
from vadbench.benchmarks.detection.heat import Box, hottest_box
from vadbench.benchmarks.detection.model import Reading

# An object that is hidden for no longer than this is one event.
GAP_SECONDS, GAP_FRAMES = 1.0, 10
PICTURED_EVENTS = 3


@dataclass(frozen=True)
class Event:
    """Frames count from 0 and both ends are included. Times are None for footage without a frame rate."""

    start_frame: int
    end_frame: int
    peak_frame: int
    start_seconds: float | None
    end_seconds: float | None
    peak_seconds: float | None
    peak_score: float
    cue: str | None
    # At the peak, in the video's pixels; None for a method without an error map.
    box: Box | None
    where: str | None


@dataclass
class _Candidate:
    start: int
    end: int
    peak_frame: int
    peak: Reading
    sustained: bool = False


class EventFinder:
    """Keeps the event in progress and the error maps of the few strongest, so its memory stays level."""

    def __init__(self, baseline: Baseline, size: tuple[int, int], fps: float | None, step: int) -> None:
        self._baseline, self._size, self._fps = baseline, size, fps
        self._gap = max(GAP_FRAMES * step, GAP_SECONDS * (fps or 0))
        self._open: _Candidate | None = None
        self._run = 0
        self.events: list[Event] = []
        self.strongest: list[tuple[Event, np.ndarray | None]] = []

    def add(self, frames: range, scored_frame: int, reading: Reading) -> None:
        """Take the next reading, which stands for `frames`."""
        if reading.score <= self._baseline.score.threshold:
            self._run = 0
            if self._open and (not self._open.sustained or frames[-1] - self._open.end > self._gap):
                self.close()
            return
        self._run += 1
        current = self._open = self._open or _Candidate(frames[0], frames[-1], scored_frame, reading)
        current.end = frames[-1]
        current.sustained |= self._run >= SUSTAINED_FRAMES
        if reading.score > current.peak.score:
            current.peak_frame, current.peak = scored_frame, reading

    def close(self) -> None:
        """End the event in progress, if there is one."""
        found, self._open = self._open, None
        if found is None or not found.sustained:
            return
        peak = found.peak
        box = None if peak.error_map is None else hottest_box(peak.error_map, self._size)
        event = Event(
            start_frame=found.start,
            end_frame=found.end,
            peak_frame=found.peak_frame,
            start_seconds=self._seconds(found.start),
            end_seconds=self._seconds(found.end + 1),
            peak_seconds=self._seconds(found.peak_frame),
            peak_score=peak.score,
            cue=self._baseline.leading_cue(peak.cues),
            box=box,
            where=box.in_words(self._size) if box else None,
        )
        self.events.append(event)
        ranked = sorted([*self.strongest, (event, peak.error_map)], key=lambda pair: -pair[0].peak_score)
        self.strongest = ranked[:PICTURED_EVENTS]

    def _seconds(self, frame: int) -> float | None:
        return round(frame / self._fps, 3) if self._fps else None
