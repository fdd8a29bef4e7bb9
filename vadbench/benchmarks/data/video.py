"""Video files through OpenCV, whose frame counts and seeks hold only for some files.

The count in a header is missing in streamed files, too high at a variable rate, beside longer audio or after a lossless
cut, and unchanged when the file is truncated. So packets are counted, which needs no decoding, and a file whose
packets, header and last frame disagree is decoded once to learn its length.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

import cv2
import numpy as np

from vadbench.benchmarks.data.containers import is_binary, is_truncated
from vadbench.benchmarks.data.memo import remembered
from vadbench.benchmarks.data.pixels import check_size
from vadbench.errors import UserError
from vadbench.files import digest
from vadbench.progress import log

# Containers with an index. Seeks in the others land on the wrong frame.
INDEXED_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"})
REPAIR = "Copy the file again, or keep what is readable: ffmpeg -i DAMAGED REPAIRED.mp4"


@dataclass(frozen=True)
class VideoFacts:
    length: int
    size: tuple[int, int]
    fps: float | None
    seekable: bool
    stated: int  # The header's count or the number of packets, whichever is higher.


def probe(path: Path) -> VideoFacts:
    """The exact length of a video, or an error if it is unreadable or ends early."""
    stat = path.stat()
    # The time of the last change, unlike the modification time, cannot be set back.
    key = digest(str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino, cv2.__version__)
    length, size, fps, seekable, stated = remembered("video", key, lambda: astuple(_examine(path)))
    if length < stated:
        causes = "a variable frame rate, longer audio or a lossless cut explains that; otherwise frames are lost"
        log.warning("%s: %d frames read where the file suggests %d (%s).", path, length, stated, causes)
    return VideoFacts(length, (size[0], size[1]), fps, seekable, stated)


def _examine(path: Path) -> VideoFacts:
    if not is_binary(path):
        raise _no_video(path)
    with _capture(path) as capture:
        promised, fps = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), capture.get(cv2.CAP_PROP_FPS)
        check_size((int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))), path)
        decoded, first = capture.read()
        if not decoded:
            raise _no_video(path)
        with _capture(path, cv2.CAP_PROP_FORMAT, -1) as packets:
            times = _times(packets)
        steady = len(times) == promised and bool(np.all(np.abs(np.diff(times) * fps - 1) < 0.5))
        seekable = steady and path.suffix.lower() in INDEXED_SUFFIXES and _ends_at(capture, promised)
    length = promised if seekable else _count_frames(path, times, fps)
    short_of_header = length < promised and (len(times) == 0 or times[-1] * fps + 1.5 < promised)
    if is_truncated(path, short_of_header):
        raise _ends_early(path, length, promised)
    known_fps = fps if math.isfinite(fps) and fps > 0 else None
    return VideoFacts(length, first.shape[:2], known_fps, seekable, max(promised, len(times)))


def read_video(path: Path, facts: VideoFacts, start: int, stop: int) -> Iterator[np.ndarray]:
    """BGR frames, upright. The buffer is reused from one frame to the next."""
    with _capture(path) as capture:
        position = start if start and facts.seekable and capture.set(cv2.CAP_PROP_POS_FRAMES, start) else 0
        frame = None
        for index in range(position, stop):
            if not capture.grab():
                raise _ends_early(path, index, facts.length)
            if index >= start:
                decoded, frame = capture.retrieve(frame)
                if not decoded:
                    raise _ends_early(path, index, facts.length)
                yield frame


@contextmanager
def _capture(path: Path, *settings: int) -> Iterator[cv2.VideoCapture]:
    # FFmpeg would take a relative name with a colon for a protocol. OpenCV crashes on a name that is not UTF-8.
    name = str(path.absolute())
    if os.fsencode(name).decode(errors="replace") != name:
        raise UserError(f"The path {name!a} is not valid UTF-8. Rename it.")
    capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG, settings)
    try:
        if not capture.isOpened():
            raise _no_video(path)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Its default has changed between releases.
        yield capture
    finally:
        capture.release()


def _times(capture: cv2.VideoCapture) -> np.ndarray:
    """When each remaining frame or packet is shown, in seconds, ascending."""
    times = []
    while capture.grab():
        times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
    return np.sort(times)


def _ends_at(capture: cv2.VideoCapture, length: int) -> bool:
    capture.set(cv2.CAP_PROP_POS_FRAMES, length - 1)
    return capture.get(cv2.CAP_PROP_POS_FRAMES) == length - 1 and capture.grab() and not capture.grab()


def _count_frames(path: Path, packet_times: np.ndarray, fps: float) -> int:
    """Frames may be absent at either end, where a lossless cut hides them, but not in between."""
    with _capture(path) as capture:
        times = _times(capture)
        length, packets = len(times), len(packet_times)
        # A damaged packet looks like the end, except that frames follow it.
        goes_on = any(capture.grab() for _ in range(packets - length))
    has_holes = False
    if 0 < length < packets and abs(2 * length - packets) > 1:  # Interlaced video can have two packets a frame.
        longest_unbroken = np.max(packet_times[length - 1 :] - packet_times[: packets - length + 1])
        has_holes = (np.ptp(times) - longest_unbroken) * fps > 0.5
    if goes_on or has_holes:
        raise _ends_early(path, length, packets)
    return length


def _no_video(path: Path) -> UserError:
    cause = "is empty" if path.stat().st_size == 0 else "is not a video that OpenCV can decode, or is cut short"
    return UserError(f"{path} {cause}: 0 frames read. Copy it again, or remove it.")


def _ends_early(path: Path, read: int, promised: int) -> UserError:
    of = f" of {promised}" if promised > read else ""
    return UserError(f"{path} is damaged or ends early: {read} frames read{of}. {REPAIR}")
