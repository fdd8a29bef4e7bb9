"""Pixel masks of the test clips, for datasets that have them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from vadbench.data.arrays import count_cells, read_cells, read_npy
from vadbench.data.datasets.dataset import Dataset
from vadbench.data.datasets.label_files import avenue_mask_files
from vadbench.data.datasets.locate import SEARCH_DEPTH, SPLIT_FOLDERS, Location, folder_levels
from vadbench.data.datasets.public import AVENUE_MASKS, UCSD_FOLDER, benchmark_called
from vadbench.data.faults import each_of
from vadbench.data.names import clip_key, descend, entries
from vadbench.data.video.clips import Clip
from vadbench.data.video.numbering import frame_files
from vadbench.data.video.pixels import decode_image
from vadbench.errors import UserError

MaskReader = Callable[[int], np.ndarray]


@dataclass(frozen=True)
class MaskSource:
    """A clip's masks: a folder of images, an array (frames, H, W) in a .npy file, or Avenue's .mat file."""

    path: Path
    length: int

    def open(self) -> MaskReader:
        """A function from a frame's number to its mask (H, W), which is not zero on abnormal pixels."""
        reader: MaskReader
        if self.path.is_dir():
            files = [self.path / name for name in frame_files(self.path)]
            count, reader = len(files), partial(_read_mask_image, files)
        elif self.path.suffix.lower() == ".npy":
            masks = read_npy(self.path)
            count, reader = (len(masks) if masks.ndim == 3 else 0), masks.__getitem__
        else:
            count = count_cells(self.path, "volLabel")
            cells = cache(partial(read_cells, self.path, "volLabel"))  # Takes seconds, so not before it is needed.
            reader = lambda index: cells()[index]  # noqa: E731
        if count != self.length:
            raise UserError(f"{self.path} holds {count} masks for a clip of {self.length} frames. Mend or remove it.")
        return reader


def find_masks(dataset: Dataset, folder: Path | None = None) -> dict[str, MaskSource]:
    """The masks of those test clips that have any: from under `folder`, or else from the dataset's usual places."""
    masks = masks_of(dataset.location, dataset.test, folder)
    each_of(masks, MaskSource.open)
    return masks


def masks_of(location: Location, clips: list[Clip], folder: Path | None = None) -> dict[str, MaskSource]:
    if folder is not None:
        places = _places_under(location, Path(folder).absolute())
    else:
        places = [location.folder]
        if location.benchmark:  # The official archive may lie beside a copy in another layout.
            roots = location.folder.parents[:SEARCH_DEPTH]
            places += [place for root in roots for place in _places_under(location, root / UCSD_FOLDER)]
    found: dict[str, Path] = {}
    for place in places:
        found = _masks_in(place, location) | found
    masks = {}
    for clip in clips:
        # Of a clip in a subfolder, such as day1/gate, the masks lie at the same depth.
        deeper = [clip.path.parent / f"{Path(clip.name).name}_gt"] if "/" in clip.name and folder is None else []
        if path := next(
            filter(Path.is_dir, deeper), found.get(clip_key(clip.name) if location.benchmark else clip.name)
        ):
            masks[clip.name] = MaskSource(path, clip.length)
    if folder is not None and not masks:
        raise UserError(
            f"{folder} holds no pixel masks for {location.name}. Expected: a folder CLIP_gt of images for each clip, "
            "or test_pixel_mask/CLIP.npy."
        )
    return masks


def _places_under(location: Location, start: Path) -> list[Path]:
    """Ped1 and Ped2 name their masks alike, so a benchmark's are never taken from another's folder."""
    if not start.is_dir():
        return []
    folders = [folder for level in folder_levels(start) for folder in level]
    named = {folder: benchmark for folder in folders if (benchmark := benchmark_called(folder.name))}
    if location.benchmark and named:
        return [folder for folder in named if named[folder] is location.benchmark]
    return [start]


def _masks_in(place: Path, location: Location) -> dict[str, Path]:
    """Masks by clip name and, for a benchmark, by clip key."""
    found = {}
    splits = [path for path in entries(place) if path.name.lower() in SPLIT_FOLDERS["testing"]]
    for folder in [place, *splits, *(split / "frames" for split in splits)]:
        for path in entries(folder):
            if path.name.lower().endswith("_gt"):
                found[path.name[:-3]] = path
        arrays = folder if folder.name.lower() == "test_pixel_mask" else folder / "test_pixel_mask"
        found |= {path.stem: path for path in entries(arrays) if path.suffix.lower() == ".npy"}
    if location.kind != "benchmark":
        return found
    if location.name == "avenue":
        for masks in filter(None, [place, *(descend(place, relative) for relative in AVENUE_MASKS)]):
            found |= avenue_mask_files(masks)
    return {clip_key(name): path for name, path in found.items()}


def _read_mask_image(files: list[Path], index: int) -> np.ndarray:
    mask = decode_image(files[index])
    if mask is None:
        raise UserError(f"The mask {files[index]} cannot be decoded.")
    return mask if mask.ndim == 2 else mask[..., 0] | mask[..., 1] | mask[..., 2]
