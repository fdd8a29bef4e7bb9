"""Clips: a video file or a folder of numbered frames, read one frame at a time."""

import hashlib
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vadbench.benchmarks.data.names import VIDEO_SUFFIXES, entries, listed
from vadbench.benchmarks.data.numbering import frame_files, is_image
from vadbench.benchmarks.data.pixels import convert_frame, decode_image, fit, target_of
from vadbench.benchmarks.data.video import probe, read_video
from vadbench.benchmarks.threads import in_parallel
from vadbench.errors import UserError
from vadbench.progress import log
from vadbench.registry.schema import FrameShape

__all__ = ["Clip", "clip_name", "clip_paths", "convert_frame", "find_clips", "open_clip", "open_clips"]

# A clip may borrow this share of its frames from their neighbours, and one frame in any case.
MAX_REPAIRED_SHARE = 0.02
# Up to so many loose images beside each clip are taken for thumbnails, not for frames.
MAX_STILLS_A_CLIP = 3
MASK_FOLDERS = ("test_frame_mask", "test_pixel_mask")


class Clip(ABC):
    """`read` may be called from several threads at once."""

    def __init__(self, path: Path, length: int, size: tuple[int, int], fps: float | None) -> None:
        self.path, self.length, self.size, self.fps = path, length, size, fps
        self.name = clip_name(path)
        self.times: np.ndarray | None = None if fps is None else np.arange(length) / fps
        self.scene = ""  # Set by datasets that have several cameras.
        self.repaired: list[str] = []  # Damaged frames met so far, as `clip/file`.
        self._fingerprint = ""

    def __repr__(self) -> str:
        return f"Clip({str(self.path)!r}, {self.length} frames)"

    @property
    def fingerprint(self) -> str:
        """A hash of the files' contents in frame order. Names and dates do not enter it."""
        # Before Python 3.12, `cached_property` would make all clips wait for one lock.
        if not self._fingerprint:
            whole = hashlib.sha256()
            for path in self._files():
                with path.open("rb") as file:
                    while block := file.read(1 << 20):
                        whole.update(block)
                    whole.update(file.tell().to_bytes(8))
            self._fingerprint = whole.hexdigest()[:16]
        return self._fingerprint

    def read(self, shape: FrameShape | None, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """Frames `start` to `stop` as uint8 (H, W, C), RGB or grey. With no shape: at the clip's own size, RGB."""
        size, colour = target_of(shape, self.size)
        start, stop, _ = slice(start, stop).indices(self.length)
        for frame in self._decode(start, stop):
            yield fit(frame, size, colour, bgr=True)

    @abstractmethod
    def _files(self) -> list[Path]: ...

    @abstractmethod
    def _decode(self, start: int, stop: int) -> Iterator[np.ndarray]:
        """Grey or BGR frames."""


class VideoClip(Clip):
    def __init__(self, path: Path) -> None:
        self._facts = probe(path)
        super().__init__(path, self._facts.length, self._facts.size, self._facts.fps)

    def _files(self) -> list[Path]:
        return [self.path]

    def _decode(self, start: int, stop: int) -> Iterator[np.ndarray]:
        return read_video(self.path, self._facts, start, stop)


class FolderClip(Clip):
    _repairs = threading.Lock()

    def __init__(self, path: Path) -> None:
        self._names = frame_files(path)
        if not self._names:
            raise UserError(f"{path} holds no frames. A clip is a video file or a folder of numbered images.")
        super().__init__(path, len(self._names), (0, 0), None)
        first = self._frame(0)
        self.size = first.shape[:2]
        if first.dtype == np.uint16 and 0 < first.max() < 4096:
            log.warning("%s uses little of its 16 bits, of which the top 8 are read. Stretch it to full range.", path)

    def _files(self) -> list[Path]:
        return [self.path / name for name in self._names]

    def _decode(self, start: int, stop: int) -> Iterator[np.ndarray]:
        return map(self._frame, range(start, stop))

    def _frame(self, index: int) -> np.ndarray:
        """This frame, or else the nearest whole one before it, or else after it."""
        frame = decode_image(self.path / self._names[index])
        if frame is not None:
            return frame
        self._note_damage(index)
        for other in [*range(index - 1, -1, -1), *range(index + 1, self.length)]:
            if (frame := decode_image(self.path / self._names[other])) is not None:
                return frame
            self._note_damage(other)
        raise UserError(f"No frame of {self.path} can be decoded. Copy the clip again.")

    def _note_damage(self, index: int) -> None:
        name = f"{self.name}/{self._names[index]}"
        with self._repairs:
            is_new = name not in self.repaired
            if is_new:
                self.repaired.append(name)
            if len(self.repaired) > max(1, MAX_REPAIRED_SHARE * self.length):
                raise UserError(
                    f"{self.path} has too many frames that cannot be decoded, among them {listed(self.repaired)}. "
                    f"At most {MAX_REPAIRED_SHARE:.0%} of its {self.length} frames are repaired. Copy the clip again."
                )
        if is_new:
            log.warning("%s cannot be decoded; it takes its neighbour's pixels.", self.path / self._names[index])


def clip_name(path: Path) -> str:
    return Path(os.path.abspath(path)).name if path.is_dir() else path.stem  # noqa: PTH100  A link keeps its name.


def clip_names(paths: Sequence[Path]) -> list[str]:
    return [clip_name(path) for path in paths]


def open_clip(path: str | Path) -> Clip:
    path = Path(path)
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a video file or a folder of frames.")
    return FolderClip(path) if path.is_dir() else VideoClip(path)


def open_clips(paths: Sequence[Path]) -> list[Clip]:
    return in_parallel(open_clip, paths)


def find_clips(path: str | Path) -> list[Clip]:
    """The clips at a path: a video, a folder of frames, or a folder of either."""
    path = Path(path)
    return open_clips(clip_paths(path) or [path])


def clip_paths(folder: Path) -> list[Path]:
    """The videos and frame folders directly in a folder, without opening them."""
    found: dict[str, Path] = {}
    images = 0
    for path in entries(folder):
        if is_image(path.name) and not path.is_dir():
            images += 1
        elif _is_clip(path):
            name = clip_name(path)
            if name in found:
                raise UserError(f"{found[name]} and {path} are both clip '{name}'. Rename or remove one of them.")
            found[name] = path
    if found and images > MAX_STILLS_A_CLIP * len(found):
        raise UserError(
            f"{folder} holds both {images} images and {listed([path.name for path in found.values()])}. "
            "If the images are a clip's frames, give them a folder of their own."
        )
    return list(found.values())


def _is_clip(path: Path) -> bool:
    if not path.is_dir():
        # A link to a drive that is not mounted must be named, not skipped.
        return path.suffix.lower() in VIDEO_SUFFIXES or not path.exists()
    if path.name.lower() in MASK_FOLDERS or path.name.lower().endswith("_gt"):
        return False
    # An empty folder, or one of deeper clips, counts so that it is refused by name. One of notes does not.
    holds_other_files = False
    with os.scandir(path) as inside:
        for entry in inside:
            if is_image(entry.name) or Path(entry.name).suffix.lower() in VIDEO_SUFFIXES or entry.is_dir():
                return True
            holds_other_files = holds_other_files or not entry.name.startswith(".")
    return not holds_other_files
