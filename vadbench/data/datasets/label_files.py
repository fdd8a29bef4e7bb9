"""Readers of the label files that datasets come with. Ranges come back counted from 0, inclusive."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from vadbench.data.arrays import read_cells, read_npy
from vadbench.data.labels import flags_of
from vadbench.data.memo import remembered
from vadbench.data.names import entries
from vadbench.data.problems import each_of, noting, refuse
from vadbench.data.spreadsheet import read_text
from vadbench.errors import UserError

Ranges = list[tuple[int, int]]

MAX_RANGE_FILE_BYTES = 16 << 20


def read_ranges(path: Path) -> list[Ranges]:
    """Each test clip's abnormal ranges, in the order of the clips' numbers."""
    return _read_ucsd_script(path) if path.suffix.lower() == ".m" else _read_range_mat(path)


def _read_range_mat(path: Path) -> list[Ranges]:
    """The community's cell array `gt`: a 2xK matrix for each clip, of first and last frames counted from 1."""
    clips = []
    problems: list[str] = []
    for number, matrix in enumerate(read_cells(path, "gt", MAX_RANGE_FILE_BYTES), 1):
        with noting(problems):
            if matrix.size and (matrix.ndim != 2 or len(matrix) != 2 or not np.all(np.isfinite(matrix))):
                raise UserError(f"{path}: entry {number} of 'gt' must be a 2xK matrix of first and last frames.")
            clips.append(_from_one(matrix.T.tolist() if matrix.size else [], f"{path}, entry {number}"))
    refuse(problems)
    return clips


def _read_ucsd_script(path: Path) -> list[Ranges]:
    """UCSD's MATLAB lines `TestVideoFile{end+1}.gt_frame = [5:90, 140:200];`, read as text and never run."""
    clips = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        statement = line.partition("%")[0]
        if "gt_frame" not in statement:
            continue
        value = statement.partition("=")[2].strip().strip(";[] ")
        items = [item.split(":") for item in ":".join(map(str.strip, value.split(":"))).replace(",", " ").split()]
        if not all(len(item) <= 2 and re.fullmatch(r"[0-9]{1,9}", end) for item in items for end in item):
            raise UserError(f"{path}, line {number}: expected ranges such as [5:90, 140:200], found '{value:.60}'.")
        clips.append(_from_one([(int(item[0]), int(item[-1])) for item in items], f"{path}, line {number}"))
    return clips


def range_flags(path: Path, ranges: list[Ranges], lengths: Mapping[str, int]) -> dict[str, np.ndarray]:
    # A clip that could not be read has no frames for its ranges to fit.
    abnormal = {name: each if lengths[name] else [] for name, each in zip(lengths, ranges, strict=True)}
    return each_of({n: n for n in lengths}, lambda name: flags_of(name, lengths[name], abnormal[name], str(path)))


def read_frame_masks(folder: Path) -> dict[str, np.ndarray]:
    """ShanghaiTech's `01_0014.npy`, a 0 or 1 for each frame."""
    return each_of({path.stem: path for path in entries(folder) if path.suffix.lower() == ".npy"}, read_npy)


def avenue_mask_files(folder: Path) -> dict[str, Path]:
    named = ((re.fullmatch(r"([0-9]+)_label\.mat", path.name.lower()), path) for path in entries(folder))
    return {f"{int(match[1]):02}": path for match, path in named if match}


def read_avenue_masks(folder: Path) -> dict[str, np.ndarray]:
    """Avenue's official pixel masks: a frame is abnormal if any of its pixels is."""
    return each_of(avenue_mask_files(folder), _frames_with_a_mask)


def _frames_with_a_mask(path: Path) -> np.ndarray:
    # The masks unpack to 3.5 GB, so what they come to is cached.
    return np.array(remembered("masks", [path], lambda: [bool(mask.any()) for mask in read_cells(path, "volLabel")]))


def _from_one(ranges: Sequence[Sequence[float]], where: str) -> Ranges:
    for first, last in ranges:
        if not 1 <= first <= last:
            raise UserError(f"{where}: {first} to {last} is not a range. Frames in this file count from 1.")
    return [(int(first) - 1, int(last) - 1) for first, last in ranges]
