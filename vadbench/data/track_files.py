"""A clip's track file: MOTChallenge's rows, or AlphaPose's JSON."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, TypeAdapter, ValidationError

from vadbench.data.number_table import NumberTable, is_repeat
from vadbench.data.spreadsheet import read_bytes
from vadbench.data.stored import MAX_FRAME_NUMBER
from vadbench.errors import UserError
from vadbench.registry.tracks import NO_ID, Tracks

MOT_HEADINGS = {
    "frame": ("frame( id| number| no| idx| index)?",),
    "id": ("((track|tracker|object|target) )?id|track|identity",),
    "left": ("((bb|bbox|box) )?(left|x|x 1|x ?min)",),
    "top": ("((bb|bbox|box) )?(top|y|y 1|y ?min)",),
    "width": ("((bb|bbox|box) )?(width|w)",),
    "height": ("((bb|bbox|box) )?(height|h)",),
}
CONFIDENCE = "conf(idence)?|score"
LARGEST_COORDINATE = 100_000
MOST_IN_A_FRAME = 2_000  # Joining them into tracks takes cubic time.
MOST_FRAMES = 3_000_000  # Over a day. With no video, one row decides how long a clip is.
FEWEST_TO_JUDGE = 20
TRUTH_COLUMNS = 9  # MOTChallenge's gt.txt, where a 0 in the seventh marks a box to leave out.


@dataclass(frozen=True)
class TrackFile:
    """The rows in the file's order, with its own frame numbers."""

    path: Path
    first_frame: int  # What the format counts frames from.
    frames: np.ndarray
    ids: np.ndarray
    boxes: np.ndarray  # left, top, width, height
    columns: dict[str, np.ndarray]
    refuse: Callable[[np.ndarray, str, str], None]  # Takes which rows are wrong, their field, and the cause.

    def tracks(self, first_frame: int, length: int, size: tuple[int, int] | None) -> Tracks:
        self.refuse(self.frames - first_frame >= length, "frame", f"lies past the end of a clip of {length} frames")
        if size:
            for name, start, side in zip(("left", "top"), self.boxes.T, size[::-1], strict=False):
                # A tracker may follow an object a little way out of the picture.
                cause = f"lies far outside frames of {size[1]}x{size[0]}. Give boxes in the video's own pixels"
                self.refuse(start > 1.25 * side, name, cause)
        corners = np.hstack([self.boxes[:, :2], self.boxes[:, :2] + self.boxes[:, 2:]]).astype(np.float32)
        tracks = Tracks(self.frames - first_frame, self.ids, corners, length, size, self.columns)
        # A box with no area has left the picture. Sorted, so that nothing depends on the order of the rows.
        order = np.lexsort([*corners.T, self.ids, self.frames])
        return tracks[order[(self.boxes[order, 2:] > 0).all(1) & (self.columns["confidence"][order] > 0)]]


def read_track_file(path: Path) -> TrackFile:
    file = _read_alphapose(path) if path.suffix.lower() == ".json" else _read_mot(path)
    for name, values in zip(("left", "top", "width", "height"), file.boxes.T, strict=True):
        file.refuse(np.abs(values) > LARGEST_COORDINATE, name, f"is beyond {LARGEST_COORDINATE:,} pixels")
        file.refuse((values < 0) & (name in ("width", "height")), name, "is negative")
    if len(file.boxes) and 0 < file.boxes[:, 2:].max() <= 1:
        file.refuse(file.boxes[:, 2] >= 0, "width", "is a share of the frame, like all the file's boxes. Give pixels")
    if _holds_corners(file.boxes):
        file.refuse(
            file.boxes[:, 2] >= 0, "width", "seems to be a right edge, as in x1,y1,x2,y2. Give width and height"
        )
    _, frame_of, counts = np.unique(file.frames, return_inverse=True, return_counts=True)
    file.refuse(
        counts[frame_of] > MOST_IN_A_FRAME, "frame", f"has more than {MOST_IN_A_FRAME:,} boxes, which is the limit"
    )
    file.refuse(file.frames > MOST_FRAMES, "frame", f"is beyond {MOST_FRAMES:,}, which is the limit")
    repeated = is_repeat(file.frames, file.ids) & (file.ids != NO_ID)
    file.refuse(repeated, "id", "has another box in this frame. Give -1 for a box with no track")
    return file


