"""RBDC and TBDC (Ramachandra and Jones, WACV 2020): true regions and tracks found, against false regions per frame."""

from typing import NamedTuple

import numpy as np

from vadbench.benchmarks.evaluation.evaluator import Evaluator
from vadbench.data.regions import Regions, overlaps
from vadbench.registry.catalog import register

LEAST_OVERLAP = 0.1
REGIONS_PER_HIT = 10  # A track is found once a tenth of its regions are.


class Spans(NamedTuple):
    """Ranges of thresholds, each from `high` down to just above `low`, in which a region or track counts."""

    owner: np.ndarray
    high: np.ndarray
    low: np.ndarray


@register("region")
class RegionEvaluator(Evaluator):
    """The region-based and track-based detection criteria, from scored boxes, where the test set has true regions."""

    def reset(self) -> None:
        # For each clip, the ends of the spans of its false boxes, its found regions and its found tracks.
        self._counted: list[list[np.ndarray]] = []

    def process_regions(self, clip: str, regions: Regions) -> None:
        if not (truth := self.context.regions) or clip not in truth.clips:
            return
        true, flagged = truth.clips[clip], regions.within(truth.frames[clip])
        until = np.full(len(flagged), -np.inf) if flagged.until is None else flagged.until
        box, region = _matches(flagged, true)
        found = _held(Spans(region, flagged.scores[box], until[box]), np.ones(len(true), int))
        _, track, sizes = np.unique(true.tracks, return_inverse=True, return_counts=True)
        tracks = _held(found._replace(owner=track[found.owner]), -(-sizes // REGIONS_PER_HIT))
        false = np.delete([flagged.scores, until], box, axis=1)
        self._counted.append([false, np.stack(found[1:]), np.stack(tracks[1:])])

    def evaluate(self) -> dict[str, object]:
        truth = self.context.regions
        if not truth or not self._counted or not truth.regions:
            return {}
        spans = [np.sort(np.hstack(each)) for each in zip(*self._counted, strict=True)]
        thresholds = np.unique(np.hstack(spans))[::-1]
        false, found_regions, found_tracks = (_count(highs, lows, thresholds) for highs, lows in spans)
        false_rate = false / sum(map(len, truth.frames.values()))
        return {
            "rbdc": _area(false_rate, found_regions / truth.regions),
            "tbdc": _area(false_rate, found_tracks / truth.tracks),
            "derived": truth.derived,
            "clips": len(truth.clips),
            "regions": truth.regions,
            "tracks": truth.tracks,
            "truth_hash": truth.hash,
        }


def _matches(flagged: Regions, true: Regions) -> np.ndarray:
    """The rows of each flagged box and true region that overlap enough."""
    order = np.argsort(true.frames)
    place, stop = (true.frames[order].searchsorted(flagged.frames, side) for side in ("left", "right"))
    boxes, pairs = np.arange(len(flagged)), [np.zeros((2, 0), int)]
    # Every box meets its frame's first region, then its second: all pairs are never in memory at once.
    while len(boxes := boxes[place[boxes] < stop[boxes]]):
        regions = order[place[boxes]]
        pairs.append(
            np.stack([boxes, regions])[:, overlaps(flagged.boxes[boxes], true.boxes[regions]) >= LEAST_OVERLAP]
        )
        place[boxes] += 1
    return np.hstack(pairs)


def _held(spans: Spans, needed: np.ndarray) -> Spans:
    """Where at least the needed number of each owner's spans hold."""
    owner, threshold, step = np.tile(spans.owner, 2), np.hstack(spans[1:]), np.repeat([1, -1], len(spans.owner))
    order = np.lexsort([-step, -threshold, owner])
    owner, threshold = owner[order], threshold[order]
    # An owner's steps add up to nothing, so one running sum serves all.
    change = np.diff((np.cumsum(step[order]) >= needed[owner]).astype(int), prepend=0)
    return Spans(owner[change > 0], threshold[change > 0], threshold[change < 0])


def _count(highs: np.ndarray, lows: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The most spans that have held at once, from no threshold to each. Regions that merge take nothing back."""
    return np.maximum.accumulate(np.append(0, lows.searchsorted(thresholds) - highs.searchsorted(thresholds)))


def _area(false_rate: np.ndarray, found: np.ndarray) -> float:
    """From 0 to 1 false region per frame. Equal scores make one straight step, and a short curve goes on flat."""
    inside = int(false_rate.searchsorted(1, "right"))
    last = np.interp(1, false_rate[inside - 1 : inside + 1], found[inside - 1 : inside + 1])
    return float(np.trapezoid(np.append(found[:inside], last), np.append(false_rate[:inside], 1)))
