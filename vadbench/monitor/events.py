"""From a stream of scores to events."""

from dataclasses import dataclass

import numpy as np

from vadbench.data.video.clips import Clip
from vadbench.monitor.calibrated import FrameScore
from vadbench.monitor.heat import Box, hottest_box
from vadbench.monitor.thresholds import SUSTAINED_FRAMES, Calibration

# An object that is hidden for no longer than this is one event.
LULL_SECONDS, LULL_READINGS = 1.0, 10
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


class Alarm:
    """On while scores have been above the threshold for long enough."""

    def __init__(self, threshold: float) -> None:
        self._threshold, self._run = threshold, 0

    def add(self, reading: FrameScore) -> bool:
        """Whether this reading is above the threshold."""
        self._run = self._run + 1 if reading.score > self._threshold else 0
        return self._run > 0

    @property
    def is_on(self) -> bool:
        return self._run >= SUSTAINED_FRAMES


@dataclass
class _Candidate:
    start: int
    end: int
    peak_frame: int
    peak: FrameScore
    sustained: bool = False


class EventFinder:
    """Keeps the event in progress and the error maps of the few strongest, so its memory does not grow."""

    def __init__(self, calibration: Calibration, clip: Clip, readings_a_second: float | None) -> None:
        self._calibration, self._clip, self._alarm = calibration, clip, Alarm(calibration.score.threshold)
        self._longest_lull = max(LULL_READINGS, LULL_SECONDS * (readings_a_second or 0))
        self._open: _Candidate | None = None
        self._lull = 0
        self.events: list[Event] = []
        self.strongest: list[tuple[Event, np.ndarray | None]] = []

    def add(self, frames: range, scored_frame: int, reading: FrameScore) -> None:
        """Take the next reading, which stands for `frames`. What was not recorded or not read ends no event."""
        if not self._alarm.add(reading):
            self._lull += 1
            if self._open and (not self._open.sustained or self._lull > self._longest_lull):
                self.close()
            return
        current = self._open = self._open or _Candidate(frames[0], frames[-1], scored_frame, reading)
        self._lull, current.end = 0, frames[-1]
        current.sustained |= self._alarm.is_on
        if reading.score > current.peak.score:
            current.peak_frame, current.peak = scored_frame, reading

    def so_far(self) -> list[Event]:
        """The events, with the one in progress."""
        return [*self.events, self._event(self._open)] if self._open and self._open.sustained else list(self.events)

    def close(self) -> None:
        """End the event in progress, if there is one."""
        found, self._open = self._open, None
        if found and found.sustained:
            self.events.append(event := self._event(found))
            ranked = sorted([*self.strongest, (event, found.peak.error_map)], key=lambda pair: -pair[0].peak_score)
            self.strongest = ranked[:PICTURED_EVENTS]

    def _event(self, found: _Candidate) -> Event:
        peak, size = found.peak, self._clip.size
        box = None if peak.error_map is None else hottest_box(peak.error_map, size)
        start_seconds, end_seconds = self._clip.span_seconds(found.start, found.end)
        return Event(
            start_frame=found.start,
            end_frame=found.end,
            peak_frame=found.peak_frame,
            start_seconds=start_seconds,
            end_seconds=end_seconds,
            peak_seconds=self._clip.span_seconds(found.peak_frame, found.peak_frame)[0],
            peak_score=peak.score,
            cue=self._calibration.leading_cue(peak.cues),
            box=box,
            where=box.in_words(size) if box else None,
        )
