"""The loop of a paper's script, around the same network and weights.

Eager fp32 in the default memory order; plain Adam; every window decoded from image files anew; the loss or score read
on the host after each step. As with a data loader, decoding runs in the background, and on a GPU cuDNN may tune itself.
"""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np
import torch

from vadbench.benchmarks.speed.job import WARM_UP_STEPS, Job, Measurement, now, peak_megabytes
from vadbench.data.video.clips import Clip
from vadbench.engine.training.batching import LoadedSegment, gather
from vadbench.engine.training.segments import Segment
from vadbench.engine.weights import load_weights
from vadbench.registry.build import build_method
from vadbench.registry.method import Batch, Method
from vadbench.threads import in_parallel, one_ahead


def _method(job: Job) -> Method:
    torch.backends.cudnn.benchmark = True
    method = build_method(job.recipe).to(job.device)
    load_weights(method, job.weights)
    return method


def _read(job: Job, clip: Clip, start: int, length: int) -> torch.Tensor:
    return torch.from_numpy(np.stack(list(clip.read(job.recipe.frames, start, start + length))))


def train(job: Job) -> Measurement:
    method, schedule, random = _method(job).train(), job.recipe.train, np.random.default_rng(0)
    optimiser = torch.optim.Adam([weight for weight in method.parameters() if weight.requires_grad], schedule.lr)

    def sample(index: int) -> torch.Tensor:
        clip = job.clips[index]
        # A script reads extra frames for its few pseudo-anomalies only, so they are not charged here.
        return _read(job, clip, int(random.integers(clip.length - method.span + 1)), method.span)

    def batch_of(windows: list[torch.Tensor]) -> Batch:
        samples = [(LoadedSegment(Segment(0, 0, 0, len(each)), each.to(job.device)), 0) for each in windows]
        return gather(samples, method.span, method.extra, schedule.crop)

    decoded = one_ahead(in_parallel(sample, random.integers(len(job.clips), size=schedule.batch)) for _ in count())
    started = 0.0
    for step, windows in enumerate(decoded, -WARM_UP_STEPS):
        started = now(job.device) if step == 0 else started
        loss = torch.stack(list(method(batch_of(windows)).values())).sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss.item()
        if step >= WARM_UP_STEPS and now(job.device) - started > job.seconds:
            break
    return Measurement((step + 1) * schedule.batch, now(job.device) - started, peak_megabytes(job.device))


@torch.no_grad()
def score(job: Job) -> Measurement:
    method = _method(job).eval()

    def scores() -> Iterator[float]:
        for clip in job.clips:
            stream = method.open_stream(clip.length)
            starts = range(clip.length - method.window + 1)
            for window in one_ahead(_read(job, clip, start, method.window) for start in starts):
                yield stream.score(window.to(job.device)).score.item()

    list(islice(scores(), WARM_UP_STEPS))
    values, started = [], now(job.device)
    for value in scores():
        values.append(value)
        if len(values) > WARM_UP_STEPS and now(job.device) - started > job.seconds:
            break
    return Measurement(len(values), now(job.device) - started, peak_megabytes(job.device), scores=np.array(values))
