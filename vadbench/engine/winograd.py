"""Convolutions with fewer multiplications, for scoring in fp32 on a CPU.

Winograd's algorithm, down the rows only: a tile of n input rows becomes n combinations of them, each is convolved with
one row of a transformed kernel, and the results combine into n - k + 1 output rows, for n row convolutions in place
of k * (n - k + 1). Rows are contiguous in channels-last order, so combining them is a plain matrix product.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Where the polynomials are evaluated, infinity aside. More points save more and round worse.
POINTS = (0, 1, -1, 2, -2, 0.5, -0.5, 4 / 3, -0.75)
TILE_ROWS = {3: 6, 5: 8, 7: 10}
# By kernel size. With fewer channels, moving the rows costs more than is saved.
FEWEST_CHANNELS = {3: 128, 5: 48, 7: 24}


def _evaluation(rows: int, terms: int) -> np.ndarray:
    """The matrix that evaluates a polynomial of `terms` coefficients at `rows` points."""
    return np.vstack([np.vander(POINTS[: rows - 1], terms, increasing=True), np.eye(terms)[-1]])


class RowWinograd(nn.Module):
    combine_inputs: Tensor
    combine_outputs: Tensor

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.kernel = convolution.kernel_size[0]
        self.rows = TILE_ROWS[self.kernel]
        self.step = self.rows - self.kernel + 1
        to_rows = torch.from_numpy(_evaluation(self.rows, self.kernel))
        weights = torch.einsum("nk,oikw->noiw", to_rows, convolution.weight.detach().double()).float().unsqueeze(3)
        rows = [each.contiguous(memory_format=torch.channels_last) for each in weights]
        self.weights = nn.ParameterList(rows).requires_grad_(False)  # As parameters, streams share them.
        # The point 1 enters every output row with the factor 1, so its convolution carries the bias.
        self.biases = [convolution.bias if point == POINTS.index(1) else None for point in range(self.rows)]
        self.register_buffer("combine_inputs", torch.tensor(np.linalg.inv(_evaluation(self.rows, self.rows)).T).float())
        self.register_buffer("combine_outputs", torch.tensor(_evaluation(self.rows, self.step).T).float())

    @staticmethod
    def suits(layer: nn.Conv2d) -> bool:
        side = layer.kernel_size[0]
        return side in TILE_ROWS and min(layer.in_channels, layer.out_channels) >= FEWEST_CHANNELS[side]

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([self._one(image) for image in features]) if len(features) > 1 else self._one(features[0])

    def _one(self, image: Tensor) -> Tensor:
        channels, height, width = image.shape
        tiles, reach = -(-height // self.step), self.kernel // 2
        rows = F.pad(image.permute(1, 2, 0).reshape(height, -1), (0, 0, reach, reach + tiles * self.step - height))
        combined = rows.new_empty(self.rows, tiles, width * channels)
        inputs = rows.unfold(0, self.rows, self.step).transpose(1, 2)
        torch.bmm(self.combine_inputs.expand(tiles, -1, -1), inputs, out=combined.transpose(0, 1))
        images = combined.view(self.rows, 1, tiles, width, channels).permute(0, 1, 4, 2, 3)
        convolved = [
            F.conv2d(*each, padding=(0, reach)) for each in zip(images, self.weights, self.biases, strict=True)
        ]
        stacked = torch.stack([each.permute(0, 2, 3, 1).reshape(tiles, -1) for each in convolved], 1)
        output = torch.bmm(self.combine_outputs.expand(tiles, -1, -1), stacked)
        return output.view(1, tiles * self.step, width, -1)[:, :height].permute(0, 3, 1, 2)


def use_winograd(network: nn.Module) -> None:
    """For fp32 on a CPU. The network can then only score."""
    for layers in [module for module in network.modules() if type(module) is nn.Sequential]:
        for index, layer in enumerate(layers):
            if type(layer) is nn.Conv2d and _is_plain(layer) and RowWinograd.suits(layer):
                layers[index] = RowWinograd(layer)


def _is_plain(layer: nn.Conv2d) -> bool:
    side = layer.kernel_size[0]
    shape = layer.kernel_size, layer.padding, layer.stride, layer.dilation, layer.groups, layer.padding_mode
    return side % 2 == 1 and shape == ((side, side), (side // 2, side // 2), (1, 1), (1, 1), 1, "zeros")
