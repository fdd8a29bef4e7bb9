"""The engine that scores test sets: the same outputs from a network that is cheaper to run."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from vadbench.data.cache import CachedArray
from vadbench.data.video.clips import Clip
from vadbench.data.video.pacing import Shot
from vadbench.engine.extraction import extract
from vadbench.engine.int8 import int8_scorer, require_quantisable
from vadbench.engine.streams import Engine
from vadbench.engine.winograd import use_winograd
from vadbench.registry.method import Method, has_own_code
from vadbench.registry.schema import Recipe


def tuned_engine(method: Method, recipe: Recipe, device: torch.device, training_clips: Sequence[Clip]) -> Engine:
    """Changes the method so that it can only score. The training clips calibrate int8."""
    # A user's own code may count on its layers being what it made.
    is_ours = not has_own_code(method)
    if is_ours:
        fold_batch_norm(method)
    engine = Engine(method, recipe.scoring, device)
    if engine.precision == "int8":
        require_quantisable(method, recipe.name, device)
        engine.graph = int8_scorer(method, recipe.name, training_clips)
    elif is_ours and engine.precision == "fp32" and device.type == "cpu":
        use_winograd(method)
    return engine


def extracted_for(
    engine: Engine, clips: Sequence[CachedArray], shots: Sequence[Shot] = ()
) -> list[dict[str, CachedArray]]:
    """What to `serve` for each test clip. An int8 graph holds its own motion source."""
    return (
        [{} for _ in clips] if engine.precision == "int8" else extract(engine.method, clips, engine.device, shots=shots)
    )


def fold_batch_norm(network: nn.Module) -> None:
    """Merge each batch normalisation into the convolution before it. The network can then only score."""
    for layers in [module for module in network.eval().modules() if type(module) is nn.Sequential]:
        for index in range(1, len(layers)):
            convolution, norm = layers[index - 1], layers[index]
            transposed = isinstance(convolution, nn.ConvTranspose2d | nn.ConvTranspose3d) and convolution.groups == 1
            foldable = transposed or type(convolution) in (nn.Conv2d, nn.Conv3d)
            if foldable and type(norm) in (nn.BatchNorm2d, nn.BatchNorm3d) and norm.track_running_stats:
                layers[index - 1] = fuse_conv_bn_eval(convolution, norm, transposed)  # type: ignore[type-var, arg-type, unused-ignore]
                layers[index] = nn.Identity()
