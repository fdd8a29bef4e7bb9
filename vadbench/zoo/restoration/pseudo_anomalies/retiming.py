"""Pseudo-anomalies that change the speed of a sequence."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.zoo.restoration.interfaces import PseudoAnomaly

Factors = Annotated[tuple[Annotated[int, Field(ge=2, le=16)], ...], Field(min_length=1)]


def _one_of(factors: tuple[int, ...], count: int) -> Tensor:
    return torch.tensor(factors)[torch.randint(len(factors), (count, 1))]


def _take(frames: Tensor, times: Tensor) -> Tensor:
    return frames[torch.arange(len(frames))[:, None], times]


@register("skip_frames")
class SkipFrames(PseudoAnomaly):
    """Plays a sequence several times too fast (STEAL, LNTRA)."""

    min_frames = 2

    def __init__(self, *, strides: Factors = (2, 3, 4, 5), **settings: Any) -> None:
        super().__init__(**settings)
        self.strides, self.stretch = strides, max(strides)

    def corrupt(self, frames: Tensor) -> Tensor:
        return _take(frames, torch.arange(frames.shape[1] // self.stretch) * _one_of(self.strides, len(frames)))


@register("repeat_frames")
class RepeatFrames(PseudoAnomaly):
    """Shows each frame several times (PseudoBound)."""

    min_frames = 2

    def __init__(self, *, repeats: Factors = (2, 3), **settings: Any) -> None:
        super().__init__(**settings)
        self.repeats = repeats

    def corrupt(self, frames: Tensor) -> Tensor:
        return _take(frames, torch.arange(frames.shape[1]) // _one_of(self.repeats, len(frames)))
