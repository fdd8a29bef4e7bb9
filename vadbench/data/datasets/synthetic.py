"""The built-in `synthetic` dataset, written in the layout of a user's own folder."""

from pathlib import Path

import cv2
import numpy as np

from vadbench.data.datasets import street
from vadbench.data.datasets.folders import building
from vadbench.data.labels import spans
from vadbench.errors import UserError
from vadbench.files import cache_folder, digest

TRAINING_LENGTHS = (80, 72, 88, 64, 80, 96, 72, 88)
# Each clip's length, its event, and the frame at which that is in the middle of the picture. Events lie early as
# often as late, so a frame's place in its clip says little.
TEST_CLIPS: tuple[tuple[int, street.Event, int], ...] = (
    (90, "fast_car", 30),
    (80, "parked_cart", 42),
    (84, "wrong_way", -4),
    (88, "runners", 62),
    (76, "cart", -60),
    (96, "parked_cart", 50),
)


def cached_synthetic() -> Path:
    """The dataset's folder in the cache, written on first use. Other drawing code gets another folder."""
    version = digest([Path(module).read_text(encoding="utf-8") for module in (__file__, street.__file__)])
    folder = cache_folder() / f"synthetic-{version}"
    if not (folder / "labels.csv").exists():
        write_synthetic(folder)
    return folder


def write_synthetic(folder: Path) -> None:
    """Write the dataset to a new folder, whole or not at all."""
    with building(folder) as scratch:
        if (folder / "labels.csv").exists():
            return
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} holds other files, and is never overwritten. Move it away and try again.")
        for number, length in enumerate(TRAINING_LENGTHS, 1):
            _write_clip(scratch / "training" / f"{number:02}", number, length)
        rows = ["clip,start,end"]
        mask_folder = scratch / "testing" / "test_pixel_mask"
        mask_folder.mkdir(parents=True)
        for number, (length, event, passing) in enumerate(TEST_CLIPS, 1):
            name = f"{number:02}"
            masks = _write_clip(scratch / "testing" / name, 100 + number, length, (event, passing))
            np.save(mask_folder / f"{name}.npy", masks)
            rows += [f"{name},{start},{end}" for start, end in spans(masks.max(axis=(1, 2)) > 0)]
        (scratch / "labels.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
        scratch.rename(folder)


def _write_clip(folder: Path, seed: int, length: int, event: tuple[street.Event, int] | None = None) -> np.ndarray:
    folder.mkdir(parents=True)
    masks = []
    for index, (frame, mask) in enumerate(street.film(seed, length, event)):
        (folder / f"{index:03}.png").write_bytes(cv2.imencode(".png", frame)[1].tobytes())
        masks.append(mask)
    return np.stack(masks)
