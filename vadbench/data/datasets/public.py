"""The four public benchmarks: what a whole copy holds, and its labels."""

import re
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vadbench.data.datasets import label_files
from vadbench.data.faults import each_of, refuse
from vadbench.data.labels import Labels, flags_of
from vadbench.data.names import ClipNames, descend, entries, natural_order
from vadbench.errors import UserError

UCSD_FOLDER = "UCSD_Anomaly_Dataset.v1p2"
AVENUE_MASKS = ("ground_truth_demo/testing_label_mask", "testing_label_mask", "../ground_truth_demo/testing_label_mask")


@dataclass(frozen=True)
class Benchmark:
    name: str
    folder_names: tuple[str, ...]  # In lower case, letters and digits only.
    label_paths: tuple[str, ...]  # Relative to the dataset's folder, best first.
    train_clips: int
    train_frames: int
    test_clips: int
    test_lengths: tuple[int, ...] = ()  # For label files that give ranges and no lengths.
    has_scenes: bool = False

    def lacks_testing(self, clips: Sized) -> bool:
        return len(clips) != self.test_clips

    def lacks_training(self, lengths: Sequence[int]) -> bool:
        # Tools that extract frames differ by a frame or so at the end of a video.
        return len(lengths) != self.train_clips or sum(lengths) < self.train_frames - self.train_clips

    def is_labelled_in(self, folder: Path) -> bool:
        path = self.label_path(folder, beside=False)
        if path is None or not self.has_scenes:
            return path is not None
        # Other datasets borrow ShanghaiTech's layout, but not its clip names.
        return any(re.fullmatch(r"[0-9]{2}_[0-9]{4}", mask.stem) for mask in entries(path))

    def label_path(self, folder: Path, *, beside: bool = True) -> Path | None:
        """`beside` also allows labels that were unpacked next to the folder."""
        relatives = (relative for relative in self.label_paths if beside or not relative.startswith("../"))
        found = (descend(folder.parent, r[3:]) if r.startswith("../") else descend(folder, r) for r in relatives)
        return next(filter(None, found), None)


BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        Benchmark(
            "ped1",
            ("ped1", "ucsdped1"),
            ("ped1.mat", "Test/UCSDped1.m", "testing/UCSDped1.m", "../ped1.mat"),
            train_clips=34,
            train_frames=6_800,
            test_clips=36,
            test_lengths=(200,) * 36,
        ),
        Benchmark(
            "ped2",
            ("ped2", "ucsdped2"),
            ("ped2.mat", "Test/UCSDped2.m", "testing/UCSDped2.m", "../ped2.mat"),
            train_clips=16,
            train_frames=2_550,
            test_clips=12,
            test_lengths=(180, 180, 150, 180, 150, 180, 180, 180, 120, 150, 180, 180),
        ),
        Benchmark(
            "avenue",
            ("avenue", "cuhkavenue"),
            ("avenue.mat", "../avenue.mat", *AVENUE_MASKS),
            train_clips=16,
            train_frames=15_328,
            test_clips=21,
            test_lengths=(
                *(1439, 1211, 923, 947, 1007, 1283, 605, 36, 1175, 841, 472),
                *(1271, 549, 507, 1001, 740, 426, 294, 248, 273, 76),
            ),
        ),
        Benchmark(
            "sht",
            ("sht", "shanghai", "shanghaitech", "shanghaitechcampus"),
            ("testing/test_frame_mask", "test/test_frame_mask", "test_frame_mask"),
            train_clips=330,
            train_frames=274_515,
            test_clips=107,
            has_scenes=True,
        ),
    )
}


def benchmark_called(name: str) -> Benchmark | None:
    """The benchmark that people give this folder name."""
    plain = re.sub(r"[^a-z0-9]|dataset", "", name.lower())
    return next((benchmark for benchmark in BENCHMARKS.values() if plain in benchmark.folder_names), None)


def labels_of_clips(benchmark: Benchmark, path: Path, lengths: Mapping[str, int | None]) -> Labels:
    """The labels of the clips in `lengths`, checked against them. A clip that could not be read has no length."""
    labelled = labelled_clips(benchmark, path) or _excerpt(benchmark, path, lengths)
    names, frames = ClipNames(labelled), {}
    taken: dict[str, str] = {}
    faults = []
    for clip, length in lengths.items():
        try:
            name = names.match(clip, str(path))
        except UserError:
            faults.append(
                f"Test clip '{clip}' has no labels: {path} covers {len(labelled)} clips, and the test folder holds "
                f"{len(lengths)}. Remove the clip if it is no part of {benchmark.name}, or restore the labels."
            )
            continue
        if taken.setdefault(name, clip) != clip:
            faults.append(f"Test clips '{taken[name]}' and '{clip}' are both clip {name}. Remove one of them.")
        elif length not in (None, len(labelled[name])):
            faults.append(
                f"Test clip '{clip}' of {benchmark.name} has {length} frames, but its labels in {path} are for "
                f"{len(labelled[name])}. Copy or extract the clip again, with every frame once."
            )
        frames[clip] = labelled[name]
    # Alone, these make a partial copy. Beside a fault they may be its cause, such as a clip that was renamed.
    if faults and (spare := [name for name in labelled if name not in taken]):
        faults.append(f"The labels of {', '.join(spare)} in {path} fit no test clip.")
    refuse(faults)
    return Labels(frames, path.name)


def labelled_clips(benchmark: Benchmark, path: Path) -> dict[str, np.ndarray] | None:
    """All that the labels cover. None for ranges that are not the whole benchmark's, whose lengths are unknown."""
    if path.is_dir():
        is_avenue = benchmark.name == "avenue"
        labelled = label_files.read_avenue_masks(path) if is_avenue else label_files.read_frame_masks(path)
        if not labelled:
            raise UserError(f"{path} holds no label files. Copy them again.")
        return labelled
    clips = label_files.read_ranges(path)
    if len(clips) != benchmark.test_clips:
        return None
    return _flags(path, clips, {f"{number:02}": length for number, length in enumerate(benchmark.test_lengths, 1)})


def _excerpt(benchmark: Benchmark, path: Path, lengths: Mapping[str, int | None]) -> dict[str, np.ndarray]:
    """Some of a benchmark's clips, with a label file that covers just those."""
    clips = label_files.read_ranges(path)
    if not len(clips) == len(lengths) < benchmark.test_clips:
        raise UserError(
            f"{path} labels {len(clips)} clips, but there are {len(lengths)} test clips here, and a whole "
            f"{benchmark.name} has {benchmark.test_clips}. Restore the dataset's own label file."
        )
    return _flags(path, clips, {name: lengths[name] for name in sorted(lengths, key=natural_order)})


def _flags(path: Path, clips: list[label_files.Ranges], lengths: Mapping[str, int | None]) -> dict[str, np.ndarray]:
    ranges = dict(zip(lengths, clips, strict=True))

    def flags(name: str) -> np.ndarray:
        length = lengths[name]
        return np.zeros(0, bool) if length is None else flags_of(name, length, ranges[name], str(path))

    return each_of({name: name for name in lengths}, flags)
