"""A dataset's own tracks: which file is whose, and the clips of a split that has tracks and no video."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vadbench.data.datasets.layout import Split
from vadbench.data.datasets.reader import DatasetReader
from vadbench.data.names import ClipNames, listed
from vadbench.data.problems import each_of
from vadbench.data.track_files import TrackFile, read_track_file
from vadbench.data.video.clips import AbsentClip, Clip
from vadbench.errors import UserError
from vadbench.files import digest, file_hash

SHARE_OUTSIDE = 0.005


def give_tracks(reader: DatasetReader, split: Split, clips: Sequence[Clip]) -> None:
    """Give each clip the tracks of its file, if the split has any such files."""
    if (lacking := [clip for clip in clips if clip.tracks is None]) and (paths := reader.track_paths(split)):
        own = _paths_of([clip.name for clip in lacking], paths, split)
        _give(lacking, each_of(own, read_track_file), reader.frame_size)


def clips_from_tracks(reader: DatasetReader, split: Split, lengths: Mapping[str, int] | None = None) -> list[Clip]:
    """Without `lengths`, each file is a clip that ends with its last box."""
    paths = reader.track_paths(split)
    if lengths is not None:  # With the files of some clips only, it is a partial copy.
        names = ClipNames(lengths)
        paths = _paths_of([names.match(name, str(path)) for name, path in paths.items()], paths, split)
        paths = {name: paths[name] for name in lengths if name in paths}
    files = each_of(paths, read_track_file)
    if lengths is None:
        first = _first_frames(files)
        lengths = {name: int(file.frames.max(initial=0)) - first[name] + 1 for name, file in files.items()}
    clips: list[Clip] = [
        AbsentClip(name, lengths[name], digest(file_hash(file.path))) for name, file in files.items() if lengths[name]
    ]
    for clip in clips:
        clip.scene = reader.scene(clip.name)
    _give(clips, files, reader.frame_size)
    # Not for test clips, none of whose scores may depend on another's boxes.
    if split == "training" and not reader.frame_size and any(len(file.boxes) for file in files.values()):
        size = _likely_size(files)
        for clip in clips:
            clip.given_tracks = (
                clip.given_tracks if clip.given_tracks is None else replace(clip.given_tracks, size=size)
            )
    return clips


def _likely_size(files: Mapping[str, TrackFile]) -> tuple[int, int]:
    """The height and width that nearly all boxes stay within. A tracker follows a few out of the picture."""
    corners = np.concatenate([file.boxes[:, :2] + file.boxes[:, 2:] for file in files.values()])
    width, height = np.ceil(np.quantile(corners, 1 - SHARE_OUTSIDE, axis=0)).clip(min=1).astype(int).tolist()
    return height, width


def _paths_of(clips: Sequence[str], paths: Mapping[str, Path], split: Split) -> dict[str, Path]:
    names, own = ClipNames(paths), {}
    if missing := [clip for clip in clips if not names.has(clip)]:
        raise UserError(
            f"{next(iter(paths.values())).parent} has tracks for some {split} clips, and none for {listed(missing)}. "
            "Add their files (an empty one if nothing is there), or find all objects: --set objects=motion_boxes"
        )
    for clip in clips:
        own[clip] = paths[names.match(clip, f"The {split} tracks")]
    return own


def _first_frames(files: Mapping[str, TrackFile]) -> dict[str, int]:
    """A split's files come from one program, so a frame 0 in any of them shows that all count from 0."""
    from_zero = any((file.frames == 0).any() for file in files.values())
    return {name: 0 if from_zero else file.first_frame for name, file in files.items()}


def _give(clips: Sequence[Clip], files: Mapping[str, TrackFile], unseen_size: tuple[int, int] | None) -> None:
    first = _first_frames(files)

    def give(clip: Clip) -> None:
        size = unseen_size if isinstance(clip, AbsentClip) else clip.size
        clip.given_tracks = files[clip.name].tracks(first[clip.name], clip.length, size)
        clip.tracks_hash = digest(file_hash(files[clip.name].path), first[clip.name], size)

    each_of({clip.name: clip for clip in clips}, give)
