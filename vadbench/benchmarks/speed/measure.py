"""`vadbench speed`: each contender runs in a fresh process, one after the other."""

import multiprocessing
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from vadbench.benchmarks.runs.experiment import prepare
from vadbench.benchmarks.runs.request import Request
from vadbench.benchmarks.speed import baseline, harness
from vadbench.benchmarks.speed.job import Job, Measurement
from vadbench.data.video.clips import Clip, open_clip
from vadbench.engine.devices import describe, scoring_precision, training_precision
from vadbench.engine.training.trainer import train
from vadbench.engine.weights import save_weights
from vadbench.errors import UserError
from vadbench.files import temporary_cache
from vadbench.process import keep_freed_memory
from vadbench.progress import log
from vadbench.registry.method import Method
from vadbench.registry.plugins import load_plugins

CASES = ("train", "score")
EXTRACTED_FRAMES = 3000


@dataclass(frozen=True)
class SpeedResult:
    """Frames a second count windows: samples in training, scored frames in scoring."""

    case: str
    method: str
    dataset: str
    profile: str
    precision: str
    device: str
    fps: float
    baseline_fps: float
    ratio: float
    frames: int
    setup_seconds: float
    peak_mb: float | None
    baseline_peak_mb: float | None
    parameters: int
    flops: int  # Of scoring one frame, in convolutions and matrix products.
    max_score_difference: float | None


def measure_speed(request: Request, seconds: float, cases: Sequence[str] = CASES) -> Iterator[SpeedResult]:
    if not seconds > 0 or not set(cases) <= set(CASES):
        raise UserError(f"--seconds takes a positive number, and --case one of: {', '.join(CASES)}.")
    experiment = prepare(request)
    recipe, device, source = experiment.recipe, experiment.device, experiment.source
    untrained = recipe.model_copy(update={"train": recipe.train.model_copy(update={"steps": 0, "holdout": 0.0})})
    with tempfile.TemporaryDirectory(prefix="vadbench-speed-") as scratch:
        # Fitted but not trained: speed does not depend on the weights' values.
        method, weights = train(untrained, source.train, 0, device).method, Path(scratch, "model.safetensors")
        save_weights(method, weights)
        size = {"parameters": method.trained_parameters(), "flops": _flops(method, device)}
        contests = {
            "train": (baseline.train, harness.train, source.train, training_precision(recipe.train.precision, device)),
            "score": (baseline.score, harness.score, source.test, scoring_precision(recipe.scoring.precision, device)),
        }
        for case in cases:
            if case == "train" and not (recipe.train.steps or recipe.train.epochs):
                log.info("%s takes no gradient steps, so there is no training loop to time.", recipe.name)
                continue
            theirs, ours, clips, precision = contests[case]
            job = Job(recipe, device, weights, clips, source.train, seconds, list(request.plugins))
            log.info("Timing the case '%s'.", case)
            usual = _isolated(theirs, replace(job, clips=_as_image_files(clips, Path(scratch, case))))
            tuned = _isolated(ours, replace(job, count=usual.windows), keep_freed_memory)
            difference = None
            if tuned.scores is not None and usual.scores is not None:
                difference = float(np.abs(tuned.scores - usual.scores).max())
            yield SpeedResult(
                case=case,
                method=recipe.name,
                dataset=source.name,
                profile=experiment.profile,
                precision=precision,
                device=describe(device),
                fps=tuned.fps,
                baseline_fps=usual.fps,
                ratio=tuned.fps / usual.fps,
                frames=tuned.windows,
                setup_seconds=tuned.setup_seconds,
                peak_mb=tuned.peak_megabytes,
                baseline_peak_mb=usual.peak_megabytes,
                max_score_difference=difference,
                **size,
            )


def _isolated(
    contender: Callable[[Job], Measurement], job: Job, first: Callable[[], None] | None = None
) -> Measurement:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), first) as process:
        return process.submit(_with_cold_cache, contender, job).result()


def _with_cold_cache(contender: Callable[[Job], Measurement], job: Job) -> Measurement:
    load_plugins(job.plugins)
    with temporary_cache():
        return contender(job)


def _as_image_files(clips: Sequence[Clip], folder: Path) -> list[Clip]:
    """Scripts read frames that were extracted beforehand; making the baseline seek in videos would be unfair."""
    ready: list[Clip] = []
    for index, clip in enumerate(clips):
        if clip.path.is_dir():
            ready.append(clip)
            continue
        (folder / str(index)).mkdir(parents=True)
        for number, frame in enumerate(clip.read(None, 0, EXTRACTED_FRAMES)):
            (folder / str(index) / f"{number}.jpg").write_bytes(cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes())
        ready.append(open_clip(folder / str(index)))
        if sum(each.length for each in ready) >= EXTRACTED_FRAMES:
            break
    return ready


def _flops(method: Method, device: torch.device) -> int:
    shape = method.shape
    window = torch.zeros(method.window, shape.height, shape.width, shape.channels, dtype=torch.uint8, device=device)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        method.open_stream(method.window).score(window)
    return counter.get_total_flops()
