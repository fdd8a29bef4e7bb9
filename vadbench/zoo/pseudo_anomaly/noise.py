from typing import Any

import torch
from pydantic import PositiveFloat
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.parts import PseudoAnomaly


@register("noise")
class Noise(PseudoAnomaly):
    """Adds Gaussian noise (PseudoBound)."""

    def __init__(self, *, sigma: PositiveFloat = 0.1, **settings: Any) -> None:
        super().__init__(**settings)
        self.sigma = sigma

    def corrupt(self, frames: Tensor) -> Tensor:
        return (frames + self.sigma * torch.randn_like(frames)).clamp(-1, 1)
