"""Methods that learn nothing. A method that does not beat them has shown nothing."""

import math
import zlib

import torch
from torch import Tensor

from vadbench.errors import UserError
from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.registry.method import Method, Scores, to_signed
from vadbench.registry.parts import Scorer


@register("copy_last")
class CopyLast(Method):
    """Predicts each frame by the one before it."""

    slots = {"scorer": "psnr"}
    window = span = 2
    exportable = True

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.scorer = parts.make(Scorer)

    def score_windows(self, windows: Tensor) -> Scores:
        error_map = self.scorer.error_map(to_signed(windows[:, 0]), to_signed(windows[:, 1]))
        return Scores(self.scorer(error_map), error_map=error_map)

    def explain(self, frames: Tensor) -> dict[str, Tensor]:
        return {"output": to_signed(frames[-2])}


class _Blind(Method):
    """Knows where it is in its clip."""

    reads = "nothing"

    def start_clip(self, length: int | None) -> None:
        self.length, self.position = length, 0

    def advance(self, frames: Tensor) -> range:
        self.position += len(frames)
        return range(self.position - len(frames), self.position)


@register("mid_clip")
class MidClip(_Blind):
    """Scores the position in the clip, highest in the middle; it sees no pixel."""

    def score(self, frames: Tensor) -> Scores:
        if self.length is None:
            raise UserError("mid_clip needs a clip's length, which a live stream does not have.")
        angles = torch.tensor(self.advance(frames), dtype=torch.float64) * math.pi / max(1, self.length - 1)
        return Scores(angles.sin().float())


@register("random")
class Random(_Blind):
    """Uniform noise, fixed by the seed."""

    salt: Tensor

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.register_buffer("salt", torch.randint(2**30, ()))

    def score(self, frames: Tensor) -> Scores:
        # Seeded by each frame's own bytes: clips then differ, and none depends on which came before it.
        places = zip(frames.cpu().numpy(), self.advance(frames), strict=True)
        seeds = [zlib.crc32(frame.tobytes(), int(self.salt) + position) for frame, position in places]
        return Scores(torch.stack([torch.rand((), generator=torch.Generator().manual_seed(seed)) for seed in seeds]))
