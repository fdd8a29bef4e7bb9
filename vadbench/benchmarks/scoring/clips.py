"""Scores for every frame of a test set. The method is given frames alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from vadbench.benchmarks.data.clips import Clip
from vadbench.benchmarks.evaluation.pixel import PixelMeter
from vadbench.benchmarks.evaluation.scorefile import ClipScores
from vadbench.benchmarks.extraction import serve
from vadbench.benchmarks.frames import decoded
from vadbench.benchmarks.scoring.engine import Engine
from vadbench.benchmarks.scoring.tuned import extracted_for
from vadbench.benchmarks.training.few_shot import Adapter
from vadbench.progress import progress
from vadbench.registry.method import Scores

# Pixel-level figures take maps on this grid, averaged over this many cells a side. Raw errors lie on a few edge
# pixels, so no method would ever cover 40% of an object before it flags some normal pixel.
GRID = 64
REGION = 5


def score_clips(
    engine: Engine, clips: Sequence[Clip], *, adapter: Adapter | None = None, pixels: PixelMeter | None = None
) -> ClipScores:
    scores, arrays = {}, [decoded(clip, engine.method.shape) for clip in clips]
    extracted = extracted_for(engine, arrays)
    with progress("Scoring", sum(clip.length - engine.method.window + 1 for clip in clips)) as advance:
        for clip, frames, outputs in zip(clips, arrays, extracted, strict=True):
            engine.start_clip(clip.length)
            serve(engine.method, outputs)
            if adapter:
                adapter.adapt(engine.method, frames)
            batches = _watched(engine.stream(frames.rows()), clip.name, advance, pixels)
            scores[clip.name] = engine.every_frame(engine.collect(batches, clip.length, clip.name))
    return scores


def _watched(
    batches: Iterable[tuple[int, Scores]], clip: str, advance: Callable[[int], None], pixels: PixelMeter | None
) -> Iterator[tuple[int, Scores]]:
    for frame, scores in batches:
        if pixels and scores.error_map is not None:
            pixels.add(clip, frame, _regions(scores.error_map))
        advance(len(scores.score))
        yield frame, scores


def _regions(error_maps: Tensor) -> np.ndarray:
    cells = F.adaptive_avg_pool2d(error_maps.float(), GRID)
    return F.avg_pool2d(cells, REGION, stride=1, padding=REGION // 2, count_include_pad=False).cpu().numpy()
