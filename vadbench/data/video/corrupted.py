"""A clip as a worse camera or connection would deliver it. A frame's fate depends on its number alone."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import cv2
import numpy as np

from vadbench.data.corruptions import Corruption
from vadbench.data.video.clips import Clip
from vadbench.data.video.gaps import Cause
from vadbench.files import digest

NOISE_SEED, DROP_SEED = 1, 2
DROP_BLOCK = 20


class CorruptedClip(Clip):
    """Spoilt at the clip's own size and in 8 bits, before a method's conversion. Frames keep their numbers."""

    def __init__(self, clip: Clip, corruption: Corruption) -> None:
        super().__init__(clip.path, clip.length, clip.size)
        self.clean, self.corruption = clip, corruption
        self.name, self.scene, self.faults = clip.name, clip.scene, clip.faults
        self.fps, self.times = clip.fps, clip.times
        # What is cached for a clip goes by this, so nothing of the two can be taken for the other's.
        self._fingerprint = digest(clip.fingerprint, clip.levels, str(corruption))
        self._shown = shown_frames(clip.length, corruption.strength / 100 if corruption.kind == "dropped" else 0)
        self.given_tracks = None if clip.tracks is None else clip.tracks.at(self._shown)

    def note(self, frame: int, cause: Cause) -> None:
        self.clean.note(frame, cause)

    def require_aligned(self) -> None:
        self.clean.require_aligned()

    def decode(self, frames: Sequence[int]) -> Iterator[np.ndarray | None]:
        repeats = {shown: len(list(run)) for shown, run in groupby(self._shown[list(frames)].tolist())}
        for (number, count), rgb in zip(repeats.items(), self.clean.pick(None, list(repeats)), strict=True):
            yield from [spoil(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), number, self.corruption)] * count


def shown_frames(length: int, dropped_share: float) -> np.ndarray:
    """For each frame, the latest that arrived. A larger share drops the same frames, and more."""
    # Drawn block by block, so that a short clip loses the stated share too.
    draws = np.random.default_rng(DROP_SEED).random((-(-length // DROP_BLOCK), 1 + DROP_BLOCK))
    arrives = (draws[:, :1] + draws[:, 1:].argsort(1)).ravel()[:length] >= dropped_share * DROP_BLOCK
    return np.maximum.accumulate(np.arange(length) * arrives)


def spoil(bgr: np.ndarray, number: int, corruption: Corruption) -> np.ndarray:
    strength = corruption.strength
    match corruption.kind:
        case "noise":  # Alike in all channels, so that grey footage gets the same however it is stored.
            noise = np.random.default_rng([NOISE_SEED, number]).standard_normal((*bgr.shape[:2], 1), np.float32)
            return (bgr + strength * noise).round().clip(0, 255).astype(np.uint8)
        case "compression":
            packed = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, int(strength)])[1]
            return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
        case "blur":
            return cv2.GaussianBlur(bgr, (0, 0), strength)
        case "darkness":
            return cv2.convertScaleAbs(bgr, alpha=1 - strength / 100)
    return bgr
