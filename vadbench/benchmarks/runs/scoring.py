"""Scores for every frame of a test set. The method is given frames alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from vadbench.benchmarks.evaluation.pixel import PixelMeter
from vadbench.data.cache import CachedArray
from vadbench.data.scorefile import ClipScores
from vadbench.data.video.cached import decoded
from vadbench.data.video.pacing import Shot
from vadbench.engine.extraction import serve
from vadbench.engine.streams import Engine, ScoredFrames, steps_of
from vadbench.engine.training.few_shot import Adapter
from vadbench.engine.tuned import extracted_for
from vadbench.progress import progress

# Pixel-level figures take maps on this grid, averaged over this many cells a side. Raw errors lie on a few edge
# pixels, so no method would ever cover 40% of an object before it flags some normal pixel.
GRID = 64
REGION = 5


def score_clips(
    engine: Engine,
    shots: Sequence[Shot],
    *,
    adapter: Adapter | None = None,
    pixels: PixelMeter | None = None,
) -> ClipScores:
    """A frame that no window scores takes the score before it, and the first ones the first score."""
    scores, arrays = {}, [decoded(shot, engine.method.shape) for shot in shots]

    def start(shot: Shot, frames: CachedArray, outputs: dict[str, CachedArray], frame: int) -> None:
        serve(engine.method, outputs, int(shot.plan.frames.searchsorted(frame)))
        if adapter:
            adapter.adapt(engine.method, frames)

    extracted = extracted_for(engine, arrays)
    with progress("Scoring", sum(shot.length - engine.method.window + 1 for shot in shots)) as advance:
        for shot, frames, outputs in zip(shots, arrays, extracted, strict=True):
            clip, on_start = shot.whole, partial(start, shot, frames, outputs)
            batches = engine.stream(steps_of(clip, shot.plan, frames.rows()), shot.length, on_start)
            scored, columns = engine.collect(_watched(batches, clip.name, advance, pixels), clip.name)
            clip.require_aligned()
            latest = (np.searchsorted(scored, np.arange(clip.length), "right") - 1).clip(min=0)
            scores[clip.name] = {name: values[latest] for name, values in columns.items()}
    serve(engine.method, {})
    return scores


def _watched(
    batches: Iterable[ScoredFrames], clip: str, advance: Callable[[int], None], pixels: PixelMeter | None
) -> Iterator[ScoredFrames]:
    for frames, scores in batches:
        if pixels and scores.error_map is not None:
            for frame, error_map in zip(frames, _regions(scores.error_map), strict=True):
                pixels.add(clip, frame, error_map[None])
        advance(len(frames))
        yield frames, scores


def _regions(error_maps: Tensor) -> np.ndarray:
    cells = F.adaptive_avg_pool2d(error_maps.float(), GRID)
    return F.avg_pool2d(cells, REGION, stride=1, padding=REGION // 2, count_include_pad=False).cpu().numpy()
