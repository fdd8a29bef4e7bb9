from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vadbench.cli import options
from vadbench.progress import stderr

if TYPE_CHECKING:
    from vadbench.monitor.scan import Detection


def detect(
    videos: Annotated[list[Path], typer.Argument(help="Video files, folders of frames, or trees of either.")],
    normal: Annotated[
        list[Path] | None, typer.Option(help="Ordinary footage of the same view, to fit flow_bank on. Repeatable.")
    ] = None,
    run: Annotated[Path | None, typer.Option(help="A folder from `vadbench run`, to use its method instead.")] = None,
    out: Annotated[Path, typer.Option(help="Each video gets a new folder here.")] = Path("detections"),
    heatmap: Annotated[bool, typer.Option("--heatmap", help="Also write the video with its heat map.")] = False,
    fps: Annotated[float | None, typer.Option(help="The rate of footage without timestamps, or else of all.")] = None,
    device: options.Device = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Find unusual events in your own videos. The exit status is 1 if any could not be read whole."""
    from vadbench.monitor.detect import detections
    from vadbench.registry.plugins import load_plugins

    load_plugins(plugins or [])
    is_whole = True
    for found in detections(videos, normal=normal, run=run, out=out, heatmap=heatmap, fps=fps, device=device):
        if as_json:
            options.print_json(found.as_json())
        else:
            _print(found)
        if found.error:
            stderr.print(f"Error: {found.error}")
        is_whole &= found.is_whole
    for gap in found.normal_gaps:
        stderr.print(f"Left out of the normal footage: {gap}")
    if not is_whole:
        raise typer.Exit(1)


def _print(found: "Detection") -> None:
    from vadbench.data.video.gaps import span_in_words

    if found.scores is None:
        print(f"{found.video}: not scored", flush=True)
        return
    count, missed = len(found.events), sum(gap.end_frame + 1 - gap.start_frame for gap in found.gaps)
    events = f"{count or 'no'} event{'s' if count > 1 else ''}"
    share = "a part of its " if found.error else f"{found.frames - missed} of " if missed else ""
    print(f"{found.video}: {events} in {share}{found.frames} frames (threshold {found.threshold:.3g})")
    for number, event in enumerate(found.events, 1):
        span = span_in_words(event.start_frame, event.end_frame, event.start_seconds, event.end_seconds)
        print(f"  {number}. {', '.join(filter(None, [span, f'peak {event.peak_score:.3g}', event.cue, event.where]))}")
    for gap in found.gaps:
        print(f"  Gap: {gap}")
    print(f"  Results: {found.scores.parent}", flush=True)
