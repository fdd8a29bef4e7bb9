"""The harness's own path, from a cold cache."""

from functools import partial

import numpy as np

from vadbench.benchmarks.speed.job import WARM_UP_STEPS, Job, Measurement, now, peak_megabytes
from vadbench.data import cache
from vadbench.data.video.cached import decoded
from vadbench.engine.extraction import serve
from vadbench.engine.training.loop import optimise, schedule_length
from vadbench.engine.training.trainer import fresh_method, training_footage
from vadbench.engine.tuned import extracted_for, tuned_engine
from vadbench.engine.weights import TrainingState, load_weights


def train(job: Job) -> Measurement:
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
    return Measurement(timed * schedule.batch, steady + share * setup, peak_megabytes(job.device), setup)


def score(job: Job) -> Measurement:
    method = fresh_method(job.recipe, 0, job.device)
    load_weights(method, job.weights)
    arrays, left = [], job.count
    for clip in job.clips:
        if left > 0:
            arrays.append((clip, decoded(clip, method.shape, 0, min(clip.length, left + method.window - 1))))
            left -= clip.length - method.window + 1
    began = now(job.device)
    engine = tuned_engine(method, job.recipe, job.device, job.training_clips)
    blank = np.zeros((engine.batch + method.window - 1, *arrays[0][1].shape[1:]), np.uint8)
    engine.score(method.open_stream(len(blank)), blank)
    started = now(job.device)
    cache.fill([array for _, array in arrays], "Decoding test frames")
    scores = []
    for (clip, array), outputs in zip(arrays, extracted_for(engine, [array for _, array in arrays]), strict=True):
        scores.append(engine.score_windows(array.rows(), clip.length, clip.name, partial(serve, outputs))["score"])
    elapsed = now(job.device) - started
    return Measurement(job.count, elapsed, peak_megabytes(job.device), started - began, np.concatenate(scores))
