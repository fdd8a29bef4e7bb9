"""`detect`: the events in a user's videos."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from vadbench.benchmarks.data.clips import Clip, find_clips
from vadbench.benchmarks.detection.camera import Camera, Timing, check_rate
from vadbench.benchmarks.detection.model import Model, model_from_footage, model_from_run
from vadbench.benchmarks.detection.scan import Detection, scan, scored_length
from vadbench.benchmarks.devices import choose_device
from vadbench.errors import UserError
from vadbench.files import slug
from vadbench.progress import log

Paths = str | Path | Sequence[str | Path]


def detect(
    videos: Paths,
    *,
    normal: Paths | None = None,
    run: str | Path | None = None,
    out: str | Path = "detections",
    heatmap: bool = False,
    fps: float | None = None,
    device: str | None = None,
) -> list[Detection]:
    """Find events in videos or folders of frames, with flow_bank fitted on `normal` or the method of a `run` folder.

    Each video gets a new folder under `out`. `fps` is the rate of folders of frames; video files have their own.
    """
    return list(detections(videos, normal=normal, run=run, out=out, heatmap=heatmap, fps=fps, device=device))


def detections(
    videos: Paths,
    *,
    normal: Paths | None,
    run: str | Path | None,
    out: str | Path,
    heatmap: bool,
    fps: float | None,
    device: str | None,
) -> Iterator[Detection]:
    """Like `detect`, one video at a time. All of them are checked before the first is scored."""
    if bool(normal) == bool(run):
        raise UserError("Give either --normal with footage of an ordinary day, or --run with a run folder.")
    check_rate(fps)
    place, out = choose_device(device), Path(out)
    clips = _open(videos, out)
    if not clips:
        raise UserError("Give at least one video or folder of frames.")
    if run:
        model = model_from_run(run, place)
    else:
        normal_clips = _apart_from(_open(normal or [], out), clips)
        rates = {rate for clip in normal_clips if (rate := clip.fps or fps)}
        camera = Camera(sorted(rates), sorted({clip.size for clip in normal_clips}))
        camera.require_one_rate()
        for clip in clips:  # Now, so that a mismatch does not cost a fit.
            camera.require_proportions(clip.size, str(clip.path))
            camera.timing(clip.fps or fps, str(clip.path), converts_speeds=True)
        log.info("Learning what is normal from %d frames.", sum(clip.length for clip in normal_clips))
        model = model_from_footage(normal_clips, camera, place)
    model.require_baseline()
    timings = [_timing(model, clip, clip.fps or fps) for clip in clips]
    for clip, timing in zip(clips, timings, strict=True):
        with _new_folder(out, clip.name) as folder:
            found = scan(model, clip, clip.fps or fps, timing, folder, heatmap=heatmap)
        if found.unfamiliar_view:
            log.warning(
                "%.0f%% of %s does not look like the normal footage's view, and its threshold does not hold there. "
                "If the camera has moved, record normal footage again.",
                100 * found.unfamiliar_view,
                clip.path,
            )
        yield found


def _open(given: Paths, out: Path) -> list[Clip]:
    paths = [Path(path) for path in ([given] if isinstance(given, str | Path) else given)]
    for path in paths:
        if out.resolve().is_relative_to(path.resolve()):
            raise UserError(f"The results would go to {out}, inside the footage at {path}. Choose another --out.")
    return [clip for path in paths for clip in find_clips(path)]


def _apart_from(normal: list[Clip], tested: list[Clip]) -> list[Clip]:
    """A video under test must shape neither the model nor the threshold, also not as a copy under another name."""
    kept = []
    for clip in normal:
        if any(clip.length == other.length and clip.fingerprint == other.fingerprint for other in tested):
            log.info("%s is under test, so it is left out of the normal footage.", clip.path)
        else:
            kept.append(clip)
    if not kept:
        raise UserError("The normal footage is the video under test. Give --normal another recording of the same view.")
    return kept


def _timing(model: Model, clip: Clip, fps: float | None) -> Timing:
    model.camera.require_proportions(clip.size, str(clip.path))
    timing, window = model.timing(fps, str(clip.path)), model.engine.method.window
    if scored_length(clip, timing) < window:
        needed = (window - 1) * timing.step + 1
        raise UserError(f"{clip.path} has {clip.length} frames, and {model.name} needs at least {needed}.")
    if bool(fps) != bool(model.camera.rates):
        log.warning("Folders of frames have no frame rate; %s is taken to match the normal footage's.", clip.path)
    elif timing != Timing():
        message = "%s has another frame rate than the normal footage: scoring 1 frame in %d, with speeds times %.2f."
        log.info(message, clip.path, timing.step, timing.pace)
    return timing


@contextmanager
def _new_folder(out: Path, name: str) -> Iterator[Path]:
    """A folder that did not exist, so that nothing is overwritten. It goes again if nothing was put in it."""
    out.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = out / (slug(name) if number == 1 else f"{slug(name)}-{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        yield folder
    finally:
        if not any(folder.iterdir()):
            folder.rmdir()
