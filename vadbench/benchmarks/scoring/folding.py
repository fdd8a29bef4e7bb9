"""Makes a trained network cheaper to run, with the same outputs."""

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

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
