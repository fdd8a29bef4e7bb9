"""Short excerpts of normal footage, each also with one thing in it sped up, reversed or pasted in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from vadbench.data.validation import MadeAnomaly
from vadbench.registry.tracks import NO_ID, Tracks

SPEEDS = {"sped_up": 3, "reversed": -1}
# A pasted thing is enlarged and laid on its side.
TURN = 1.5 * np.array([[0.0, 1.0], [1.0, 0.0]])
# Without boxes, a thing is a square of this share of the frame's height around a place that moves.
SIDE = 1 / 4
FOREGROUND_LEVELS = 20
FRAMES_FOR_BACKGROUND = 9


@dataclass(frozen=True)
class Excerpt:
    """Either may be missing: a method on tracks may need no pixels, and most methods take no tracks."""

    frames: np.ndarray | None  # uint8 (T, H, W, C)
    tracks: Tracks | None


@dataclass(frozen=True)
class Subject:
    """The thing that is made abnormal, in the clip's own pixels."""

    frame: int
    box: np.ndarray
    track: int = NO_ID

    @property
    def centre(self) -> np.ndarray:
        return _centres(self.box)


@dataclass(frozen=True)
class NormalStretch:
    """Consecutive held-out frames, at the method's size."""

    frames: np.ndarray | None
    tracks: Tracks | None
    length: int
    size: tuple[int, int]  # The clip's own (height, width).

    def subjects(self, frames: np.ndarray, random: np.random.Generator) -> Iterator[Subject]:
        """One for each of these frames, unless it shows nothing."""
        for frame in frames.tolist():
            if self.tracks is not None:
                if len(present := self.tracks.between(frame, frame + 1)):
                    row = random.integers(len(present))
                    yield Subject(frame, present.boxes[row], int(present.ids[row]))
            elif (centre := self._moving_place(frame, random)) is not None:
                yield Subject(frame, np.tile(centre, 2) + np.array([-1, -1, 1, 1]) * SIDE * self.size[0] / 2)

    def normal(self, times: np.ndarray) -> Excerpt:
        frames = None if self.frames is None else self.frames[times]
        return Excerpt(frames, None if self.tracks is None else self.tracks.at(times))

    def made(self, kind: MadeAnomaly, times: np.ndarray, subject: Subject, place: np.ndarray) -> Excerpt:
        """The frames at `times` with an anomaly. One that is pasted in has its centre at `place`."""
        if kind == "pasted":
            return self._pasted(times, subject, np.c_[TURN, place - TURN @ subject.centre])
        # The subject is where it was in the scored frame, and gets there in another way.
        sources = _bounced(subject.frame + SPEEDS[kind] * (times - subject.frame), self.length)
        normal, retimed = self.normal(times), self.normal(sources)
        frames, tracks = normal.frames, normal.tracks
        if frames is not None and retimed.frames is not None:
            frames = _blended(frames, retimed.frames, self._mask(subject))
        if tracks is not None and retimed.tracks is not None:
            tracks = _together(tracks[~_is_of(subject, tracks)], retimed.tracks[_is_of(subject, retimed.tracks)])
        return Excerpt(frames, tracks)

    def _pasted(self, times: np.ndarray, subject: Subject, move: np.ndarray) -> Excerpt:
        normal = self.normal(times)
        frames, tracks = normal.frames, normal.tracks
        if frames is not None:
            height, width = frames.shape[1:3]
            on_frames = self._scale[:, None] * move / np.append(self._scale, 1)

            def moved(images: np.ndarray) -> np.ndarray:
                warped = [cv2.warpAffine(each, on_frames, (width, height)) for each in images]
                return np.stack(warped).reshape(images.shape)

            stands_out = np.abs(frames - self._background).max(-1, keepdims=True) / FOREGROUND_LEVELS
            frames = _blended(frames, moved(frames), moved(stands_out.clip(max=1) * self._mask(subject)))
        if tracks is not None:
            new_id = NO_ID if subject.track == NO_ID else tracks.ids.max() + 1
            tracks = _together(tracks, _moved(tracks[_is_of(subject, tracks)], move, new_id))
        return Excerpt(frames, tracks)

    def _moving_place(self, frame: int, random: np.random.Generator) -> np.ndarray | None:
        assert self.frames is not None
        other = frame - 1 if frame else min(1, self.length - 1)
        change = cv2.blur(np.abs(self.frames[frame].astype(np.float32) - self.frames[other]).max(-1), (3, 3))
        if not len(moving := np.argwhere(change > change.max() / 2)):
            return None
        return (moving[int(random.random() * len(moving))][::-1] + 0.5) / self._scale

    def _mask(self, subject: Subject) -> np.ndarray:
        """(H, W, 1): 1 in the subject's box, fading to 0 within a quarter of its side around it."""
        assert self.frames is not None
        halves = (subject.box[2:] - subject.box[:2]) / 2 * self._scale
        columns, rows = (
            (3 - 2 * np.abs(np.arange(count) + 0.5 - centre) / max(half, 1)).clip(0, 1)
            for count, centre, half in zip(self.frames.shape[2:0:-1], subject.centre * self._scale, halves, strict=True)
        )
        return np.outer(rows, columns).astype(np.float32)[..., None]

    @cached_property
    def _scale(self) -> np.ndarray:
        """From the clip's own (x, y) to the frames'."""
        assert self.frames is not None
        return np.divide(self.frames.shape[1:3], self.size)[::-1]

    @cached_property
    def _background(self) -> np.ndarray:
        assert self.frames is not None
        return np.median(self.frames[:: -(-self.length // FRAMES_FOR_BACKGROUND)], 0).astype(np.float32)


def _bounced(times: np.ndarray, length: int) -> np.ndarray:
    """Times beyond either end turn back."""
    last = max(1, length - 1)
    return (last - np.abs(times % (2 * last) - last)).clip(max=length - 1)


def _blended(frames: np.ndarray, others: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return (frames + mask * (others.astype(np.float32) - frames)).round().astype(np.uint8)


def _centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _is_of(subject: Subject, tracks: Tracks) -> np.ndarray:
    """The boxes of its track; without ids, those that lie in its place."""
    if subject.track != NO_ID:
        return tracks.ids == subject.track
    centres = _centres(tracks.boxes)
    return (tracks.ids == NO_ID) & ((centres >= subject.box[:2]) & (centres <= subject.box[2:])).all(1)


def _moved(tracks: Tracks, move: np.ndarray, new_id: int) -> Tracks:
    def points(given: np.ndarray) -> np.ndarray:
        return (given @ move[:, :2].T + move[:, 2]).astype(np.float32)

    if (keypoints := tracks.columns.get("keypoints")) is not None:
        tracks = tracks.with_columns({"keypoints": np.dstack([points(keypoints[..., :2]), keypoints[..., 2:]])})
    boxes = points(tracks.boxes.reshape(-1, 2, 2)).reshape(-1, 4)
    return replace(tracks, ids=np.full(len(tracks), new_id), boxes=boxes)


def _together(first: Tracks, second: Tracks) -> Tracks:
    """The boxes of both, on the same frames."""
    both = replace(first, length=0).then(second)
    return both[both.frames.argsort(kind="stable")]
