from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vadbench.cli import options

if TYPE_CHECKING:
    from vadbench.benchmarks.detection.events import Event
    from vadbench.benchmarks.detection.scan import Detection


def add_to(app: typer.Typer) -> None:
    app.command()(detect)


def detect(
    videos: Annotated[list[Path], typer.Argument(help="Video files, folders of frames, or folders of either.")],
    normal: Annotated[
        list[Path] | None, typer.Option(help="Ordinary footage of the same view, to fit flow_bank on. Repeatable.")
    ] = None,
    run: Annotated[Path | None, typer.Option(help="A folder from `vadbench run`, to use its method instead.")] = None,
    out: Annotated[Path, typer.Option(help="Each video gets a new folder here.")] = Path("detections"),
    heatmap: Annotated[bool, typer.Option("--heatmap", help="Also write the video with its heat map.")] = False,
    fps: Annotated[float | None, typer.Option(help="The frame rate of folders of frames.")] = None,
    device: options.Device = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Find unusual events in your own videos."""
    from vadbench.benchmarks.detection.detect import detections
    from vadbench.registry.plugins import load_plugins

    load_plugins(plugins or [])
    for found in detections(videos, normal=normal, run=run, out=out, heatmap=heatmap, fps=fps, device=device):
        if as_json:
            options.print_json(found.as_json())
        else:
            _print(found)


def _print(found: "Detection") -> None:
    count = len(found.events)
    events = f"{count or 'no'} event{'s' if count > 1 else ''}"
    print(f"{found.video}: {events} in {found.frames} frames (threshold {found.threshold:.3g})")
    for number, event in enumerate(found.events, 1):
        print(f"  {number}. {_describe(event)}")
    print(f"  Results: {found.scores.parent}", flush=True)


def _describe(event: "Event") -> str:
    span = f"frames {event.start_frame} to {event.end_frame}"
    if event.start_seconds is not None and event.end_seconds is not None:
        span = f"{_clock(event.start_seconds)} to {_clock(event.end_seconds)} ({span})"
    return ", ".join(filter(None, [span, f"peak {event.peak_score:.3g}", event.cue, event.where]))


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"
