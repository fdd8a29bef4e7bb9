"""Where the abnormal things are in a test set: from its region files, or else derived from its pixel masks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from vadbench.data.datasets.mask_regions import regions_of_masks
from vadbench.data.datasets.masks import MaskSource
from vadbench.data.datasets.reader import DatasetReader
from vadbench.data.labels import Labels
from vadbench.data.names import ClipNames, clip_key
from vadbench.data.problems import each_of
from vadbench.data.region_files import read_true_regions
from vadbench.data.regions import Regions
from vadbench.data.video.clips import AbsentClip, Clip
from vadbench.errors import UserError
from vadbench.files import digest


@dataclass(frozen=True, eq=False)
class TrueRegions:
    """Of the clips that count: an abnormal clip that has neither a region file nor masks is not among them."""

    clips: dict[str, Regions]
    frames: dict[str, range]  # Those that count.
    derived: bool  # From pixel masks.

    def without(self, first: int, last: int) -> "TrueRegions":
        """Without this many frames at the start and the end of each clip."""
        frames = {clip: each[first : max(len(each) - last, 0)] for clip, each in self.frames.items()}
        return replace(self, clips={clip: self.clips[clip].within(frames[clip]) for clip in frames}, frames=frames)

    @property
    def regions(self) -> int:
        return sum(map(len, self.clips.values()))

    @property
    def tracks(self) -> int:
        return sum(len(np.unique(each.tracks)) for each in self.clips.values())

    @cached_property
    def hash(self) -> str:
        """Equal for the same regions in any layout and order."""

        def facts(clip: str) -> str:
            own, frames = self.clips[clip], self.frames[clip]
            rows = np.column_stack([own.tracks, own.frames, own.boxes]).tolist()
            return digest(clip_key(clip), frames.start, frames.stop, sorted(rows))

        return digest(sorted(map(facts, self.clips)), self.derived)


def find_true_regions(
    reader: DatasetReader, clips: Sequence[Clip], labels: Labels, masks: Mapping[str, MaskSource]
) -> TrueRegions | None:
    """Region files and masks are never mixed: one file makes the files the truth."""
    paths, by_name = _region_paths(reader, clips), {clip.name: clip for clip in clips}

    def read(clip: Clip) -> Regions:
        size = reader.frame_size if isinstance(clip, AbsentClip) else clip.size
        if not paths:
            return regions_of_masks(masks[clip.name], size)
        regions = read_true_regions(paths[clip.name], clip.length, size)
        if not regions and labels.frames[clip.name].any():
            raise UserError(f"{paths[clip.name]} holds no region, and its clip has abnormal frames. Mend or remove it.")
        return regions

    if not (known := each_of({name: by_name[name] for name in paths or masks}, read)):
        return None
    # A normal clip needs no file, and its false alarms count.
    counted = [name for name in by_name if name in known or not labels.frames[name].any()]
    regions = {name: known.get(name, Regions.none()) for name in counted}
    return TrueRegions(regions, {name: range(by_name[name].length) for name in counted}, derived=not paths)


def _region_paths(reader: DatasetReader, clips: Sequence[Clip]) -> dict[str, Path]:
    names, paths = ClipNames(clip.name for clip in clips), dict[str, Path]()
    is_partial = reader.is_partial("testing", [clip.length for clip in clips])
    files = {
        typed: (typed, path) for typed, path in reader.region_paths().items() if names.has(typed) or not is_partial
    }
    for typed, clip in each_of(files, lambda file: names.match(file[0], str(file[1]))).items():
        if (other := paths.setdefault(clip, files[typed][1])) != files[typed][1]:
            raise UserError(f"{other} and {files[typed][1]} both hold the regions of clip '{clip}'. Remove one.")
    return paths
