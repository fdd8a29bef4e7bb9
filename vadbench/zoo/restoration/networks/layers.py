"""Building blocks that the networks share."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

from vadbench.registry.method import full_precision
from vadbench.zoo.restoration.interfaces import Images

Width = Annotated[int, Field(ge=1, le=512)]


def activation(channels: int, norm: bool = True) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)] if norm else [nn.ReLU(inplace=True)]


def block(
    before: int, after: int, *, norm: bool = True, bias: bool = True, bare: bool = False, halve: bool = False
) -> nn.Sequential:
    """Two convolutions. `bare` leaves the second without normalisation and ReLU; `halve` gives the first a stride."""
    return nn.Sequential(
        nn.Conv2d(before, after, 4 if halve else 3, stride=2 if halve else 1, padding=1, bias=bias),
        *activation(after, norm),
        nn.Conv2d(after, after, 3, padding=1, bias=bias),
        *([] if bare else activation(after, norm)),
    )


class ImageHead(nn.Module):
    """The last layers of a decoder, giving (B, T, C, H, W)."""

    def __init__(self, body: Sequence[nn.Module], channels: int, images: Images, kernel: int, tanh: bool) -> None:
        super().__init__()
        self.body = nn.Sequential(*body)
        self.last = nn.Conv2d(channels, images.frames * images.channels, kernel, padding=kernel // 2)
        self.images, self.tanh = images, tanh

    def forward(self, features: Tensor) -> Tensor:
        features = self.body(features)
        # The steps of bf16 near 1 are as large as the errors that a trained network makes.
        with full_precision(features):
            planes = self.last(features.float())
        return (planes.tanh() if self.tanh else planes).unflatten(1, self.images)
