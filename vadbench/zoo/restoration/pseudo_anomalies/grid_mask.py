from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.zoo.restoration.interfaces import InputCorruption

TEST_SEED = 0


@register("grid_mask")
class GridMask(InputCorruption):
    """Hides disjoint sets of grid cells in turn, at several cell sizes (Tan and He; RIAD)."""

    profiles = {"cpu": {"cells": (2, 4)}, "smoke": {"cells": (2, 4)}}

    def __init__(
        self,
        *,
        cells: Annotated[tuple[PositiveInt, ...], Field(min_length=1, max_length=8)] = (8, 16),
        passes: Annotated[int, Field(ge=2, le=16)] = 3,
    ) -> None:
        super().__init__()
        self.cells, self.passes = cells, passes
        self._test_masks: dict[tuple[int, int], Tensor] = {}

    def masks(self, height: int, width: int) -> Tensor:
        if self.training:
            return self._draw(self.cells[int(torch.randint(len(self.cells), ()))], height, width, None)[None]
        if (height, width) not in self._test_masks:
            generator = torch.Generator().manual_seed(TEST_SEED)
            self._test_masks[height, width] = torch.stack(
                [self._draw(cell, height, width, generator) for cell in self.cells]
            )
        return self._test_masks[height, width]

    def _draw(self, cell: int, height: int, width: int, generator: torch.Generator | None) -> Tensor:
        rows, columns = -(-height // cell), -(-width // cell)
        owner = (torch.randperm(rows * columns, generator=generator) % self.passes).view(rows, columns)
        pixels = owner[torch.arange(height) // cell][:, torch.arange(width) // cell]
        return F.one_hot(pixels, self.passes).permute(2, 0, 1).float()
