"""Other tools' scores, as CSV, .npz, .npy or arrays, put in the order of a dataset's clips and frames."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vadbench.benchmarks.data.arrays import read_npy, read_npz
from vadbench.benchmarks.data.names import ClipNames, listed
from vadbench.benchmarks.data.spreadsheet import CLIP_HEADINGS, read_table
from vadbench.benchmarks.evaluation.scorefile import require_finite
from vadbench.benchmarks.records import MAX_FRAME_NUMBER
from vadbench.errors import UserError

ScoreSource = str | Path | Mapping[str, ArrayLike] | np.ndarray

HEADINGS = {
    "clip": CLIP_HEADINGS,
    "frame": ("frame", "frame number", "frame index", "frame idx", "frame id"),
    "score": ("score", "anomaly score", "scores", "psnr"),
}
ALL_CLIPS = ""


@dataclass(frozen=True)
class ForeignScores:
    """Scores by clip, named as typed. One array over all clips in order stands under `ALL_CLIPS`."""

    where: str
    values: dict[str, np.ndarray]
    frames: dict[str, np.ndarray] | None = None  # As typed, from 0 or from 1. Arrays have none.

    @property
    def is_flat(self) -> bool:
        return list(self.values) == [ALL_CLIPS]

    @property
    def count(self) -> int:
        return sum(map(len, self.values.values()))

    def own_lengths(self) -> dict[str, int]:
        """The clips' lengths by the scores alone."""
        if self.is_flat:
            raise UserError(
                f"{self.where} is one array, and without the test clips nothing says where each clip ends. "
                "Give a CSV with clip,frame,score, or a .npz with an array for each clip."
            )
        if self.frames is None:
            return {clip: len(values) for clip, values in self.values.items()}
        first = int(min(frames.min() for frames in self.frames.values()) == 1)
        lengths = {clip: int(frames.max()) + 1 - first for clip, frames in self.frames.items()}
        if sum(lengths.values()) > MAX_FRAME_NUMBER:
            raise UserError(f"{self.where} numbers more than {MAX_FRAME_NUMBER:,} frames, which is the limit.")
        return lengths

    def by_clip(self, lengths: Mapping[str, int], skip_first: int) -> dict[str, np.ndarray]:
        """A score for every frame of the clips that have any. Only frames to be skipped may come without one."""
        if self.is_flat:
            return self._split(lengths, skip_first)
        names = ClipNames(lengths)
        spellings: dict[str, list[str]] = {}
        for typed in self.values:
            spellings.setdefault(names.match(typed, self.where), []).append(typed)
        values, frames = {}, {}
        for clip in filter(spellings.__contains__, lengths):
            values[clip] = np.concatenate([self.values[typed] for typed in spellings[clip]])
            if self.frames is not None:
                frames[clip] = np.concatenate([self.frames[typed] for typed in spellings[clip]])
            elif len(spellings[clip]) > 1:
                raise UserError(f"{self.where}: {listed(spellings[clip])} are all clip '{clip}'. Keep one.")
            else:
                frames[clip] = self._array_frames(clip, len(values[clip]), lengths[clip], skip_first)
        first = _first_frame_number(frames, lengths) if self.frames else 0
        return {
            clip: self._place(clip, frames[clip], values[clip], lengths[clip], first, skip_first) for clip in values
        }

    def _split(self, lengths: Mapping[str, int], skip_first: int) -> dict[str, np.ndarray]:
        values, sizes = self.values[ALL_CLIPS], np.array(list(lengths.values()))
        if len(values) != sizes.sum():
            unscored, rest = divmod(int(sizes.sum()) - len(values), len(sizes))
            if rest or not 0 < unscored <= min(skip_first, sizes.min() - 1):
                raise UserError(
                    f"{self.where} holds {len(values)} scores, and the {len(sizes)} test clips have {sizes.sum()} "
                    f"frames.{'' if rest else _skip_hint(unscored)}"
                )
            sizes -= unscored
        clips = dict(zip(lengths, np.split(values, np.cumsum(sizes)[:-1]), strict=True))
        return ForeignScores(self.where, clips).by_clip(lengths, skip_first)

    def _array_frames(self, clip: str, count: int, length: int, skip_first: int) -> np.ndarray:
        if not 0 <= length - count <= skip_first:
            raise UserError(
                f"{self.where}: clip '{clip}' has {count} scores and {length} frames.{_skip_hint(length - count)}"
            )
        return np.arange(length - count, length)

    def _place(
        self, clip: str, frames: np.ndarray, values: np.ndarray, length: int, first: int, skip_first: int
    ) -> np.ndarray:
        order = np.argsort(frames, kind="stable")
        frames, values = frames[order], values[order]
        counts = f"{self.where}: clip '{clip}' has {len(frames)} scores and {length} frames"
        if len(twice := frames[1:][np.diff(frames) == 0]):
            raise UserError(f"{counts}; frame {twice[0]} is there twice. Keep one row for each frame.")
        if frames[-1] - first >= length:
            raise UserError(f"{counts}; frame {frames[-1]} is past its end, as the file counts from {first}.")
        unscored = min(int(frames[0]) - first, skip_first)
        if len(frames) < length - unscored:
            expected = np.arange(len(frames)) + first + unscored
            missing = np.append(expected[frames != expected], expected[-1] + 1)[0]
            hint = _skip_hint(int(frames[0]) - first) if len(frames) == length + first - frames[0] else ""
            raise UserError(f"{counts}; frame {missing} has none.{hint}")
        scores = np.concatenate([np.full(unscored, np.nan), values])
        require_finite(clip, scores[skip_first:], self.where, first + skip_first)
        # A skipped frame without a score takes the next one, as in a run.
        known = np.flatnonzero(np.isfinite(scores))
        if len(known) == 0:
            raise UserError(f"{self.where}: clip '{clip}' has no finite score.")
        return scores[known[np.minimum(np.searchsorted(known, np.arange(length)), len(known) - 1)]]


