"""Corruptions of a network's input."""

from typing import Annotated, Any, Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.errors import UserError
from vadbench.registry.catalog import register
from vadbench.registry.method import full_precision
from vadbench.registry.schema import Fraction
from vadbench.zoo.restoration.interfaces import InputCorruption, PseudoAnomaly

MASK_TEST_SEED = 0
Factors = Annotated[tuple[Annotated[int, Field(ge=2, le=16)], ...], Field(min_length=1)]
# Shares of the frame's side: 10 pixels of 256.
SMALLEST_PATCH = 10 / 256
LARGEST_MOVE = 10 / 256
FADE = 0.1


@register("none")
class Clean(InputCorruption):
    """Leaves the input as it is."""


@register("gaussian_blur")
class GaussianBlur(InputCorruption):
    """Blurs every input frame, so that the network must restore normal detail (Lyu et al.)."""

    taps: Tensor

    def __init__(self, *, kernel: Annotated[int, Field(ge=1, le=15)] = 3, sigma: PositiveFloat = 5.0) -> None:
        super().__init__()
        if kernel % 2 == 0:
            raise UserError(f"pseudo_anomaly.kernel must be odd; got {kernel}.")
        line = (-(((torch.arange(kernel) - kernel // 2) / sigma) ** 2) / 2).softmax(0)
        self.register_buffer("taps", torch.outer(line, line), persistent=False)

    def corrupt(self, frames: Tensor) -> Tensor:
        planes = frames.flatten(1, 2)
        count = planes.shape[1]
        with full_precision(frames):
            padded = F.pad(planes, [len(self.taps) // 2] * 4, mode="reflect")
            blurred = F.conv2d(padded, self.taps.expand(count, 1, -1, -1), groups=count)
        return blurred.unflatten(1, frames.shape[1:3])


@register("noise")
class Noise(PseudoAnomaly):
    """Adds Gaussian noise (PseudoBound)."""

    def __init__(self, *, sigma: PositiveFloat = 0.1, **settings: Any) -> None:
        super().__init__(**settings)
        self.sigma = sigma

    def corrupt(self, frames: Tensor) -> Tensor:
        return (frames + self.sigma * torch.randn_like(frames)).clamp(-1, 1)


@register("grid_mask")
class GridMask(InputCorruption):
    """Hides disjoint sets of grid cells in turn, at several cell sizes (Tan and He; RIAD)."""

    profiles = {"smoke": {"cells": (2, 4)}}
    scoring_settings = ("at_test",)

    def __init__(
        self,
        *,
        cells: Annotated[tuple[PositiveInt, ...], Field(min_length=1, max_length=8)] = (8, 16),
        passes: Annotated[int, Field(ge=2, le=16)] = 3,
        staggered: bool = False,
        at_test: Literal["each", "mixed"] = "each",
    ) -> None:
        """With `staggered`, neighbouring frames hide different cells, so that motion can fill them in.

        Scoring takes `each` cell size in turn, or one grid of `mixed` sizes, which costs as much as one size.
        """
        super().__init__()
        self.cells, self.passes, self.staggered, self.at_test = cells, passes, staggered, at_test
        self._test_masks: dict[tuple[int, int], Tensor] = {}

    def masks(self, height: int, width: int) -> Tensor:
        if self.training:
            cell = self.cells[int(torch.randint(len(self.cells), ()))]
            return _deal_cells(cell, self.passes, height, width, None)[None]
        if (height, width) not in self._test_masks:
            generator = torch.Generator().manual_seed(MASK_TEST_SEED)
            groups = torch.stack([_deal_cells(cell, self.passes, height, width, generator) for cell in self.cells])
            if self.at_test == "mixed":
                places = _deal_cells(max(self.cells), len(groups), height, width, generator)
                groups = (groups * places[:, None]).sum(0, keepdim=True)
            self._test_masks[height, width] = groups
        return self._test_masks[height, width]


def _deal_cells(cell: int, sets: int, height: int, width: int, generator: torch.Generator | None) -> Tensor:
    """A grid's cells, shuffled into disjoint sets of nearly one size: (sets, H, W)."""
    rows, columns = -(-height // cell), -(-width // cell)
    owner = (torch.randperm(rows * columns, generator=generator) % sets).view(rows, columns)
    pixels = owner[torch.arange(height) // cell][:, torch.arange(width) // cell]
    return F.one_hot(pixels, sets).permute(2, 0, 1).float()


def _one_of(factors: tuple[int, ...], count: int) -> Tensor:
    return torch.tensor(factors)[torch.randint(len(factors), (count, 1))]


def _take(frames: Tensor, times: Tensor) -> Tensor:
    return frames[torch.arange(len(frames))[:, None], times]


@register("skip_frames")
class SkipFrames(PseudoAnomaly):
    """Plays a sequence several times too fast (STEAL, LNTRA)."""

    min_frames = 2
    imitates = ("sped_up",)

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


def _others(frames: Tensor) -> Tensor:
    """Another sequence of the batch for each one, so nothing is downloaded. A lone one gets its mirror image."""
    return frames.roll(1, 0) if len(frames) > 1 else frames.flip(-1)


def _wandering_rectangle(frames: Tensor, largest: float) -> Tensor:
    """A soft-edged mask (B, T, 1, H, W) whose centre takes a random step with each frame."""
    batch, time, _, height, width = frames.shape
    device = frames.device
    moves = (torch.rand(2, batch, time, 1, device=device) * 2 - 1) * LARGEST_MOVE
    centres = (torch.rand(2, batch, 1, 1, device=device) + moves.cumsum(2)).clamp(0, 1)
    halves = (torch.rand(2, batch, 1, 1, device=device) * largest).clamp(min=SMALLEST_PATCH) / 2
    rows, columns = (
        ((1 - (torch.linspace(0, 1, size, device=device) - centre).abs() / half) / FADE).clamp(0, 1)
        for size, centre, half in zip((height, width), centres, halves, strict=True)
    )
    return (rows[..., :, None] * columns[..., None, :]).unsqueeze(2)


@register("fusion")
class SequenceFusion(PseudoAnomaly):
    """Averages a sequence with another one (PseudoBound)."""

    imitates = ("pasted",)

    def corrupt(self, frames: Tensor) -> Tensor:
        return (frames + _others(frames)) / 2


@register("patch")
class Patch(PseudoAnomaly):
    """Blends in a wandering rectangle of another training frame (LNTRA, PseudoBound)."""

    imitates = ("pasted",)

    def __init__(self, *, largest: Fraction = 0.5, **settings: Any) -> None:
        super().__init__(**settings)
        self.largest = largest

    def corrupt(self, frames: Tensor) -> Tensor:
        # Upside down, since a fixed camera shows the same background at the same place in every frame.
        foreign = _others(frames)[:, :1].flip(-2)
        return frames + (foreign - frames) * self.mask(foreign) * _wandering_rectangle(frames, self.largest)

    def mask(self, foreign: Tensor) -> Tensor | float:
        return 1.0


@register("object_paste")
class ObjectPaste(Patch):
    """Pastes the parts of another training frame that an untrained network responds to (zxVAD)."""

    def __init__(self, *, threshold: Fraction = 0.1, **settings: Any) -> None:
        super().__init__(**settings)
        self.threshold = threshold
        layers = [(nn.Conv2d(before, 16, 3, stride=2, padding=1, bias=False), nn.ReLU()) for before in (1, 16)]
        self.probe = nn.Sequential(*layers[0], *layers[1]).requires_grad_(False)

    def mask(self, foreign: Tensor) -> Tensor:
        grey = foreign.mean(2)
        response = self.probe(grey - grey.mean((2, 3), keepdim=True)).float().sum(1, keepdim=True)
        response = response - response.amin((2, 3), keepdim=True)
        response = response / response.amax((2, 3), keepdim=True).clamp(min=1e-6)
        return (F.interpolate(response, foreign.shape[-2:], mode="bilinear") > self.threshold).float().unsqueeze(1)
