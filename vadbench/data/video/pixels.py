"""One frame: decoding it, and converting it to the shape that a method sees."""

from pathlib import Path

import cv2
import numpy as np

from vadbench.errors import UserError
from vadbench.registry.schema import FrameShape

MAX_SOURCE_SIDE = 16_384


# The 16-bit counts that become black and white.
Levels = tuple[int, int]


def decode_image(path: Path) -> np.ndarray | None:
    """Grey (H, W) or BGR (H, W, 3) as the file has it, or None if it is damaged."""
    # `imread` would fill the rest of a cut JPEG with grey and call it a success.
    data = np.frombuffer(path.read_bytes(), np.uint8)
    try:
        image = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        return None
    if image is None:
        return None
    check_size(image.shape[:2], path)
    if image.dtype not in (np.uint8, np.uint16):
        raise UserError(f"{path} holds {image.dtype} pixels, which have no fixed range. Save it with 8 or 16 bits.")
    return image


def check_size(size: tuple[int, ...], path: Path) -> None:
    if max(size) > MAX_SOURCE_SIDE:
        raise UserError(f"{path} is {size[1]}x{size[0]} pixels; the limit is {MAX_SOURCE_SIDE} a side. Scale it down.")


def convert_frame(frame: np.ndarray, shape: FrameShape, levels: Levels | None = None) -> np.ndarray:
    """An RGB or grey frame as uint8 (H, W, C) at `shape`, exactly as clips are read."""
    frame = np.asarray(frame)
    is_image = frame.size > 0 and (frame.ndim == 2 or (frame.ndim == 3 and frame.shape[2] in (1, 3)))
    if not is_image or frame.dtype not in (np.uint8, np.uint16):
        raise UserError(
            f"A frame must be uint8 RGB (height, width, 3) or grey (height, width); got {frame.dtype} {frame.shape}."
        )
    return fit(np.ascontiguousarray(frame), (shape.height, shape.width), shape.colour, levels, bgr=False)


def fit(frame: np.ndarray, size: tuple[int, int], colour: bool, levels: Levels | None, *, bgr: bool) -> np.ndarray:
    """The one conversion behind `convert_frame` and `Clip.read`. The result never shares memory with `frame`."""
    source = frame
    if frame.dtype == np.uint16 and levels:
        frame = cv2.convertScaleAbs(np.maximum(frame, levels[0]) - levels[0], alpha=255 / (levels[1] - levels[0]))
    elif frame.dtype == np.uint16:
        frame = (frame >> 8).astype(np.uint8)
    has_colour = frame.ndim == 3 and frame.shape[2] == 3
    if has_colour and not colour:
        frame = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY if bgr else cv2.COLOR_RGB2GRAY)
    height, width = size
    if frame.shape[:2] != size:
        shrinks = height < frame.shape[0] or width < frame.shape[1]
        frame = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    if colour and not has_colour:
        frame = cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
    elif colour and bgr:
        frame = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
    return (frame.copy() if frame is source else frame).reshape(height, width, -1)
