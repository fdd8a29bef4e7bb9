"""What crosses a U-Net skip."""

from typing import Annotated

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from vadbench.errors import UserError
from vadbench.registry.catalog import register
from vadbench.zoo.restoration.interfaces import Skip

Kernel = Annotated[int, Field(ge=1, le=15)]


@register("identity")
class Identity(Skip):
    """The plain U-Net skip."""


@register("none")
class Cut(Skip):
    """No skip: all must pass the bottleneck."""

    def __init__(self, channels: int, depth: int) -> None:
        super().__init__(channels, depth)
        self.out_channels = 0


class _GatedBranch(nn.Module):
    def __init__(self, channels: int, first: int, second: int, reduction: int) -> None:
        super().__init__()
        narrow = max(1, channels // reduction)
        self.body = nn.Sequential(
            nn.Conv2d(channels, channels, first, padding=first // 2, bias=False),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels, channels, second, padding=second // 2, bias=False),
        )
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(channels, narrow, 1, bias=False),
            nn.ReLU(),
            nn.Conv2d(narrow, channels, 1, bias=False),
            nn.Sigmoid(),
        )

    def forward(self, features: Tensor) -> Tensor:
        branch = self.body(features)
        return self.gate(branch) * branch


@register("mrca")
class MultiScaleResidualChannelAttention(Skip):
    """Adds two convolution branches of different reach, each under channel attention (Lyu et al.)."""

    def __init__(
        self,
        channels: int,
        depth: int,
        *,
        kernels: Annotated[tuple[tuple[Kernel, Kernel], ...], Field(min_length=1)] = ((1, 3), (3, 5), (5, 7)),
        reduction: PositiveInt = 2,
    ) -> None:
        super().__init__(channels, depth)
        a, b = kernels[min(depth, len(kernels) - 1)]
        if a % 2 == 0 or b % 2 == 0:
            raise UserError(f"skip.kernels must be odd; got {a} and {b}.")
        self.first = _GatedBranch(channels, b, a, reduction)
        self.second = _GatedBranch(channels, a, b, reduction)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.first(features) + self.second(features)
