"""Scores for every frame of a test set. The method is given frames alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from vadbench.benchmarks.data.pacing import Shot
from vadbench.benchmarks.evaluation.pixel import PixelMeter
from vadbench.benchmarks.evaluation.scorefile import ClipScores
from vadbench.benchmarks.frames import decoded
from vadbench.benchmarks.scoring.engine import Engine, ScoredFrames, steps_of
from vadbench.benchmarks.training.few_shot import Adapter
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
    scores = {}
    with progress("Scoring", sum(shot.length - engine.method.window + 1 for shot in shots)) as advance:
        for shot in shots:
            clip, frames = shot.whole, decoded(shot, engine.method.shape)
            adapt = partial(adapter.adapt, frames) if adapter else lambda: None
            batches = engine.stream(steps_of(clip, shot.plan, frames.rows()), shot.length, adapt)
            scored, columns = engine.collect(_watched(batches, clip.name, advance, pixels), clip.name)
            clip.require_aligned()
            latest = (np.searchsorted(scored, np.arange(clip.length), "right") - 1).clip(min=0)
            scores[clip.name] = {name: values[latest] for name, values in columns.items()}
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
