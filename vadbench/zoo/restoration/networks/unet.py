"""The U-Net family and its building blocks."""

from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from vadbench.registry.catalog import register
from vadbench.registry.method import full_precision
from vadbench.zoo.restoration.interfaces import Decoder, Encoder, Images, Network

Width = Annotated[int, Field(ge=1, le=512)]
WIDEST = 8  # Times the first level's width.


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


def stack_frames(images: Tensor) -> Tensor:
    return images.flatten(1, 2).contiguous()


class UNetEncoder(Encoder):
    def __init__(self, images: Images, channels: list[int], stages: list[nn.Module]) -> None:
        super().__init__()
        self.images, self.channels, self.stages = images, channels, nn.ModuleList(stages)

    def forward(self, images: Tensor) -> list[Tensor]:
        levels = [stack_frames(images)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[1:]


class UNetDecoder(Decoder):
    def __init__(self, stages: list[nn.Module], joins: list[bool], channels: int, head: nn.Module) -> None:
        super().__init__()
        self.stages, self.joins, self.channels, self.head = nn.ModuleList(stages), joins, channels, head

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        features = levels[-1]
        for stage, joins, skip in zip(self.stages, self.joins, levels[-2::-1], strict=True):
            features = stage(features)
            if joins:
                features = torch.cat([skip.to(features.dtype), features], 1)
        return features


@register("unet")
class UNet(Network):
    """The U-Net family; the defaults are those of MNAD and Lyu et al."""

    profiles = {"cpu": {"width": 8}, "smoke": {"width": 4}}

    def __init__(
        self,
        *,
        width: Width = 64,
        levels: Annotated[int, Field(ge=2, le=7)] = 4,
        norm: bool = True,
        bias: bool = True,
        down: Literal["pool", "stride"] = "pool",
        bare_bottleneck: bool = True,
        entry_block: bool = True,
        up_kernel: Annotated[int, Field(ge=2, le=4)] = 3,
        up_activation: bool = True,
        head_norm: bool = True,
        head_kernel_1x1: bool = False,
        tanh: bool = True,
    ) -> None:
        super().__init__()
        self.widths = [width * min(2**level, WIDEST) for level in range(levels)]
        self.multiple = 2 ** (levels - 1)
        self.norm, self.bias, self.down, self.bare_bottleneck = norm, bias, down, bare_bottleneck
        self.entry_block, self.up_kernel, self.up_activation = entry_block, up_kernel, up_activation
        self.head_norm, self.head_kernel, self.tanh = head_norm and norm, 1 if head_kernel_1x1 else 3, tanh

    def encoder(self, images: Images) -> Encoder:
        stages: list[nn.Module] = []
        for level, after in enumerate(self.widths):
            before = self.widths[level - 1] if level else images.frames * images.channels
            bare = self.bare_bottleneck and level == len(self.widths) - 1
            halve = level > 0 and self.down == "stride"
            layers = block(before, after, norm=self.norm, bias=self.bias, bare=bare, halve=halve)
            stages.append(nn.Sequential(nn.MaxPool2d(2), layers) if level and not halve else layers)
        return UNetEncoder(images, self.widths, stages)

    def decoder(self, encoder: Encoder, incoming: Sequence[int], images: Images) -> Decoder:
        stages: list[nn.Module] = []
        channels = incoming[-1]
        for level in reversed(range(len(self.widths) - 1)):
            layers: list[nn.Module] = []
            if stages or self.entry_block:
                layers.append(block(channels, self.widths[level + 1], norm=self.norm, bias=self.bias))
                channels = self.widths[level + 1]
            # Without a skip, the way up carries the skip's share of the channels too.
            raised = self.widths[level] * (1 if incoming[level] else 2)
            stages.append(nn.Sequential(*layers, *self._up(channels, raised)))
            channels = raised + incoming[level]
        last_block = block(channels, self.widths[0], norm=self.head_norm, bias=self.bias)
        head = ImageHead([last_block], self.widths[0], images, self.head_kernel, self.tanh)
        return UNetDecoder(stages, [skip > 0 for skip in incoming[-2::-1]], channels, head)

    def _up(self, before: int, after: int) -> list[nn.Module]:
        kernel = self.up_kernel
        up = nn.ConvTranspose2d(before, after, kernel, stride=2, padding=(kernel - 1) // 2, output_padding=kernel % 2)
        return [up, *(activation(after, self.norm) if self.up_activation else [])]
