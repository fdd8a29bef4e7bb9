"""Pixel masks of the test clips, for datasets that have them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from vadbench.data.arrays import count_cells, read_cells, read_npy
from vadbench.data.datasets.dataset import Dataset
from vadbench.data.datasets.reader import DatasetReader
from vadbench.data.problems import each_of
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

    def files(self) -> list[Path]:
        return [self.path / name for name in frame_files(self.path)] if self.path.is_dir() else [self.path]

    def open(self) -> MaskReader:
        """A function from a frame's number to its mask (H, W), which is not zero on abnormal pixels."""
        reader: MaskReader
        if self.path.is_dir():
            files = self.files()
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
    masks = masks_of(dataset.reader, dataset.test, folder)
    each_of(masks, MaskSource.open)
    return masks


def masks_of(reader: DatasetReader, clips: list[Clip], folder: Path | None = None) -> dict[str, MaskSource]:
    paths = reader.mask_paths(clips, folder and Path(folder).absolute())
    masks = {clip.name: MaskSource(paths[clip.name], clip.length) for clip in clips if clip.name in paths}
    if folder is not None and not masks:
        raise UserError(
            f"{folder} holds no pixel masks for {reader.name}. Expected: a folder CLIP_gt of images for each clip, "
            "or test_pixel_mask/CLIP.npy."
        )
    return masks


def _read_mask_image(files: list[Path], index: int) -> np.ndarray:
    mask = decode_image(files[index])
    if mask is None:
        raise UserError(f"The mask {files[index]} cannot be decoded.")
    return mask if mask.ndim == 2 else mask[..., 0] | mask[..., 1] | mask[..., 2]
