"""The objects in a clip, as a table. Free of torch, since datasets supply it too."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

NO_ID = -1
BORDER = 1 / 200  # Of the frame's height. Detectors end their boxes a little short of the border.


@dataclass(frozen=True)
class Tracks:
    """The objects of `length` consecutive frames: a row for each box, in the order of the frames."""

    frames: np.ndarray  # int64 (n,), from 0
    ids: np.ndarray  # int64 (n,). A track has one box in a frame at most; a box with NO_ID belongs to none.
    boxes: np.ndarray  # float32 (n, 4): left, top, right, bottom, in the clip's own pixels
    length: int
    size: tuple[int, int] | None = None  # The clip's (height, width), unless it is known by its tracks alone.
    # Each (n, ...): "confidence"; "keypoints" (n, k, 3) as x, y, confidence, if given; and each extractor's rows.
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: np.ndarray | slice) -> "Tracks":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Tracks(self.frames[rows], self.ids[rows], self.boxes[rows], self.length, self.size, columns)

    @property
    def sides(self) -> np.ndarray:
        """Each box's width and height."""
        return self.boxes[:, 2:] - self.boxes[:, :2]

    @property
    def at_border(self) -> np.ndarray:
        """Whether each box touches the frame's border, so that its object may be cut off."""
        assert self.size is not None
        room = np.hstack([self.boxes[:, :2], np.subtract(self.size[::-1], self.boxes[:, 2:] + 1)])
        return np.any(room <= BORDER * self.size[0], 1)

    def between(self, start: int, stop: int) -> "Tracks":
        """These frames, counted from 0 again."""
        part = self[slice(*self.frames.searchsorted([start, stop]))]
        return replace(part, frames=part.frames - start, length=stop - start)

    def at(self, frames: np.ndarray) -> "Tracks":
        """Any frames, also backwards or repeated, as if they followed each other."""
        starts, stops = self.frames.searchsorted(frames), self.frames.searchsorted(frames, "right")
        places = np.repeat(np.arange(len(frames)), stops - starts)
        rows = np.arange(len(places)) + (stops - np.cumsum(stops - starts))[places]
        return replace(self[rows], frames=places, length=len(frames))

    def then(self, later: "Tracks") -> "Tracks":
        """These frames, and then those."""
        pairs = (self.frames, later.frames + self.length), (self.ids, later.ids), (self.boxes, later.boxes)
        frames, ids, boxes = map(np.concatenate, pairs)
        columns = {name: np.concatenate([column, later.columns[name]]) for name, column in self.columns.items()}
        return Tracks(frames, ids, boxes, self.length + later.length, later.size, columns)

    def with_columns(self, columns: Mapping[str, np.ndarray]) -> "Tracks":
        return replace(self, columns={**self.columns, **columns})

    def resized(self, size: tuple[int, int]) -> "Tracks":
        """The boxes as they lie on frames of another (height, width). Keypoints stay as they are."""
        factors = np.tile(np.divide(size, self.size or size)[::-1], 2).astype(np.float32)
        return replace(self, boxes=self.boxes * factors, size=size)
