"""Pseudo-anomalies that blend other footage into a sequence. It comes from the batch, so nothing is downloaded."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.schema import Fraction
from vadbench.zoo.restoration.interfaces import PseudoAnomaly

# Shares of the frame's side: 10 pixels of 256.
SMALLEST_PATCH = 10 / 256
LARGEST_MOVE = 10 / 256
FADE = 0.1


def _others(frames: Tensor) -> Tensor:
    """Another sequence for each one. A lone sequence gets its mirror image."""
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

    def corrupt(self, frames: Tensor) -> Tensor:
        return (frames + _others(frames)) / 2


@register("patch")
class Patch(PseudoAnomaly):
    """Blends in a wandering rectangle of another training frame (LNTRA, PseudoBound)."""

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
