"""A picture of one video's scores, with the frames of its strongest events."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from vadbench.data.video.clips import Clip
from vadbench.data.video.gaps import Gap
from vadbench.data.video.pacing import LONGEST_STEP
from vadbench.files import atomic
from vadbench.monitor.events import Event, EventFinder
from vadbench.monitor.heat import display_shape, overlay

INK, ALARM, GREY = "#1f4e79", "#d7263d", "#666666"
MOST_POINTS = 2000
LONGEST_NAME = 60


def draw_timeline(path: Path, clip: Clip, scores: np.ndarray, threshold: float, finder: EventFinder) -> None:
    count = len(finder.events)
    figure = Figure(figsize=(9, 4.3 if count > 1 else 2.6), dpi=110, layout="constrained")
    title = f"{clip.name[-LONGEST_NAME:]}: {count or 'no'} event{'s' if count > 1 else ''}"
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold", parse_math=False)
    if count > 1:
        grid = figure.add_gridspec(2, len(finder.strongest), height_ratios=[1.25, 1])
        axes = figure.add_subplot(grid[1, :])
    else:
        grid = figure.add_gridspec(1, 3)
        axes = figure.add_subplot(grid[0, count:])
    starts, unit = np.arange(clip.length, dtype=float), "frame"
    step = 1.0
    if clip.times is not None and clip.fps:
        seconds, unit = (60, "minutes") if clip.times[-1] > 600 else (1, "seconds")
        starts, step = clip.times / seconds, 1 / clip.fps / seconds
    _draw_scores(axes, starts, step, scores)
    _shade(axes, starts, step, finder.events, color=ALARM, alpha=0.13)
    if gaps := clip.gaps:
        _shade(axes, starts, step, gaps, facecolor="none", edgecolor=GREY, hatch="///", linewidth=0, label="gap")
    axes.axhline(threshold, color=GREY, linestyle="--", linewidth=1, label="threshold, from normal footage")
    axes.set(xlim=(0, starts[-1] + step), xlabel=unit, ylabel="score")
    axes.margins(y=0.2)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.96), frameon=False, fontsize=8, borderaxespad=0, ncols=2)
    for column, (event, error_map) in enumerate(sorted(finder.strongest, key=lambda pair: pair[0].start_frame)):
        number, moment = finder.events.index(event) + 1, starts[event.peak_frame]
        _draw_event(figure.add_subplot(grid[0, column]), clip, event, error_map, number)
        axes.plot(moment, event.peak_score, "o", color=ALARM, markersize=4, clip_on=False)
        axes.annotate(str(number), (moment, event.peak_score), (4, 3), textcoords="offset points", color=ALARM)
    with atomic(path) as scratch:
        figure.savefig(scratch)


def _draw_scores(axes: Axes, starts: np.ndarray, step: float, scores: np.ndarray) -> None:
    """No line crosses a pause or a gap."""
    resumes = 1 + np.flatnonzero(np.diff(starts) > LONGEST_STEP * step)
    # A long video is drawn by the highest score of each stretch, so that no peak is lost.
    firsts = np.union1d(np.arange(0, len(scores), -(-len(scores) // MOST_POINTS)), resumes)
    breaks = np.searchsorted(firsts, resumes)
    x, y = (np.insert(each, breaks, np.nan) for each in (starts[firsts], np.fmax.reduceat(scores, firsts)))
    axes.plot(x, y, color=INK, linewidth=1.2)


def _shade(axes: Axes, starts: np.ndarray, step: float, spans: Sequence[Event | Gap], **style: Any) -> None:
    bars = [(starts[span.start_frame], starts[span.end_frame] + step - starts[span.start_frame]) for span in spans]
    axes.broken_barh(bars, (0, 1), transform=axes.get_xaxis_transform(), **style)


def _draw_event(axes: Axes, clip: Clip, event: Event, error_map: np.ndarray | None, number: int) -> None:
    (frame,) = clip.read(display_shape(clip.size), event.peak_frame, event.peak_frame + 1)
    axes.imshow(overlay(frame, error_map, 1), extent=(0, clip.size[1], clip.size[0], 0))
    if box := event.box:
        axes.add_patch(Rectangle((box.x, box.y), box.width, box.height, fill=False, color="white", linewidth=0.8))
    details = ", ".join(filter(None, [f"frame {event.peak_frame}", event.cue, event.where]))
    axes.set_title(f"{number}. {details}", fontsize=9, loc="left", parse_math=False)
    axes.set_axis_off()
