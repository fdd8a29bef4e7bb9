"""A picture of one video's scores, with the frames of its strongest events."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from vadbench.benchmarks.data.clips import Clip
from vadbench.benchmarks.detection.events import Event, EventFinder
from vadbench.benchmarks.detection.heat import display_shape, overlay
from vadbench.files import atomic

INK, ALARM, GREY = "#1f4e79", "#d7263d", "#666666"
MOST_POINTS = 2000
LONGEST_NAME = 60


def draw_timeline(
    path: Path, clip: Clip, fps: float | None, scores: np.ndarray, threshold: float, finder: EventFinder
) -> None:
    count = len(finder.events)
    figure = Figure(figsize=(9, 4.3 if count > 1 else 2.6), dpi=110, layout="constrained")
    title = f"{clip.name[:LONGEST_NAME]}: {count or 'no'} event{'s' if count > 1 else ''}"
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold", parse_math=False)
    if count > 1:
        grid = figure.add_gridspec(2, len(finder.strongest), height_ratios=[1.25, 1])
        axes = figure.add_subplot(grid[1, :])
    else:
        grid = figure.add_gridspec(1, 3)
        axes = figure.add_subplot(grid[0, count:])
    per_frame, unit = (1, "frame") if not fps else (1 / fps, "seconds")
    if fps and len(scores) / fps > 600:
        per_frame, unit = 1 / fps / 60, "minutes"
    _draw_scores(axes, scores, threshold, finder.events, per_frame, unit)
    for column, (event, error_map) in enumerate(sorted(finder.strongest, key=lambda pair: pair[0].start_frame)):
        number, moment = finder.events.index(event) + 1, event.peak_frame * per_frame
        _draw_event(figure.add_subplot(grid[0, column]), clip, event, error_map, number)
        axes.plot(moment, event.peak_score, "o", color=ALARM, markersize=4, clip_on=False)
        axes.annotate(str(number), (moment, event.peak_score), (4, 3), textcoords="offset points", color=ALARM)
    with atomic(path) as scratch:
        figure.savefig(scratch)


def _draw_scores(
    axes: Axes, scores: np.ndarray, threshold: float, events: Sequence[Event], per_frame: float, unit: str
) -> None:
    # A long video is drawn by the highest score of each stretch, so that no peak is lost.
    starts = np.arange(0, len(scores), -(-len(scores) // MOST_POINTS))
    axes.plot(starts * per_frame, np.maximum.reduceat(scores, starts), color=INK, linewidth=1.2)
    axes.axhline(threshold, color=GREY, linestyle="--", linewidth=1, label="threshold, from normal footage")
    spans = [(each.start_frame * per_frame, (each.end_frame + 1 - each.start_frame) * per_frame) for each in events]
    axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), color=ALARM, alpha=0.13)
    axes.set(xlim=(0, len(scores) * per_frame), xlabel=unit, ylabel="score")
    axes.margins(y=0.2)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.96), frameon=False, fontsize=8, borderaxespad=0)


def _draw_event(axes: Axes, clip: Clip, event: Event, error_map: np.ndarray | None, number: int) -> None:
    (frame,) = clip.read(display_shape(clip.size), event.peak_frame, event.peak_frame + 1)
    axes.imshow(overlay(frame, error_map, 1), extent=(0, clip.size[1], clip.size[0], 0))
    if box := event.box:
        axes.add_patch(Rectangle((box.x, box.y), box.width, box.height, fill=False, color="white", linewidth=0.8))
    details = ", ".join(filter(None, [f"frame {event.peak_frame}", event.cue, event.where]))
    axes.set_title(f"{number}. {details}", fontsize=9, loc="left", parse_math=False)
    axes.set_axis_off()
