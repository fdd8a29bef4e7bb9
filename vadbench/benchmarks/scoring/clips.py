"""Scores for every frame of a test set. The method is given frames alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from vadbench.benchmarks.data.clips import Clip
from vadbench.benchmarks.evaluation.pixel import PixelMeter
from vadbench.benchmarks.evaluation.scorefile import ClipScores
from vadbench.benchmarks.frames import decoded
from vadbench.benchmarks.scoring.engine import Engine
from vadbench.benchmarks.training.few_shot import Adapter
from vadbench.progress import progress
from vadbench.registry.method import Scores


def score_clips(
    engine: Engine, clips: Sequence[Clip], *, adapter: Adapter | None = None, pixels: PixelMeter | None = None
) -> ClipScores:
    scores = {}
    with progress("Scoring", sum(clip.length - engine.method.window + 1 for clip in clips)) as advance:
        for clip in clips:
            frames = decoded(clip, engine.method.shape)
            engine.start_clip(clip.length)
            if adapter:
                adapter.adapt(frames)
            batches = _watched(engine.stream(frames.rows()), clip.name, advance, pixels)
            scores[clip.name] = engine.every_frame(engine.collect(batches, clip.length, clip.name))
    return scores


def _watched(
    batches: Iterable[tuple[int, Scores]], clip: str, advance: Callable[[int], None], pixels: PixelMeter | None
) -> Iterator[tuple[int, Scores]]:
    for frame, scores in batches:
        if pixels and scores.error_map is not None:
            pixels.add(clip, frame, scores.error_map.float().cpu().numpy())
        advance(len(scores.score))
        yield frame, scores
