"""FlowNet2 (Ilg et al., CVPR 2017) in plain PyTorch."""

import pickle
from pathlib import Path
from typing import Annotated

import torch
from pydantic import AfterValidator
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.errors import UserError
from vadbench.registry.catalog import register
from vadbench.registry.method import View
from vadbench.registry.schema import FrameShape
from vadbench.zoo.motion.flownet_layers import SLOPE, Conv, FlowNet, Level
from vadbench.zoo.motion.interfaces import OpticalFlow, warp

FLOW_SCALE = 20
REACH = 20
WHERE_TO_GET = (
    "Download FlowNet2_checkpoint.pth.tar (620 MB, under its own licence) through the README of "
    "github.com/NVIDIA/flownet2-pytorch and pass --set motion.weights=PATH. These motion sources need no weights: "
    "flownet_lite, dis_flow, frame_difference, foreground; for example --set motion=flownet_lite."
)

# A run folder names the file, and may be opened from anywhere.
AbsolutePath = Annotated[Path, AfterValidator(Path.absolute)]

_TAIL = [
    Conv("conv4", 256, 512, 3, 2),
    Conv("conv4_1", 512, 512),
    Conv("conv5", 512, 512, 3, 2),
    Conv("conv5_1", 512, 512),
    Conv("conv6", 512, 1024, 3, 2),
    Conv("conv6_1", 1024, 1024),
]


def _coarse_front(channels: int) -> list[Conv]:
    return [Conv("conv1", channels, 64, 7, 2), Conv("conv2", 64, 128, 5, 2), Conv("conv3", 128, 256, 5, 2)]


def _fine_front(channels: int) -> list[Conv]:
    first = [Conv("conv0", channels, 64), Conv("conv1", 64, 64, 3, 2), Conv("conv1_1", 64, 128)]
    return [*first, Conv("conv2", 128, 128, 3, 2), Conv("conv2_1", 128, 128)]


def _levels(last_skip: str) -> dict[int, Level]:
    return {5: Level("conv5_1", 512), 4: Level("conv4_1", 256), 3: Level("conv3_1", 128), 2: Level(last_skip, 64)}


def correlation(first: Tensor, second: Tensor) -> Tensor:
    """The mean product of two feature maps, for each even shift of the second up to `REACH`: 441 channels."""
    height, width = first.shape[-2:]
    padded, shifts = F.pad(second, [REACH] * 4), range(0, 2 * REACH + 1, 2)
    return torch.stack(
        [(first * padded[..., y : y + height, x : x + width]).mean(1) for y in shifts for x in shifts], 1
    )


def _length(vectors: Tensor) -> Tensor:
    return (vectors.float().square().sum(1, keepdim=True) + 1e-12).sqrt()


class _FlowNetC(FlowNet):
    def __init__(self) -> None:
        joined = [Conv("conv_redir", 256, 32, 1), Conv("conv3_1", 473, 256)]
        super().__init__([*_coarse_front(3), *joined, *_TAIL], _levels("conv2"))

    def encode(self, images: Tensor) -> dict[str, Tensor]:
        first, second = (self.chain(image, self.encoder[:3]) for image in images.chunk(2, 1))
        matches = F.leaky_relu(correlation(first["conv3"], second["conv3"]), SLOPE)
        joined = torch.cat([self.get_submodule("conv_redir")(first["conv3"]), matches], 1)
        return first | self.chain(joined, self.encoder[4:])


class FlowNet2Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        simple = [*_coarse_front(12), Conv("conv3_1", 256, 256), *_TAIL]
        small = [*_fine_front(6), Conv("conv3", 128, 256, 3, 2), Conv("conv3_1", 256, 256), *_TAIL]
        self.flownetc = _FlowNetC()
        self.flownets_1 = FlowNet(simple, _levels("conv2"), flow_bias=False)
        self.flownets_2 = FlowNet(simple, _levels("conv2"), flow_bias=False)
        self.flownets_d = FlowNet(small, _levels("conv2_1"), smooth=True)
        self.flownetfusion = FlowNet(_fine_front(11), {1: Level("conv1_1", 32), 0: Level("conv0", 16)}, smooth=True)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        def refinement_input(flow: Tensor) -> Tensor:
            flow = F.interpolate(FLOW_SCALE * flow, scale_factor=4, mode="bilinear")
            warped = warp(b, flow)
            return torch.cat([a, b, warped, flow / FLOW_SCALE, _length(a - warped)], 1)

        pair = torch.cat([a, b], 1)
        large = self.flownets_2(refinement_input(self.flownets_1(refinement_input(self.flownetc(pair)))))
        large = F.interpolate(FLOW_SCALE * large, scale_factor=4, mode="nearest")
        # Divided where the others multiply: the released weights were trained that way.
        small = F.interpolate(self.flownets_d(pair) / FLOW_SCALE, scale_factor=4, mode="nearest")
        errors = _length(a - warp(b, small)), _length(a - warp(b, large))
        return self.flownetfusion(torch.cat([a, small, large, _length(small), _length(large), *errors], 1))


@register("flownet2")
class FlowNet2(OpticalFlow):
    """FlowNet2, frozen, from NVIDIA's checkpoint, which you download."""

    multiple = 64
    all_pretrained = True

    def __init__(self, shape: FrameShape, *, weights: AbsolutePath | None = None) -> None:
        super().__init__(shape)
        self.weights, self.frozen_weights = weights, "FlowNet2"
        self.network = FlowNet2Network().requires_grad_(False)

    def load_pretrained(self) -> None:
        if self.weights is None or not self.weights.is_file():
            missing = f"There is no file {self.weights}." if self.weights else "The source flownet2 needs its weights."
            raise UserError(f"{missing} {WHERE_TO_GET}")
        try:
            state = torch.load(self.weights, map_location="cpu", weights_only=True)["state_dict"]
            self.network.load_state_dict(state, strict=True)
        except pickle.UnpicklingError:
            raise UserError(f"{self.weights} holds more than tensors, so it is not loaded. {WHERE_TO_GET}") from None
        # A damaged file fails in torch.load with errors of many classes.
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            raise UserError(f"{self.weights} is not FlowNet2's whole checkpoint ({cause}). {WHERE_TO_GET}") from None

    def estimate(self, first: Tensor, second: Tensor) -> Tensor:
        return self.network(*_centred(first, second))

    def features(self, frames: Tensor, view: View | None = None) -> list[Tensor]:
        return self.network.flownets_d.deepest(torch.cat(_centred(*self.pairs(frames)), 1))


def _centred(first: Tensor, second: Tensor) -> list[Tensor]:
    """RGB on a scale of 0 to 1, less the pair's mean colour."""
    mean = (first + second).mean((2, 3), keepdim=True) / 2
    return [((image - mean) / 2).expand(-1, 3, -1, -1) for image in (first, second)]
