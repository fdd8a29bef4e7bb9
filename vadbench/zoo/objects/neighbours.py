from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.zoo.objects.interfaces import Density

DISTANCES_AT_ONCE = 2**22


@register("neighbours")
class Neighbours(Density):
    """The mean squared distance to the nearest rows in a bank of bounded size."""

    bank: Tensor  # (items, d)

    def __init__(
        self,
        *,
        nearest: Annotated[int, Field(ge=1, le=256)] = 1,
        items: Annotated[int, Field(ge=1, le=1_000_000)] = 10_000,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.nearest, self.items = nearest, items
        self.register_fitted("bank")

    def learn(self, samples: Tensor, clips: Tensor) -> Tensor:
        self.bank, owners = samples[: self.items].clone(), clips[: self.items]
        # A row's own clip holds the same object a frame later, which a test clip never gets.
        others = ((samples[clips == clip], self.bank[owners != clip]) for clip in clips.unique())
        return torch.cat([self._distances(rows, bank if len(bank) else self.bank) for rows, bank in others])

    def forward(self, rows: Tensor) -> Tensor:
        return self._distances(rows, self.bank)

    def _distances(self, rows: Tensor, bank: Tensor) -> Tensor:
        # Matrix products find the nearest. They round small distances away, so those are measured again.
        centre = bank.mean(0)
        bank, means = bank - centre, []
        halves = bank.square().sum(1) / 2
        for part in (rows - centre).split(max(1, DISTANCES_AT_ONCE // max(len(bank), self.nearest * bank.shape[1]))):
            nearest = torch.addmm(halves, part, bank.T, alpha=-1).topk(min(self.nearest, len(bank)), largest=False)
            means.append((part[:, None] - bank[nearest.indices]).square().sum(2).mean(1))
        return torch.cat(means)
