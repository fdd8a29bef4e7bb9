"""Narrow convolutions that fill a CPU's vector registers.

A 512-bit register holds 16 channels, so a layer with 8 leaves half of it idle. In channels-last order, two neighbouring
pixels of 8 channels are one pixel of 16 at no cost, and a rearranged kernel gives the same result on those.
"""

from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LANES = 16


class PairedColumns(nn.Module):
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.plain = convolution
        after, before, side, _ = convolution.weight.shape
        reach = side // 2
        self.padding = reach, -(-reach // 2)
        weight = torch.zeros(2, after, 2, before, side, 2 * self.padding[1] + 1)
        for column, tap in product(range(2), range(side)):
            pair, source = divmod(column + tap - reach, 2)
            weight[column, :, source, :, :, self.padding[1] + pair] = convolution.weight.detach()[..., tap]
        self.weight = weight.flatten(2, 3).flatten(0, 1).contiguous(memory_format=torch.channels_last)
        self.bias = None if convolution.bias is None else convolution.bias.detach().repeat(2)

    @staticmethod
    def suits(layer: nn.Conv2d) -> bool:
        """A 3x3 kernel would double in size, and gain nothing."""
        wide_registers = torch.backends.cpu.get_cpu_capability() == "AVX512"
        return wide_registers and layer.kernel_size[0] > 3 and 2 * layer.out_channels <= LANES

    def forward(self, features: Tensor) -> Tensor:
        batch, _, height, width = features.shape
        if width % 2:
            return self.plain(features)
        pairs = features.permute(0, 2, 3, 1).reshape(batch, height, width // 2, -1).permute(0, 3, 1, 2)
        output = F.conv2d(pairs, self.weight, self.bias, padding=self.padding)
        return output.permute(0, 2, 3, 1).reshape(batch, height, width, -1).permute(0, 3, 1, 2)
