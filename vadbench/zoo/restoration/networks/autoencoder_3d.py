from collections.abc import Sequence
from typing import TypeVar

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn

from vadbench.registry.catalog import register
from vadbench.registry.method import full_precision
from vadbench.zoo.restoration.interfaces import Decoder, Encoder, Images, Network
from vadbench.zoo.restoration.networks.unet import Width

SLOPE = 0.2
TIME_STRIDES = (1, 2, 2, 2)
Half = TypeVar("Half", Encoder, Decoder)


def _fold(volume: Tensor) -> Tensor:
    """(B, C, t, h, w) to the (B * t, C, h, w) that skips and memories take."""
    return volume.transpose(1, 2).flatten(0, 1)


def _unfold(maps: Tensor, time: int) -> Tensor:
    return maps.unflatten(0, (-1, time)).transpose(1, 2)


def _times(frames: int) -> list[int]:
    """The length in time of the input and of each level."""
    times = [frames]
    for stride in TIME_STRIDES:
        times.append(-(-times[-1] // stride))
    return times


def _activated(layer: nn.Module, channels: int) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm3d(channels), nn.LeakyReLU(SLOPE, inplace=True))


def _up(before: int, after: int, level: int, times: list[int]) -> nn.Module:
    stride = TIME_STRIDES[level]
    missing = (times[level] - 1) % stride
    return nn.ConvTranspose3d(before, after, 3, stride=(stride, 2, 2), padding=1, output_padding=(missing, 1, 1))


class Conv3dEncoder(Encoder):
    def __init__(self, images: Images, channels: list[int]) -> None:
        super().__init__()
        self.images, self.channels = images, channels
        self.stages = nn.ModuleList(
            _activated(nn.Conv3d(before, after, 3, stride=(stride, 2, 2), padding=1), after)
            for before, after, stride in zip([images.channels, *channels[:-1]], channels, TIME_STRIDES, strict=True)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        volume, levels = images.transpose(1, 2), []
        for stage in self.stages:
            volume = stage(volume)
            levels.append(_fold(volume))
        return levels


class _Head(nn.Module):
    def __init__(self, channels: int, images: Images, times: list[int], tanh: bool) -> None:
        super().__init__()
        # A decoder asked for more frames than it was given gives several with each step.
        self.per_step = -(-images.frames // times[0])
        self.last = _up(channels, images.channels * self.per_step, 0, times)
        self.images, self.time, self.tanh = images, times[1], tanh

    def forward(self, features: Tensor) -> Tensor:
        with full_precision(features):
            volume = self.last(_unfold(features.float(), self.time)).transpose(1, 2)
        frames = volume.unflatten(2, (self.per_step, -1)).flatten(1, 2)[:, -self.images.frames :]
        return frames.tanh() if self.tanh else frames


class Conv3dDecoder(Decoder):
    def __init__(self, encoder: Encoder, incoming: Sequence[int], images: Images, tanh: bool) -> None:
        super().__init__()
        self.times, self.incoming = _times(encoder.images.frames), list(incoming)
        self.stages = nn.ModuleList()
        self.channels = incoming[-1]
        for level in (3, 2, 1):
            width = encoder.channels[level - 1]
            self.stages.append(_activated(_up(self.channels, width, level, self.times), width))
            self.channels = width + incoming[level - 1]
        self.head = _Head(self.channels, images, self.times, tanh)

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        features = levels[-1]
        for level, stage in zip((3, 2, 1), self.stages, strict=True):
            features = _fold(stage(_unfold(features, self.times[level + 1])))
            if self.incoming[level - 1]:
                features = torch.cat([levels[level - 1].to(features.dtype), features], 1)
        return features


@register("autoencoder_3d")
class Autoencoder3D(Network):
    """Four strided 3D convolutions and their mirror image (MemAE, STEAL, LNTRA)."""

    profiles = {"cpu": {"width": 8}, "smoke": {"width": 2}}
    multiple = 16
    convolves_time = True

    def __init__(self, *, width: Width = 32, tanh: bool = True, init_std: PositiveFloat | None = None) -> None:
        """With `init_std`, kernels start normal about 0 and normalisation's scales about 1, as MemAE's do."""
        super().__init__()
        self.init_std = init_std
        self.widths, self.tanh = [3 * width, 4 * width, 8 * width, 8 * width], tanh

    def encoder(self, images: Images) -> Encoder:
        return self._initialised(Conv3dEncoder(images, self.widths))

    def decoder(self, encoder: Encoder, incoming: Sequence[int], images: Images) -> Decoder:
        return self._initialised(Conv3dDecoder(encoder, incoming, images, self.tanh))

    def _initialised(self, half: Half) -> Half:
        for layer in half.modules():
            if self.init_std and isinstance(layer, nn.Conv3d | nn.ConvTranspose3d | nn.BatchNorm3d):
                nn.init.normal_(layer.weight, float(isinstance(layer, nn.BatchNorm3d)), self.init_std)
        return half
