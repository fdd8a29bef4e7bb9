"""One pass over one video, writing as it goes."""

import csv
import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from vadbench.benchmarks.data.clips import Clip
from vadbench.benchmarks.data.spreadsheet import as_text_cell
from vadbench.benchmarks.detection.camera import Timing
from vadbench.benchmarks.detection.events import Event, EventFinder
from vadbench.benchmarks.detection.heat_video import heat_video
from vadbench.benchmarks.detection.model import Model, Reading
from vadbench.benchmarks.detection.timeline import draw_timeline
from vadbench.benchmarks.evaluation.scorefile import SCORE
from vadbench.benchmarks.threads import one_ahead
from vadbench.files import atomic, write_text
from vadbench.progress import progress

FRAMES_READ_AHEAD = 16


@dataclass(frozen=True)
class Detection:
    """What was found in one video, and the files that hold it."""

    video: Path
    frames: int
    fps: float | None
    method: str
    threshold: float
    events: list[Event]
    # The share of frames that did not look like any view in the normal footage.
    unfamiliar_view: float
    scores: Path
    timeline: Path
    heatmap: Path | None

    def as_json(self) -> dict[str, Any]:
        return {name: str(value) if isinstance(value, Path) else value for name, value in asdict(self).items()}


def scored_length(clip: Clip, timing: Timing) -> int:
    return len(range(0, clip.length, timing.step))


def scan(model: Model, clip: Clip, fps: float | None, timing: Timing, folder: Path, *, heatmap: bool) -> Detection:
    baseline = model.require_baseline()
    finder, scores = EventFinder(baseline, clip.size, fps, timing.step), np.empty(clip.length, np.float32)
    scores_file, timeline, video = folder / "scores.csv", folder / "timeline.png", folder / "heatmap.webm"
    with ExitStack() as stack:
        file = stack.enter_context(stack.enter_context(atomic(scores_file)).open("w", encoding="utf-8", newline=""))
        write_frame = stack.enter_context(heat_video(video, clip, fps, baseline.score)) if heatmap else None
        advance = stack.enter_context(progress(f"Scoring {clip.name}", clip.length))
        csv.writer(file, lineterminator="\n").writerow(["clip", "frame", SCORE, *model.engine.method.cues])
        # A name is always quoted, since a spreadsheet may split on a semicolon in it.
        rows, name = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC), as_text_cell(clip.name)
        for frames, scored_frame, reading in _readings(model, clip, timing):
            finder.add(frames, scored_frame, reading)
            scores[frames.start : frames.stop] = reading.score
            values = [float(f"{value:.9g}") for value in (reading.score, *reading.cues.values())]
            for frame in frames:
                rows.writerow([name, frame, *values])
                if write_frame:
                    write_frame(reading)
            advance(len(frames))
    finder.close()
    draw_timeline(timeline, clip, fps, scores, baseline.score.threshold, finder)
    windows = scored_length(clip, timing) - model.engine.method.window + 1
    detection = Detection(
        video=clip.path,
        frames=clip.length,
        fps=fps,
        method=model.name,
        threshold=baseline.score.threshold,
        events=finder.events,
        unfamiliar_view=round(model.unfamiliar_frames / windows, 3),
        scores=scores_file,
        timeline=timeline,
        heatmap=video if heatmap else None,
    )
    write_text(folder / "events.json", json.dumps(detection.as_json(), indent=2) + "\n")
    return detection


def _readings(model: Model, clip: Clip, timing: Timing) -> Iterator[tuple[range, int, Reading]]:
    """Each reading, the frames that it stands for, and the one it is of. Together they cover the clip."""
    engine, length = model.engine, scored_length(clip, timing)
    model.start_clip(length, timing)
    source = islice(clip.read(engine.method.shape), 0, None, timing.step)
    bundles = one_ahead(iter(lambda: list(islice(source, FRAMES_READ_AHEAD)), []))
    covered, last = 0, length - 1 - engine.method.lookahead
    for first, scores in engine.stream(frame for bundle in bundles for frame in bundle):
        for index, reading in enumerate(model.readings(scores), first):
            stop = clip.length if index == last else (index + 1) * timing.step
            yield range(covered, stop), index * timing.step, reading
            covered = stop
