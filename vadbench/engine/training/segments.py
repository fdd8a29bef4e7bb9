"""Which frames a method trains on, and which are held out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from vadbench.data.video.clips import Clip

LONGEST_SEGMENT = 256
# A segment reaches this far into the next, so that windows across the cut are trained on too.
OVERLAP = 16
FEWEST_SAMPLED_SEGMENTS = 16
MOST_HELD_OUT_FRAMES = 5000
UNKNOWN_SCENE = -1


@dataclass(frozen=True)
class Segment:
    clip: int
    scene: int
    start: int
    stop: int
    overlap: int = 0

    def __len__(self) -> int:
        return self.stop - self.start

    def samples(self, span: int) -> int:
        return max(0, min(len(self), len(self) + self.overlap - span + 1))


def plan(clips: Sequence[Clip], span: int, max_frames: int | None, holdout: float) -> tuple[list[Segment], ...]:
    """The segments to train on and those to hold out. Every scene is trained on."""
    scenes = sorted({clip.scene for clip in clips})
    longest = LONGEST_SEGMENT
    if max_frames and sum(clip.length for clip in clips) > max_frames:
        longest = min(longest, max_frames // max(FEWEST_SAMPLED_SEGMENTS, 2 * len(scenes)))
    longest = max(longest, 4 * span)
    segments = []
    for index, clip in enumerate(clips):
        count = -(-clip.length // longest)
        cuts = [clip.length * part // count for part in range(count + 1)]
        segments += [Segment(index, scenes.index(clip.scene), start, stop) for start, stop in pairwise(cuts)]
    kept, held_out = _hold_out(spread(segments, max_frames), holdout, span)
    following = {(segment.clip, segment.start): len(segment) for segment in kept}
    return [replace(each, overlap=min(OVERLAP, following.get((each.clip, each.stop), 0))) for each in kept], held_out


def spread(segments: Sequence[Segment], max_frames: int | None) -> list[Segment]:
    """An evenly spaced choice of about `max_frames` frames, with a segment of every scene."""
    total = sum(map(len, segments))
    if not max_frames or total <= max_frames:
        return list(segments)
    chosen: list[Segment] = []
    seen = 0
    for scene in sorted({segment.scene for segment in segments}):
        own = [segment for segment in segments if segment.scene == scene]
        seen += len(own)
        # Rounded over all scenes so far, so that their rounding errors do not add up.
        chosen += _evenly(own, min(len(own), max(1, round(seen * max_frames / total) - len(chosen))))
    return chosen


def joined(segments: Sequence[Segment]) -> list[Segment]:
    """The same frames in as few segments as can be."""
    runs: list[Segment] = []
    for each in sorted(segments, key=lambda each: (each.clip, each.start)):
        follows = runs and (runs[-1].clip, runs[-1].stop) == (each.clip, each.start)
        runs.append(replace(each, start=runs.pop().start) if follows else each)
    return runs


def _evenly(segments: Sequence[Segment], count: int) -> list[Segment]:
    return [segments[(2 * index + 1) * len(segments) // (2 * count)] for index in range(count)]


def _hold_out(segments: list[Segment], share: float, span: int) -> tuple[list[Segment], ...]:
    if not share:
        return segments, []
    total = sum(map(len, segments))
    frames = min(share * total, MOST_HELD_OUT_FRAMES)
    left = Counter(segment.scene for segment in segments)
    held_out = []
    for segment in _evenly(segments, round(len(segments) * frames / total)):
        if left[segment.scene] > 1:
            left[segment.scene] -= 1
            held_out.append(segment)
    if held_out:
        return [segment for segment in segments if segment not in held_out], held_out
    # Too few segments to spare a whole one: take the end of the longest.
    longest = max(segments, key=len)
    cut = longest.stop - max(span, min(round(frames), len(longest) // 2))
    if cut - longest.start < span:
        return segments, []
    return [replace(each, stop=cut) if each is longest else each for each in segments], [replace(longest, start=cut)]
