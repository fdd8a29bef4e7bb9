"""Opening a dataset: its clips, and labels that are checked against them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vadbench.data.datasets.label_table import read_labels_csv
from vadbench.data.datasets.locate import (
    DATASET_NAMES,
    DatasetIncomplete,
    DatasetMissing,
    Location,
    Part,
    Split,
    locate,
    locate_labels,
)
from vadbench.data.datasets.public import labelled_clips, labels_of_clips
from vadbench.data.labels import Labels, hash_clips
from vadbench.data.video.clips import AbsentClip, Clip, open_clips
from vadbench.data.video.search import name_passed_over

__all__ = [
    "DATASET_NAMES",
    "Dataset",
    "DatasetMissing",
    "Labels",
    "open_dataset",
    "open_for_control",
    "read_all_labels",
    "read_labels",
]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A split that was not asked for is empty."""

    name: str
    kind: Literal["benchmark", "synthetic", "own"]
    location: Location
    train: list[Clip]
    test: list[Clip]
    labels: Labels
    partial_train: bool
    partial_test: bool

    @property
    def folder(self) -> Path:
        return self.location.folder

    @property
    def train_clips_hash(self) -> str:
        return hash_clips({clip.name: clip.length for clip in self.train})


def open_dataset(
    name_or_dir: str | Path, data_root: Path | None = None, *, train: bool = True, test: bool = True
) -> Dataset:
    """A built-in dataset by name, or the dataset in a folder."""
    wanted: dict[Part, bool] = {"training": train, "testing": test, "labels": test}
    location = locate(name_or_dir, data_root, tuple(part for part in wanted if wanted[part]))
    test_clips = _open_split(location, "testing") if test else []
    labels = Labels({}, "")
    if test:
        labels = read_labels(location, test_clips)
        labels.require_both_classes()
    train_clips = _open_split(location, "training") if train else []
    whole = location.benchmark
    return Dataset(
        name=location.name,
        kind=location.kind,
        location=location,
        train=train_clips,
        test=test_clips,
        labels=labels,
        partial_train=train and whole is not None and whole.lacks_training([clip.length for clip in train_clips]),
        partial_test=test and whole is not None and whole.lacks_testing(test_clips),
    )


def open_for_control(name_or_dir: str | Path, data_root: Path | None, *, train: bool, test: bool) -> Dataset:
    """For a method that reads no pixels: as much of a dataset as is there, down to a benchmark's labels alone."""
    try:
        return open_dataset(name_or_dir, data_root, train=train, test=test)
    except DatasetIncomplete:
        location = locate_labels(name_or_dir, data_root)
        if location.has("testing"):
            return open_dataset(name_or_dir, data_root, train=False, test=test)
        if (labels := read_all_labels(location)) is None:
            raise
    clips: list[Clip] = [AbsentClip(name, len(flags)) for name, flags in labels.frames.items()]
    partial = location.benchmark is not None and location.benchmark.lacks_testing(clips)
    return Dataset(location.name, location.kind, location, [], clips, labels, False, partial)


def read_labels(location: Location, clips: Sequence[Clip], absent: Mapping[str, int | None] | None = None) -> Labels:
    """The labels of these test clips, and of `absent` ones, of which at most the length is known."""
    lengths = {**{clip.name: clip.length for clip in clips}, **(absent or {})}
    path = _label_path(location)
    if location.benchmark:
        return labels_of_clips(location.benchmark, path, lengths)
    return Labels(read_labels_csv(path, lengths, {clip.name: clip for clip in clips}), path.name)


def read_all_labels(location: Location) -> Labels | None:
    """The labels of every clip, on disk or not. None if only the clips can tell their lengths."""
    path = _label_path(location)
    labelled = labelled_clips(location.benchmark, path) if location.benchmark else None
    return Labels(labelled, path.name) if labelled else None


def _label_path(location: Location) -> Path:
    if (path := location.label_path) is None:
        raise DatasetMissing(f"{location.folder} has no labels.")
    return path


def _open_split(location: Location, split: Split) -> list[Clip]:
    name_passed_over(location.passed_over(split))
    clips = open_clips(location.clips(split))
    if location.benchmark and location.benchmark.has_scenes:
        for clip in clips:
            clip.scene = clip.name[:2]
    return clips
