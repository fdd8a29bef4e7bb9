from typing import Annotated

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from vadbench.registry.bank_parts import Bank
from vadbench.registry.catalog import register
from vadbench.zoo.features.windows import local_max, local_mean

# The most that normal footage shows at a busy place, in usual amounts.
BUSY_LIMIT = 1.3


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
