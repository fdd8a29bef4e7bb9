"""Other tools' scores, as CSV, .npz, .npy, a folder of files or arrays. `alignment.py` puts them on frames."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vadbench.benchmarks.evaluation.boxes import ExternalBoxes
from vadbench.data import columns
from vadbench.data.arrays import read_npy, read_npz
from vadbench.data.names import is_hidden
from vadbench.data.problems import each_of
from vadbench.data.region_files import BOX_HEADINGS, boxes_in, read_plain_boxes
from vadbench.data.spreadsheet import CLIP_HEADINGS, Sheet, read_table, read_text, words_of
from vadbench.data.stored import MAX_FRAME_NUMBER
from vadbench.errors import UserError

ScoreSource = str | Path | Mapping[str, ArrayLike] | np.ndarray

HEADINGS = {
    "clip": CLIP_HEADINGS,
    "frame": ("frame", "frame number", "frame index", "frame idx", "frame id"),
    "score": ("score", "anomaly score", "scores", "psnr"),
}
ALL_CLIPS = ""
CLIP_SUFFIXES = (".npy", ".txt", ".csv", ".pkl", ".pickle")
# For a dict by clip, a list of clips, one array, or ano_pred_cvpr2018's dict with the key psnr.
UNPICKLE = (
    "import sys, numpy as np; "
    "d = np.array(np.load(sys.argv[1], allow_pickle=True, encoding='latin1'), object).tolist(); "
    "d = d.get('psnr', d) if type(d) is dict else d; "
    "np.savez('scores.npz', **({str(k): d[k] for k in d} if type(d) is dict else {'': np.hstack(d)}))"
)


@dataclass(frozen=True)
class ExternalScores:
    """Scores by clip, named as typed. One array over all clips in order stands under `ALL_CLIPS`."""

    where: str
    values: dict[str, np.ndarray]
    frames: dict[str, np.ndarray] | None = None  # As typed, from 0 or from 1. Arrays have none.
    # What the file's own columns of labels say of each score, by column and clip: 1, 0 or NaN.
    classes: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)

    @property
    def is_flat(self) -> bool:
        return list(self.values) == [ALL_CLIPS]

    @property
    def count(self) -> int:
        return sum(map(len, self.values.values()))


def read_external(source: ScoreSource) -> ExternalScores | ExternalBoxes:
    if isinstance(source, Mapping):
        return _from_arrays("The scores", source)
    if not isinstance(source, str | Path):
        return _from_arrays("The scores", {ALL_CLIPS: source})
    path = Path(source)
    if path.is_dir():
        return _from_arrays(str(path), each_of(_clip_files(path), _read_clip))
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a CSV with clip,frame,score, a .npz, a .npy or a folder.")
    _refuse_pickle(path)
    if path.suffix.lower() == ".npy":
        return _from_arrays(str(path), {ALL_CLIPS: read_npy(path)})
    if path.suffix.lower() == ".npz":
        return _from_arrays(str(path), read_npz(path))
    return _from_table(path)


def _refuse_pickle(path: Path) -> None:
    if not path.is_file():  # A pipe can be read only once.
        return
    with path.open("rb") as file:
        start = file.read(64)
    if path.suffix.lower() in (".pkl", ".pickle") or re.match(
        rb"(?s)\x80[\2-\5]|\([dl]p[01]\n|\x93NUMPY.*'\|O'", start
    ):
        raise UserError(
            f"{path} is a pickle, not plain numbers, and opening one can run code. If you trust it, this writes "
            f'scores.npz:\npython -c "{UNPICKLE}" {shlex.quote(str(path))}'
        )


def _clip_files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).with_suffix("")
        is_scores = path.suffix.lower() in CLIP_SUFFIXES and not any(map(is_hidden, name.parts))
        if is_scores and files.setdefault(name.as_posix(), path) != path:
            raise UserError(f"{files[name.as_posix()]} and {path} are both clip '{name}'. Keep one.")
    if not files:
        raise UserError(f"{folder} holds no scores. Expected in it: CLIP.npy or CLIP.txt for each test clip.")
    return files


def _read_clip(path: Path) -> np.ndarray:
    """An array, or text with a score on each line or all on one."""
    _refuse_pickle(path)
    if path.suffix.lower() == ".npy":
        return np.array(read_npy(path))  # A copy, since each mapped file stays open.
    lines = [(number, line.strip('[]" \t')) for number, line in enumerate(read_text(path).splitlines(), 1)]
    cells = [(n, line) for n, line in lines if line and line[0] != "#" and not _is_score_heading(n, line)]
    if len(cells) == 1:
        number, line = cells[0]
        cells = [(number, cell) for cell in re.split(r"[,;]?\s+|;" if re.search(r"[\s;]", line) else ",", line)]
    try:
        return Sheet(path, ";", [n for n, _ in cells], {"score": [cell for _, cell in cells]}).numbers("score")
    except UserError as error:
        raise UserError(f"{error} A clip's file holds one score for each frame, and nothing else.") from None


def _is_score_heading(number: int, line: str) -> bool:
    return number == 1 and words_of(line) in HEADINGS["score"]


def _from_table(path: Path) -> ExternalScores | ExternalBoxes:
    if boxes := read_plain_boxes(path):
        return ExternalBoxes(str(path), boxes)
    others = columns.CLASS_HEADING, columns.SPLIT_HEADING, columns.SWITCH_HEADING, BOX_HEADINGS
    table = read_table(path, HEADINGS, "|".join(others))
    if boxes := boxes_in(table):
        return ExternalBoxes(str(path), boxes)
    clip, frame, score = table.titles.values()
    typed: dict[str, list[int]] = {}
    for row, (cell, is_test) in enumerate(zip(table.columns[clip], columns.is_test_row(table), strict=True)):
        if is_test:
            typed.setdefault(cell, []).append(row)
    if not typed:
        raise UserError(f"{path} has a header and no scores.")
    rows = {table.name(clip, each[0]): each for each in typed.values()}

    def by_clip(values: np.ndarray) -> dict[str, np.ndarray]:
        return {name: values[each] for name, each in rows.items()}

    classes = {}
    for column in table.others(f"{columns.CLASS_HEADING}|{columns.SWITCH_HEADING}"):
        cells = table.columns[column]
        examples = dict(zip(cells, range(len(cells)), strict=True))
        if any(re.fullmatch(r"-?[0-9]*[.,][0-9]*[1-9].*", cell) for cell in examples):
            continue  # Another score, such as a cue.
        if re.fullmatch(columns.SWITCH_HEADING, column):
            columns.refuse_unread(table, column, list(examples.values()))
        else:
            said = {cell: columns.is_abnormal(table, column, row) for cell, row in examples.items()}
            # The name of an event may stand on every row of its clip, and so says nothing of the frame.
            said |= {
                cell: None for cell, row in examples.items() if said[cell] and not columns.is_flag(table, column, row)
            }
            classes[column] = by_clip(np.array([said[cell] for cell in cells], np.float64))
    return ExternalScores(str(path), by_clip(table.numbers(score)), by_clip(table.frame_numbers(frame)), classes)


def _from_arrays(where: str, arrays: Mapping[str, ArrayLike]) -> ExternalScores:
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
    return ExternalScores(where, values)
