"""How well a method tells made anomalies from the held-out footage that they were made of."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from vadbench.benchmarks.evaluation.roc import Roc
from vadbench.benchmarks.validation.anomalies import Excerpt, NormalStretch
from vadbench.data.validation import MADE_ANOMALIES, NORMAL, MadeAnomaly, Validation
from vadbench.data.video.pacing import Shot
from vadbench.engine.devices import restoring_torch_state, seed_generators
from vadbench.engine.extraction import serve_tracks
from vadbench.engine.objects import tracks_of
from vadbench.engine.streams import Engine
from vadbench.errors import UserError, unknown
from vadbench.registry.method import Method
from vadbench.registry.objects import ObjectMethod

MOST_STRETCHES = 16
MOST_EXCERPTS = 96
FRAMES_PER_EXCERPT = 8
# Frames that are scored before the one that counts, for a method that smooths over time or follows tracks.
RUN_UP, LONGEST_TRACK_RUN_UP = 2, 8


@dataclass(frozen=True)
class Shown:
    frame: np.ndarray  # uint8 (H, W, C)
    error_map: np.ndarray | None


@dataclass(frozen=True)
class Measured:
    validation: Validation
    shown: dict[str, Shown] = field(default_factory=dict)  # One excerpt, as it is and with each anomaly.


def unseen_kinds(method: Method) -> list[MadeAnomaly]:
    """The kinds that no part of the method imitates in training."""
    seen = {kind for part in method.components() for kind in part.imitates}
    for stray in seen.difference(MADE_ANOMALIES):
        raise unknown("kind of made anomaly in `imitates`:", stray, MADE_ANOMALIES)
    return [] if method.reads == "nothing" else [kind for kind in MADE_ANOMALIES if kind not in seen]


def plan_excerpts(method: Method, held_out: Sequence[Shot]) -> list[tuple[Shot, int]]:
    """Evenly spread stretches, each with its number of excerpts."""
    usable = [shot for shot in held_out if shot.length >= method.window]
    shots = usable[:: max(1, -(-len(usable) // MOST_STRETCHES))]
    spacing = max(FRAMES_PER_EXCERPT, sum(shot.length for shot in shots) / (MOST_EXCERPTS - MOST_STRETCHES))
    return [(shot, max(1, int(shot.length / spacing))) for shot in shots]


def validate(engine: Engine, held_out: Sequence[Shot]) -> Measured | None:
    """None if there is nothing to measure. The excerpts do not depend on the run's seed, so that runs compare."""
    kinds = unseen_kinds(engine.method)
    scores, shown = defaultdict[str, list[float]](list), dict[str, Shown]()
    with restoring_torch_state(), torch.no_grad():
        seed_generators(0)
        stream = engine.method.open_stream(engine.method.window)
        for version, excerpt, pace in _excerpts(engine, held_out, kinds) if kinds else ():
            score, error_map = _score(engine, stream, excerpt, pace)
            if not np.isfinite(score):
                raise UserError(f"The method gave a score that is NaN or infinite, on a {version} excerpt.")
            scores[version].append(score)
            if excerpt.frames is not None and version not in shown:
                shown[version] = Shown(excerpt.frames[-1 - stream.lookahead], error_map)
    if not (count := len(scores[NORMAL])):
        return None
    abnormal = np.arange(2 * count) >= count
    aucs = {kind: Roc.of(np.array(scores[NORMAL] + scores[kind]), abnormal).auc for kind in kinds}
    return Measured(Validation(aucs=aucs, excerpts=count), shown)


def _excerpts(
    engine: Engine, held_out: Sequence[Shot], kinds: Sequence[MadeAnomaly]
) -> Iterator[tuple[str, Excerpt, float]]:
    method = engine.method
    for number, (shot, count) in enumerate(plan_excerpts(method, held_out)):
        stretch, random = _load(engine, shot), np.random.default_rng(number)
        before = min(engine.first_scored + _run_up(method), shot.length - 1 - method.lookahead)
        frames = (shot.length * (np.arange(count) + 0.5) / count).astype(int)
        subjects = list(stretch.subjects(np.unique(frames.clip(before, shot.length - 1 - method.lookahead)), random))
        for index, subject in enumerate(subjects):
            times, pace = subject.frame + np.arange(-before, method.lookahead + 1), shot.plan.paces[subject.frame]
            # Where something else moves at another time, so that the place itself is no anomaly.
            place = subjects[index - len(subjects) // 2].centre
            yield NORMAL, stretch.normal(times), pace
            yield from ((kind, stretch.made(kind, times, subject, place), pace) for kind in kinds)


def _run_up(method: Method) -> int:
    if isinstance(method, ObjectMethod):
        return min(method.history, LONGEST_TRACK_RUN_UP)
    return RUN_UP if method.temporal_filter else 0


def _load(engine: Engine, shot: Shot) -> NormalStretch:
    method = engine.method
    tracks = next(tracks_of(method, [shot], engine.device)) if isinstance(method, ObjectMethod) else shot.tracks
    reads_pixels = method.object_extractors() if isinstance(method, ObjectMethod) else True
    return NormalStretch(
        np.stack(list(shot.read(method.shape))) if reads_pixels else None, tracks, shot.length, shot.size
    )


def _score(engine: Engine, stream: Method, excerpt: Excerpt, pace: float) -> tuple[float, np.ndarray | None]:
    """Of the last frame that can be scored, with its error map."""
    frames, tracks = excerpt.frames, excerpt.tracks
    if isinstance(stream, ObjectMethod):
        assert tracks is not None
        if frames is not None:
            # The first frames are only there for the extractors to look back on.
            tracks = tracks.between(min(engine.first_scored, tracks.length - 1 - stream.lookahead), tracks.length)
            pixels = torch.from_numpy(frames).to(engine.device)
            tracks = tracks.with_columns(
                {key: each.rows(pixels, tracks) for key, each in stream.object_extractors().items()}
            )
        return float(stream.score_tracks(tracks).frames[-1 - stream.lookahead]), None
    assert frames is not None
    stream.restart(len(frames))
    serve_tracks(tracks, stream)
    scores = engine.score(stream, frames, pace)
    return float(scores.score[-1]), None if scores.error_map is None else scores.error_map[-1].float().cpu().numpy()
