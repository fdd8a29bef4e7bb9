"""The harness's own path, from a cold cache."""

from dataclasses import replace

import numpy as np

from vadbench.benchmarks import cache
from vadbench.benchmarks.frames import decoded
from vadbench.benchmarks.scoring.tuned import tuned_engine
from vadbench.benchmarks.speed.job import WARM_UP_STEPS, Job, Timing, now, peak_megabytes
from vadbench.benchmarks.training.loop import optimise, schedule_length
from vadbench.benchmarks.training.trainer import fresh_method, training_footage
from vadbench.benchmarks.training.weights import TrainingState, load_weights


def train(job: Job) -> Timing:
    """Decoding, motion images and warm-up happen once in a run, so the timed steps bear their share of them."""
    method, schedule = fresh_method(job.recipe, 0, job.device), job.recipe.train
    load_weights(method, job.weights)
    footage, _ = training_footage(job.recipe, job.clips, method, job.device)
    timed = job.count // schedule.batch
    marks = [now(job.device)]
    for steps in (WARM_UP_STEPS, timed):
        optimise(method, footage, schedule.model_copy(update={"steps": steps}), 0, TrainingState())
        marks.append(now(job.device))
    setup, steady = np.diff(marks).tolist()
    share = min(1, timed / schedule_length(schedule, footage, method.span, 1)[0])
    return Timing(timed * schedule.batch, steady + share * setup, peak_megabytes(job.device), setup)


def score(job: Job) -> Timing:
    method = fresh_method(job.recipe, 0, job.device)
    load_weights(method, job.weights)
    arrays, left = [], job.count
    for clip in job.clips:
        if left > 0:
            arrays.append((clip, decoded(clip, method.shape, 0, min(clip.length, left + method.window - 1))))
            left -= clip.length - method.window + 1
    began = now(job.device)
    engine = tuned_engine(method, job.recipe, job.device, job.training_clips)
    first_clip, first = arrays[0]
    engine.start_clip(first_clip.length)
    engine.score(np.zeros((engine.batch + method.window - 1, *first.shape[1:]), np.uint8))
    started = now(job.device)
    cache.fill([array for _, array in arrays], "Decoding test frames")
    scores = [engine.score_windows(array.rows(), clip.length, clip.name)["score"] for clip, array in arrays]
    timing = Timing(job.count, now(job.device) - started, peak_megabytes(job.device), started - began)
    return replace(timing, scores=np.concatenate(scores))
