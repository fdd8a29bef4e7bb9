"""The video with its heat map, as VP8 in WebM: OpenCV's wheels have no H.264 encoder, and browsers play this."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from vadbench.benchmarks.data.clips import Clip
from vadbench.benchmarks.detection.baseline import Levels
from vadbench.benchmarks.detection.heat import display_shape, overlay
from vadbench.benchmarks.detection.model import Reading
from vadbench.errors import UserError
from vadbench.files import atomic

FALLBACK_FPS = 10
ALARM_COLOUR = (60, 50, 220)  # BGR
STDERR = 2


@contextmanager
def heat_video(path: Path, clip: Clip, fps: float | None, levels: Levels) -> Iterator[Callable[[Reading], None]]:
    """Yield a function that writes the clip's next frame, given its reading."""
    shape = display_shape(clip.size)
    frames = clip.read(shape)

    def write(reading: Reading) -> None:
        # Colour fades in from half way to the threshold, so that ordinary frames stay clear.
        strength = 2 * levels.position(reading.score) - 1
        picture = cv2.cvtColor(overlay(next(frames), reading.error_map, strength), cv2.COLOR_RGB2BGR)
        if reading.score > levels.threshold:
            cv2.rectangle(picture, (0, 0), (shape.width - 1, shape.height - 1), ALARM_COLOUR, 6)
        writer.write(picture)

    with atomic(path) as scratch:
        with _silenced():
            codec, size = cv2.VideoWriter.fourcc(*"VP80"), (shape.width, shape.height)
            writer = cv2.VideoWriter(str(scratch.absolute()), cv2.CAP_FFMPEG, codec, fps or FALLBACK_FPS, size)
        if not writer.isOpened():
            raise UserError(f"OpenCV cannot write VP8 video to {path}. Install opencv-python-headless from PyPI.")
        try:
            yield write
        finally:
            writer.release()


@contextmanager
def _silenced() -> Iterator[None]:
    """OpenCV prints that WebM does not support the codec's tag, past its own logger. The file is sound."""
    saved = os.dup(STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), STDERR)
        yield
    finally:
        os.dup2(saved, STDERR)
        os.close(saved)