def read_foreign(source: ScoreSource) -> ForeignScores:
    if isinstance(source, Mapping):
        return _from_arrays("The scores", source)
    if not isinstance(source, str | Path):
        return _from_arrays("The scores", {ALL_CLIPS: source})
    path = Path(source)
    if path.is_dir() or not path.exists():
        raise UserError(f"{path} is not a file. Give a CSV with clip,frame,score, a .npz or a .npy.")
    if path.suffix.lower() == ".npy":
        return _from_arrays(str(path), {ALL_CLIPS: read_npy(path)})
    if path.suffix.lower() == ".npz":
        return _from_arrays(str(path), read_npz(path))
    return _from_table(path)


def _from_table(path: Path) -> ForeignScores:
    table = read_table(path, HEADINGS)
    rows: dict[str, list[int]] = {}
    for row, clip in enumerate(table.names("clip")):
        rows.setdefault(clip, []).append(row)
    if not rows:
        raise UserError(f"{path} has a header and no scores.")
    frames, values = table.frame_numbers("frame"), table.numbers("score")
    return ForeignScores(str(path), *({clip: column[rows[clip]] for clip in rows} for column in (values, frames)))


def _from_arrays(where: str, arrays: Mapping[str, ArrayLike]) -> ForeignScores:
    values = {}
    for clip, array in arrays.items():
        what = f"{where}: clip '{clip}'" if clip != ALL_CLIPS else where
        try:
            numbers = np.asarray(array)
            if numbers.size > MAX_FRAME_NUMBER:
                raise UserError(f"{what} holds more than {MAX_FRAME_NUMBER:,} scores, which is the limit.")
            if numbers.size == 0 or numbers.size not in numbers.shape:
                raise UserError(f"{what} has the shape {numbers.shape}. Give one score for each frame.")
            values[str(clip)] = np.array(numbers, np.float64).ravel()
        except (TypeError, ValueError) as error:
            raise UserError(f"{what} is not an array of numbers: {error}") from None
    if not values:
        raise UserError(f"{where} holds no scores.")
    return ForeignScores(where, values)


def _first_frame_number(frames: dict[str, np.ndarray], lengths: Mapping[str, int]) -> int:
    """1 if no clip has a frame 0 and one reaches its length, which counting from 0 never does."""
    if any(numbers.min() == 0 for numbers in frames.values()):
        return 0
    return int(any(numbers.max() >= lengths[clip] for clip, numbers in frames.items()))


def _skip_hint(unscored: int) -> str:
    return (
        f" If each clip's first {unscored} frames have no score, add --skip-first {unscored}." if unscored > 0 else ""
    )
