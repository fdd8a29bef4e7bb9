"""Files of boxes: a clip's true regions, and the scored boxes of a whole test set."""

import gzip
import io
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from vadbench.data.columns import SWITCH_HEADING, is_test_row, refuse_unread
from vadbench.data.number_table import NumberTable, is_repeat
from vadbench.data.regions import Regions
from vadbench.data.scorefile import quoted_cell
from vadbench.data.spreadsheet import Sheet, from_text_cell, read_bytes, read_start
from vadbench.data.stored import MAX_FRAME_NUMBER
from vadbench.data.track_files import LARGEST_COORDINATE, MOT_HEADINGS
from vadbench.errors import UserError
from vadbench.files import write_bytes
from vadbench.registry.tracks import NO_ID

CORNER_HEADINGS = {
    name: f"((bb|bbox|box) )?({name[0]} {name[1]}|{name[0]} ?{end}|{side})"
    for name, end, side in (
        ("x1", "min", "left"),
        ("y1", "min", "top"),
        ("x2", "max", "right"),
        ("y2", "max", "bottom"),
    )
}
# With a number after it, a heading is there for the second time.
BOX_HEADINGS = f"({'|'.join(CORNER_HEADINGS.values())}|until)( [0-9]+)?"
TRUTH_HEADINGS = {
    "track": MOT_HEADINGS["id"],
    "frame": MOT_HEADINGS["frame"],
    **{name: (heading,) for name, heading in CORNER_HEADINGS.items()},
}
HEADER = "clip,frame,x1,y1,x2,y2,score"
MAX_PLAIN_BYTES = 1 << 30

Numbers = Mapping[str, np.ndarray]
Refuse = Callable[[np.ndarray, str, str], None]  # Takes which rows are wrong, their column, and the cause.


def read_true_regions(path: Path, length: int, size: tuple[int, int] | None) -> Regions:
    """Rows of track,frame,x1,y1,x2,y2, for a clip of this length and (height, width)."""
    table = NumberTable(path, TRUTH_HEADINGS)
    tracks, frames = table.whole_numbers("track"), table.whole_numbers("frame")
    table.refuse(frames >= length, "frame", f"lies past the end of a clip of {length} frames, which count from 0")
    boxes = _corners(table.columns, table.refuse)
    if size:
        cause = f"lies far outside frames of {size[1]}x{size[0]}. Give boxes in the video's own pixels"
        for name, side in zip(("y2", "x2"), size, strict=True):
            table.refuse(table.columns[name] > 1.25 * side, name, cause)
    table.refuse(
        is_repeat(frames, tracks), "track", "has another box in this frame. Give each object a track of its own"
    )
    return Regions(frames, boxes, np.ones(len(frames)), tracks)


class RegionWriter:
    """Packs scored boxes clip by clip, so that those of a test set are never all in memory."""

    def __init__(self) -> None:
        self._packed: list[bytes] = []

    def add(self, clip: str, regions: Regions) -> None:
        last, values = ("track", regions.tracks) if regions.until is None else ("until", regions.until)
        columns = regions.frames, *regions.boxes.T, regions.scores, values
        name, rows = quoted_cell(clip), zip(*(column.tolist() for column in columns), strict=True)
        text = "".join([name + ",%d,%.15g,%.15g,%.15g,%.15g,%r,%r\n" % row for row in rows])  # noqa: UP031  Faster.
        header = "" if self._packed else f"{HEADER},{last}\n"
        self._packed.append(gzip.compress((header + text).encode(), compresslevel=3, mtime=0))

    def save(self, path: Path) -> None:
        """Leaves no file if the method gave no regions."""
        if self._packed:
            write_bytes(path, b"".join(self._packed))
        else:
            path.unlink(missing_ok=True)