def _holds_corners(boxes: np.ndarray) -> bool:
    """A far corner always lies beyond the near one, and moves with it."""
    if len(boxes) < FEWEST_TO_JUDGE or (boxes[:, 2:] <= boxes[:, :2]).any():
        return False
    return bool(np.std(boxes[:, 2] - boxes[:, 0]) < np.std(boxes[:, 2]) / 2)


def _read_mot(path: Path) -> TrackFile:
    table = NumberTable(path, MOT_HEADINGS, CONFIDENCE)
    frames, ids, columns = table.whole_numbers("frame"), table.whole_numbers("id", NO_ID), table.columns
    boxes = np.stack([columns[name] for name in ("left", "top", "width", "height")], 1)
    name = next((name for name in columns if re.fullmatch(f"{CONFIDENCE}|column 7", name)), "")
    stated = columns.get(name, np.ones(len(frames)))
    table.refuse(~np.isfinite(stated), name, "is not a number")
    # Trackers that have no confidence write -1 or 0.
    is_left_out = (stated == 0) & (len(columns) == TRUTH_COLUMNS) & stated.any()
    confidence = np.where(stated > 0, stated, ~is_left_out).astype(np.float32)
    return TrackFile(path, 1, frames, ids, boxes, {"confidence": confidence}, table.refuse)


def _frame_number(image: object) -> object:
    return found[1] if (found := re.search(r"([0-9]+)(\.[A-Za-z]+)?$", str(image))) else image


def _only_number(value: object) -> object:
    """Some versions of AlphaPose put an id in a list."""
    return _only_number(value[0]) if isinstance(value, list) and len(value) == 1 else value


class _Person(BaseModel):
    image_id: Annotated[int, BeforeValidator(_frame_number), Field(ge=0, le=MAX_FRAME_NUMBER)]
    keypoints: list[FiniteFloat] = Field(min_length=3)
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    idx: Annotated[int, BeforeValidator(_only_number), Field(ge=NO_ID, le=MAX_FRAME_NUMBER)] = NO_ID


def _read_alphapose(path: Path) -> TrackFile:
    try:
        people = TypeAdapter(list[_Person]).validate_json(read_bytes(path).removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        place, cause = error.errors()[0]["loc"], error.errors()[0]["msg"]
        where = "".join([f", entry {int(place[0]) + 1}", *(f", {field}" for field in place[1:2])]) if place else ""
        raise UserError(
            f"{path}{where}: {cause}. AlphaPose writes a list of entries with image_id, keypoints, box and idx."
        ) from None

    def refuse(wrong: np.ndarray, name: str, cause: str) -> None:
        if wrong.any():
            raise UserError(f"{path}, entry {wrong.argmax() + 1}: the {name} {cause}.")

    counts = np.array([len(person.keypoints) for person in people], int)
    refuse((counts != counts[:1]) | (counts % 3 != 0), "keypoints", "are not x, y, confidence for each of the joints")
    frames, ids = (np.array([getattr(each, name) for each in people], np.int64) for name in ("image_id", "idx"))
    columns: dict[str, np.ndarray] = {"confidence": np.ones(len(people), np.float32)}
    if people:
        columns["keypoints"] = np.array([each.keypoints for each in people], np.float32).reshape(len(people), -1, 3)
    # Without its tracker, AlphaPose gives everyone the id 0.
    ids = ids if ids.any() else np.full_like(ids, NO_ID)
    return TrackFile(path, 0, frames, ids, np.array([each.box for each in people]).reshape(-1, 4), columns, refuse)
