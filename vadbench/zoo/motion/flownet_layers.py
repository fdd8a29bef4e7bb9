"""The encoder-decoder that all FlowNets share. Layer names are those of NVIDIA's checkpoint."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

SLOPE = 0.1
FEATURE_LAYERS = 4


class Conv(NamedTuple):
    name: str
    before: int
    after: int
    kernel: int = 3
    stride: int = 1


class Level(NamedTuple):
    """A level of the decoder: the encoder layer that it joins, and the width of its way up."""

    skip: str
    width: int


class FlowNet(nn.Module):
    def __init__(
        self, encoder: Sequence[Conv], levels: Mapping[int, Level], *, smooth: bool = False, flow_bias: bool = True
    ) -> None:
        """`levels` go from deep to shallow. `smooth` puts a convolution before each flow prediction."""
        super().__init__()
        self.encoder, self.levels, self.smooth = list(encoder), dict(levels), smooth
        for name, before, after, kernel, stride in encoder:
            self.add_module(name, _activated(nn.Conv2d(before, after, kernel, stride, kernel // 2)))
        widths = {layer.name: layer.after for layer in encoder}
        channels = encoder[-1].after
        self.add_module(f"predict_flow{max(levels) + 1}", nn.Conv2d(channels, 2, 3, padding=1))
        for number, (skip, width) in levels.items():
            self.add_module(f"deconv{number}", _activated(nn.ConvTranspose2d(channels, width, 4, 2, 1)))
            self.add_module(
                f"upsampled_flow{number + 1}_to_{number}", nn.ConvTranspose2d(2, 2, 4, 2, 1, bias=flow_bias)
            )
            channels = widths[skip] + width + 2
            if smooth:
                self.add_module(f"inter_conv{number}", nn.Sequential(nn.Conv2d(channels, width, 3, padding=1)))
            self.add_module(f"predict_flow{number}", nn.Conv2d(width if smooth else channels, 2, 3, padding=1))

    def chain(self, features: Tensor, layers: Sequence[Conv]) -> dict[str, Tensor]:
        outputs = {}
        for layer in layers:
            features = outputs[layer.name] = self.get_submodule(layer.name)(features)
        return outputs

    def encode(self, images: Tensor) -> dict[str, Tensor]:
        return self.chain(images, self.encoder)

    def deepest(self, images: Tensor) -> list[Tensor]:
        return list(self.encode(images).values())[-FEATURE_LAYERS:]

    def forward(self, images: Tensor) -> Tensor:
        layer, encoded = self.get_submodule, self.encode(images)
        features = encoded[self.encoder[-1].name]
        flow = layer(f"predict_flow{max(self.levels) + 1}")(features)
        for number, level in self.levels.items():
            raised = layer(f"deconv{number}")(features), layer(f"upsampled_flow{number + 1}_to_{number}")(flow)
            features = torch.cat([encoded[level.skip], *raised], 1)
            flow = layer(f"predict_flow{number}")(layer(f"inter_conv{number}")(features) if self.smooth else features)
        return flow


def _activated(layer: nn.Module) -> nn.Sequential:
    return nn.Sequential(layer, nn.LeakyReLU(SLOPE, inplace=True))
