"""Scores for every frame of a test set. The method is given frames alone."""

from collections.abc import Callable, Container, Iterator, Sequence
from itertools import islice

import numpy as np

from vadbench.benchmarks.evaluation.map_regions import MapCutter
from vadbench.data.cache import CachedArray
from vadbench.data.regions import Regions
from vadbench.data.scorefile import ClipScores
from vadbench.data.video.cached import decoded
from vadbench.data.video.pacing import Shot
from vadbench.engine.extraction import serve
from vadbench.engine.objects import score_objects
from vadbench.engine.streams import Columns, Engine, ScoredFrames, steps_of
from vadbench.engine.training.few_shot import Adapter
from vadbench.engine.tuned import extracted_for
from vadbench.progress import progress
from vadbench.registry.method import Method
from vadbench.registry.objects import ObjectMethod

OnMaps = Callable[[str, Sequence[int], np.ndarray], None]  # A clip's name, frame numbers, and their error maps.
OnRegions = Callable[[str, Regions], None]  # A clip's name and all its scored boxes.


def score_clips(
    engine: Engine,
    shots: Sequence[Shot],
    *,
    adapter: Adapter | None = None,
    on_maps: OnMaps | None = None,
    on_regions: OnRegions | None = None,
    cut_maps_of: Container[str] = (),
) -> ClipScores:
    """A frame that no window scores takes the score and regions before it, and the first ones the first.

    Regions are a method's objects, or else are cut from the error maps of the clips in `cut_maps_of`.
    """
    if isinstance(engine.method, ObjectMethod):
        return _score_objects(engine, shots, on_regions)
    arrays = [decoded(shot, engine.method.shape) for shot in shots]

    def batches(
        shot: Shot, frames: CachedArray, extracted: dict[str, CachedArray], cutter: MapCutter | None
    ) -> Iterator[ScoredFrames]:
        def start(stream: Method, frame: int) -> None:
            serve(extracted, stream, int(shot.plan.frames.searchsorted(frame)))
            if adapter:
                adapter.adapt(stream, frames)

        for numbers, scores in engine.score_clip(steps_of(shot.whole, shot.plan, frames.rows()), shot.length, start):
            if (on_maps or cutter) and scores.error_map is not None:
                maps = scores.error_map.float().cpu().numpy()
                if on_maps:
                    on_maps(shot.whole.name, numbers, maps)
                if cutter:
                    cutter.add(numbers, maps)
            advance(len(numbers))
            yield numbers, scores

    scores, inputs = {}, zip(shots, arrays, extracted_for(engine, arrays, shots), strict=True)
    with progress("Scoring", sum(shot.length - engine.method.window + 1 for shot in shots)) as advance:
        for shot, frames, extracted in inputs:
            cutter = MapCutter(shot.whole.size) if shot.whole.name in cut_maps_of else None
            scored, columns = engine.collect(batches(shot, frames, extracted, cutter), shot.whole.name)
            scores[shot.whole.name] = _for_every_frame(shot, scored, columns)
            if on_regions and cutter and (regions := cutter.regions()) is not None:
                on_regions(shot.whole.name, regions.taken_from(scored[_latest(shot, scored)]))
    return scores


def _score_objects(engine: Engine, shots: Sequence[Shot], on_regions: OnRegions | None) -> ClipScores:
    pieces = [[Shot(shot.whole, plan) for plan in shot.plan.shots()] for shot in shots]
    scores, scored = {}, score_objects(engine, [piece for own in pieces for piece in own])
    for shot, own in zip(shots, pieces, strict=True):
        columns, regions = zip(*islice(scored, len(own)), strict=True)
        whole = {name: np.concatenate([each[name] for each in columns]) for name in columns[0]}
        scores[shot.whole.name] = _for_every_frame(shot, shot.plan.frames, whole)
        if on_regions:
            sources = shot.plan.frames[_latest(shot, shot.plan.frames)]
            on_regions(shot.whole.name, Regions.joined(regions).taken_from(sources))
    return scores


def _for_every_frame(shot: Shot, scored: np.ndarray, columns: Columns) -> Columns:
    shot.whole.require_aligned()
    latest = _latest(shot, scored)
    return {name: values[latest] for name, values in columns.items()}


def _latest(shot: Shot, scored: np.ndarray) -> np.ndarray:
    """For each frame of the clip, which of the scored ones stands for it."""
    return (np.searchsorted(scored, np.arange(shot.whole.length), "right") - 1).clip(min=0)
