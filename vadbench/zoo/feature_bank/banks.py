"""What a feature bank remembers of normal footage."""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.zoo.feature_bank.interfaces import Bank
from vadbench.zoo.feature_bank.pooling import local_max, local_mean

# The most that normal footage shows at a busy place, in usual amounts.
BUSY_LIMIT = 1.3
# In usual amounts; fainter cells are not looked up.
FAINT = 0.25
# The distance, in usual amounts, that counts as the edge of normal.
EDGE = 0.4


@register("envelope")
class Envelope(Bank):
    """The most of each amount that was ever normal near each place."""

    limits: Tensor  # (views, channels, h, w)

    def __init__(self, *, reach: Annotated[int, Field(ge=0, le=64)] = 5, slack: PositiveFloat = 0.5) -> None:
        """`reach` is in cells. `slack`, in usual amounts, is allowed everywhere, also where nothing was ever seen."""
        super().__init__()
        self.reach, self.slack = reach, slack
        self.register_fitted("limits")

    def begin(self, views: int, channels: int, rows: int, columns: int) -> None:
        self.limits = self.limits.new_zeros(views, channels, rows, columns)

    def add(self, amounts: Tensor, view: int) -> None:
        self.limits[view] = torch.maximum(self.limits[view], amounts.amax(0))

    def finish(self, usual: Tensor) -> None:
        nearby = local_mean(local_max(self.limits / usual[:, None], self.reach), 7, 7)
        self.limits = (nearby + self.slack) / (BUSY_LIMIT + self.slack)

    def forward(self, relative: Tensor, view: int) -> Tensor:
        return (relative / self.limits[view]).amax(1)


@register("nearest")
class NearestNeighbour(Bank):
    """The distance to the nearest of a fixed number of normal cells, by their amounts and their place."""

    examples: Tensor  # (views, items, channels + 2): amounts, row, column.

    def __init__(self, *, items: Annotated[int, Field(ge=1, le=65_536)] = 1024, place: NonNegativeFloat = 0.02) -> None:
        """`place` is the distance that a shift by one cell counts as."""
        super().__init__()
        self.items, self.place = items, place
        self.register_fitted("examples")

    def begin(self, views: int, channels: int, rows: int, columns: int) -> None:
        self.examples = self.examples.new_zeros(views, self.items, channels + 2)
        self._priorities = self.examples.new_zeros(views, self.items)

    def add(self, amounts: Tensor, view: int) -> None:
        # Priority sampling: each cell of the footage is kept with a chance in proportion to its amount.
        strength = amounts.amax(1)
        priorities = strength[strength > 0] / (1 - torch.rand_like(strength[strength > 0]))
        self._priorities[view], kept = torch.cat([self._priorities[view], priorities]).topk(self.items)
        self.examples[view] = torch.cat([self.examples[view], _listed(amounts, strength > 0)])[kept]

    def finish(self, usual: Tensor) -> None:
        self.examples[..., :-2] /= usual.gather(1, self.examples[..., -2:-1].long())

    def forward(self, relative: Tensor, view: int) -> Tensor:
        weights = relative.new_tensor([1.0] * relative.shape[1] + [self.place] * 2)
        examples = self.examples[view] * weights
        distances = relative.new_zeros(len(relative), *relative.shape[2:])
        # Frame by frame, so that rounding does not depend on the batch.
        for frame, distance in zip(relative.split(1), distances.split(1), strict=True):
            active = frame.amax(1) > FAINT
            distance[active] = torch.cdist(_listed(frame, active) * weights, examples).amin(1)
        # Nothing is further from normal than from an empty cell.
        return torch.minimum(distances, relative.square().sum(1).sqrt()) / EDGE


def _listed(amounts: Tensor, chosen: Tensor) -> Tensor:
    return torch.cat([amounts.movedim(1, -1)[chosen], chosen.nonzero()[:, 1:]], 1)
