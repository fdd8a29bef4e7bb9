"""Methods that score the objects in a clip, and the parts that the harness runs and caches for them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch
from torch import Tensor

from vadbench.registry.method import Component, Extractor, Method, Scores, View, full_precision, to_signed
from vadbench.registry.tracks import NO_ID, Tracks

if TYPE_CHECKING:
    from vadbench.registry.build import Parts

MOST_BOXES = 256  # In one frame.
MAP_CELL = 4  # Pixels a side, in the error map that is painted from boxes.


class ObjectSource(Extractor):
    """Finds the objects in frames. Write `find`; what it gives is cached."""

    kind = "objects"
    takes_given: ClassVar[bool] = False  # Whether a dataset's own tracks are used in its place, where there are any.

    def find(self, frames: Tensor) -> Tensor:
        """Float (lookback + 1, C, H, W) to the last one's boxes (n, 5): left, top, right, bottom, confidence."""
        raise NotImplementedError

    @torch.no_grad()
    def extract(self, frames: Tensor, view: View | None) -> Tensor:
        """(B, T, MOST_BOXES, 5), padded with zeros."""
        rows = frames.new_zeros(*frames.shape[:2], MOST_BOXES, 5)
        for clip, own in zip(frames, rows, strict=True):
            for last in range(self.lookback, len(clip)):
                boxes = self.find(clip[last - self.lookback : last + 1])
                boxes = boxes[(boxes[:, 2:4] > boxes[:, :2]).all(1)][:MOST_BOXES]
                own[last, : len(boxes)] = boxes
        return rows

    def rows(self, tracks: Tracks) -> np.ndarray:
        """A table in the form of one clip's rows of `extract`."""
        rows = np.zeros((tracks.length, MOST_BOXES, 5), np.float32)
        places = np.arange(len(tracks)) - tracks.frames.searchsorted(tracks.frames)
        boxes, fits = np.c_[tracks.boxes.clip(min=0), tracks.columns["confidence"]], places < MOST_BOXES
        rows[tracks.frames[fits], places[fits]] = boxes[fits]
        return rows

    def tracks(self, rows: Iterable[np.ndarray], size: tuple[int, int]) -> Tracks:
        """Rows of `extract`, from frames of this size, as a table."""
        found = [row[row.any(1)] for row in rows]
        frames, boxes = np.repeat(np.arange(len(found)), list(map(len, found))), np.concatenate(found)
        return Tracks(frames, np.full(len(frames), NO_ID), boxes[:, :4], len(found), size, {"confidence": boxes[:, 4]})


class Tracker(Component):
    """Joins boxes into tracks, where they come without ids."""

    kind = "tracker"

    def link(self, tracks: Tracks) -> np.ndarray:
        """An id for each box, from that frame and earlier ones. A call continues the one before it."""
        raise NotImplementedError


class ObjectExtractor(Component):
    """Computes something costly from each box's pixels. The harness caches it by the clip, its boxes and `identity`."""

    lookback = 0  # The earlier frames that a box's row depends on.
    width = 0  # The numbers in a row.

    def describe(self, frames: Tensor, tracks: Tracks) -> Tensor:
        """Float (lookback + tracks.length, C, H, W) to (len(tracks), width). The boxes are in these frames' pixels."""
        raise NotImplementedError

    def rows(self, frames: Tensor, tracks: Tracks) -> np.ndarray:
        """`describe` from uint8 frames that end with those of the tracks. A clip's first stands in for earlier ones."""
        if not len(tracks):
            return np.zeros((0, self.width), np.float32)
        needed = frames[torch.arange(len(frames) - tracks.length - self.lookback, len(frames)).clamp(min=0)]
        with torch.no_grad(), full_precision(frames):
            return self.describe(to_signed(needed), tracks.resized((frames.shape[1], frames.shape[2]))).cpu().numpy()


@dataclass(frozen=True)
class ObjectScores:
    """Higher is more anomalous."""

    frames: np.ndarray  # A score for each frame, also for those without a box.
    objects: np.ndarray  # A score for each box.
    cues: dict[str, np.ndarray] = field(default_factory=dict)  # Each like `frames`.


class ObjectMethod(Method):
    """Scores a table of objects. `fit` gets those of the training clips from `Footage.tracks`.

    A benchmark hands `score_tracks` a whole clip. On a stream, `score` finds the objects and keeps a sliding table.
    """

    slots = {"objects": "auto", "tracker": "bytetrack"}
    reads = "tracks"
    history = 0  # The earlier frames whose boxes a score depends on.
    clip_size: tuple[int, int] | None = None  # Of a stream's footage. The harness sets it.

    def __init__(self, parts: "Parts") -> None:
        super().__init__(parts)
        self.source, self.tracker = parts.make(ObjectSource), parts.make(Tracker)

    @property
    def window(self) -> int:  # type: ignore[override]
        lookbacks = (each.lookback for each in self.object_extractors().values())
        return 1 + max(self.lookahead, self.source.lookback, *lookbacks)

    def object_extractors(self) -> Mapping[str, ObjectExtractor]:
        """Their rows are in `Tracks.columns`, under these names. With none, given tracks need no video."""
        return {}

    def score_tracks(self, tracks: Tracks) -> ObjectScores:
        raise NotImplementedError

    def start_clip(self, length: int | None) -> None:
        self._recent: Tracks | None = None

    def score(self, frames: Tensor) -> Scores:
        count, size = len(frames) - self.window + 1, (self.shape.height, self.shape.width)
        with full_precision(frames):
            searched = frames if self._recent is None else frames[-count - self.source.lookback :]
            rows = self.source.extract(to_signed(searched)[None], None)[0].cpu().numpy()
            new = self.source.tracks(rows if self._recent is None else rows[-count:], size)
            new = new.resized(self.clip_size or size)
            new = replace(new, ids=self.tracker.link(new))
            new = new.with_columns({name: each.rows(frames, new) for name, each in self.object_extractors().items()})
            table = new if self._recent is None else self._recent.then(new)
            scores = self.score_tracks(table)
        self._recent = table.between(max(0, table.length - self.history - self.lookahead), table.length)
        scored = slice(table.length - self.lookahead - count, table.length - self.lookahead)
        boxes = table.with_columns({"score": scores.objects}).between(scored.start, scored.stop)

        def tensor(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(frames.device, torch.float32)

        cues = {name: tensor(values[scored]) for name, values in scores.cues.items()}
        return Scores(tensor(scores.frames[scored]), cues, tensor(_painted(boxes, size)))


def _painted(tracks: Tracks, size: tuple[int, int]) -> np.ndarray:
    """Error maps in which each box is filled with its score."""
    grid = size[0] // MAP_CELL, size[1] // MAP_CELL
    maps, boxes = np.zeros((tracks.length, *grid), np.float32), tracks.resized(grid).boxes.clip(min=0)
    corners = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]).astype(int)
    for frame, (left, top, right, bottom), score in zip(tracks.frames, corners, tracks.columns["score"], strict=True):
        inside = maps[frame, top:bottom, left:right]
        np.maximum(inside, score, out=inside)
    return maps
