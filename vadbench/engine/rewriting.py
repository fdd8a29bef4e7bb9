"""Makes a trained network cheaper to run, with the same outputs."""

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from vadbench.engine.winograd import RowWinograd

_TRANSPOSED = nn.ConvTranspose2d | nn.ConvTranspose3d


def fold_batch_norm(network: nn.Module) -> None:
    """Merge each batch normalisation into the convolution before it. The network can then only score."""
    for layers in [module for module in network.eval().modules() if type(module) is nn.Sequential]:
        for index in range(1, len(layers)):
            convolution, norm = layers[index - 1], layers[index]
            transposed = isinstance(convolution, _TRANSPOSED) and convolution.groups == 1
            foldable = transposed or type(convolution) in (nn.Conv2d, nn.Conv3d)
            if foldable and type(norm) in (nn.BatchNorm2d, nn.BatchNorm3d) and norm.track_running_stats:
                layers[index - 1] = fuse_conv_bn_eval(convolution, norm, transposed)  # type: ignore[type-var, arg-type, unused-ignore]
                layers[index] = nn.Identity()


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
