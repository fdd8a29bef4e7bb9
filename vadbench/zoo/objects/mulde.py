"""MULDE (Micorek et al., CVPR 2024): a log-density at many levels of noise, learned by denoising score matching."""

import math
from itertools import pairwise
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.errors import UserError
from vadbench.progress import progress
from vadbench.registry.catalog import register
from vadbench.zoo.objects.interfaces import Density
from vadbench.zoo.objects.mixture import Mixture, standardising

LEAST_NOISE, MOST_NOISE = 1e-3, 1.0
ROWS_AT_ONCE = 1024


@register("mulde")
class Mulde(Density):
    """MULDE: a network's log-densities at many levels of noise, under a mixture of Gaussians."""

    profiles = {
        "cpu": {"width": 256, "steps": 1000, "batch": 256, "lr": 5e-4},
        "smoke": {"width": 16, "steps": 30, "batch": 64, "lr": 1e-2},
    }
    scaling: Tensor  # (2, d): each number's mean and spread.
    # The first layer is as wide as the rows, which only `learn` knows. The last row of each is its bias.
    first: Tensor
    hidden: Tensor
    last: Tensor

    def __init__(
        self,
        *,
        width: Annotated[int, Field(ge=1, le=16_384)] = 4096,
        steps: PositiveInt = 10_000,
        batch: Annotated[int, Field(ge=1, le=65_536)] = 2048,
        lr: PositiveFloat = 4e-5,
        anchor: NonNegativeFloat = 0.1,
        levels: Annotated[int, Field(ge=1, le=256)] = 16,
        components: Annotated[int, Field(ge=1, le=256)] = 1,
        **settings: Any,
    ) -> None:
        """`anchor` weighs the squared output on clean rows, which brings the levels' densities to one offset."""
        super().__init__(**settings)
        self.width, self.steps, self.batch, self.lr, self.anchor = width, steps, batch, lr, anchor
        self.levels, self.mixture = levels, Mixture(components=components)
        for name in ("scaling", "first", "hidden", "last"):
            self.register_fitted(name)

    def learn(self, samples: Tensor, clips: Tensor) -> Tensor:
        self.scaling = torch.stack(standardising(samples))
        rows, widths = (samples - self.scaling[0]) / self.scaling[1], [samples.shape[1] + 1, self.width, self.width, 1]
        drawn = [nn.Linear(*pair) for pair in pairwise(widths)]
        layers = [torch.cat([each.weight.T, each.bias[None]]).detach().to(rows).requires_grad_() for each in drawn]
        optimiser = torch.optim.Adam(layers, self.lr, betas=(0.5, 0.9))
        with torch.enable_grad(), progress("Learning a density", self.steps) as advance:
            for _ in range(self.steps):
                optimiser.zero_grad()
                self._loss(layers, rows[torch.randint(len(rows), (self.batch,))]).backward()
                optimiser.step()
                advance(1)
        self.first, self.hidden, self.last = (layer.detach() for layer in layers)
        if not (energies := self._at_all_levels(samples)).isfinite().all():
            raise UserError("MULDE's training diverged. Try a lower densities.mulde.lr.")
        return self.mixture.learn(energies, clips)

    def forward(self, rows: Tensor) -> Tensor:
        return self.mixture(self._at_all_levels(rows))

    def _loss(self, layers: list[Tensor], clean: Tensor) -> Tensor:
        levels = clean.new_empty(len(clean), 1).uniform_(math.log(LEAST_NOISE), math.log(MOST_NOISE)).exp()
        noise = torch.randn_like(clean)
        noisy = (clean + levels * noise).requires_grad_()
        (slope,) = torch.autograd.grad(_energy(layers, noisy, levels).sum(), noisy, create_graph=True)
        matching = (levels * slope - noise).square().sum(1).mean()
        return matching + self.anchor * _energy(layers, clean, levels).square().mean()

    def _at_all_levels(self, rows: Tensor) -> Tensor:
        layers, levels = [self.first, self.hidden, self.last], torch.linspace(LEAST_NOISE, MOST_NOISE, self.levels)
        parts = ((rows - self.scaling[0]) / self.scaling[1]).split(ROWS_AT_ONCE)
        return torch.cat([_energy(layers, part[:, None], levels.to(rows)[:, None]) for part in parts])


def _energy(layers: list[Tensor], rows: Tensor, levels: Tensor) -> Tensor:
    """The negative log-density of rows (..., d) at levels of noise (..., 1), which broadcast."""
    first, *others = layers
    values = rows @ first[:-2] + (levels * first[-2] + first[-1])
    for layer in others:
        values = F.linear(F.gelu(values), layer[:-1].T, layer[-1])
    return values[..., 0]
