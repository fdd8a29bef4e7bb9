"""A clip's frames at a method's size, decoded once."""

import cv2
import numpy as np

from vadbench.data.cache import CachedArray
from vadbench.data.memo import READING_CODE
from vadbench.data.video.clips import Clip
from vadbench.files import digest
from vadbench.registry.schema import FrameShape


def decoded(clip: Clip, shape: FrameShape, start: int = 0, stop: int | None = None) -> CachedArray:
    stop = clip.length if stop is None else stop
    return CachedArray(
        group=f"decoded-frames-{shape.width}x{shape.height}-{'colour' if shape.colour else 'grey'}",
        key=digest(clip.fingerprint, start, stop, shape.model_dump(), clip.levels, READING_CODE, cv2.__version__),
        shape=(stop - start, shape.height, shape.width, shape.channels),
        dtype=np.uint8,
        make_rows=lambda: clip.read(shape, start, stop),
        # A damaged frame must be met, and named, by every run.
        worth_keeping=lambda: not clip.faults,
    )