def read_plain_boxes(path: Path) -> dict[str, Regions] | None:
    """Scored boxes as programs write them, ten times as fast as from a sheet. None for any other file."""

    def refuse(wrong: np.ndarray, name: str, cause: str) -> None:
        if wrong.any():
            raise ValueError(cause)  # Only a sheet knows the line.

    if not (names := _plain_header(path)):
        return None
    clips: dict[str, int] = defaultdict(count().__next__)
    text = io.TextIOWrapper(io.BytesIO(read_bytes(path, MAX_PLAIN_BYTES)), "utf-8")
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # A file with no rows warns.
        layout = np.dtype([(name, np.int64 if name in ("clip", "frame", "track") else np.float64) for name in names])
        numbered: Any = {0: clips.__getitem__}
        rows = np.loadtxt(
            text, layout, comments=None, delimiter=",", converters=numbered, skiprows=1, ndmin=1, quotechar='"'
        )
        if "" not in clips and ((rows["frame"] >= 0) & (rows["frame"] <= MAX_FRAME_NUMBER)).all():
            regions = _scored({name: rows[name] for name in names}, refuse)
            return _by_clip(regions, rows["clip"], list(map(from_text_cell, clips)))
    return None


def boxes_in(table: Sheet) -> dict[str, Regions] | None:
    """Of a sheet with clips, frames and scores, by clip as typed. None if it lacks the corners."""
    found = {name: table.others(f"({each})( [0-9]+)?") for name, each in (CORNER_HEADINGS | {"until": "until"}).items()}
    if not all(found[name] for name in CORNER_HEADINGS):
        return None
    if name := next((name for name in found if len(found[name]) > 1), None):
        raise UserError(f"{table.path} has {len(found[name])} columns for {name}. Keep one.")
    titles = {name: each[0] for name, each in found.items() if each} | {"score": table.titles["score"]}

    def refuse(wrong: np.ndarray, name: str, cause: str) -> None:
        if wrong.any():
            raise table.refusal(titles[name], int(wrong.argmax()), cause)

    for column in table.others(SWITCH_HEADING):
        refuse_unread(table, column, list(range(len(table.lines))))
    numbers = {name: table.numbers(title) for name, title in titles.items()}
    regions = _scored(numbers | {"frame": table.frame_numbers(table.titles["frame"])}, refuse)
    tested = np.flatnonzero(is_test_row(table))
    clips: dict[str, int] = defaultdict(count().__next__)
    numbered = np.array([clips[table.name(table.titles["clip"], row)] for row in tested.tolist()], int)
    return _by_clip(regions[tested], numbered, list(clips))


def _plain_header(path: Path) -> list[str]:
    if not path.is_file():  # A pipe can be read only once.
        return []
    header = read_start(path, 2 * len(HEADER)).partition(b"\n")[0].decode("latin-1").strip()
    return header.split(",") if re.fullmatch(f"{HEADER}(,track|,until)?", header) else []


def _scored(numbers: Numbers, refuse: Refuse) -> Regions:
    for name in {"score", "until"} & set(numbers):
        refuse(~np.isfinite(numbers[name]), name, "is not a number")
    boxes = _corners(numbers, refuse)
    tracks = numbers.get("track", np.array(NO_ID))
    return Regions(numbers["frame"], boxes, numbers["score"], tracks, numbers.get("until"))


def _corners(numbers: Numbers, refuse: Refuse) -> np.ndarray:
    for name in CORNER_HEADINGS:
        refuse(~(np.abs(numbers[name]) <= LARGEST_COORDINATE), name, f"is not a number up to {LARGEST_COORDINATE:,}")
    for first, last in (("x1", "x2"), ("y1", "y2")):
        refuse(numbers[last] < numbers[first], last, f"is less than {first}. Give two corners, and not a size")
    boxes = np.stack([numbers[name] for name in CORNER_HEADINGS], 1)
    if (boxes < 1.5).all():
        refuse((boxes % 1).any(1), "x2", "is a share of the frame, like all the file's boxes. Give pixels")
    return boxes


def _by_clip(regions: Regions, clips: np.ndarray, names: list[str]) -> dict[str, Regions]:
    rows = np.split(np.argsort(clips, kind="stable"), np.cumsum(np.bincount(clips)))
    return {name: regions[own] for name, own in zip(names, rows, strict=False)}
