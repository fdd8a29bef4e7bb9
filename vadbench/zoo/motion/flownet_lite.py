import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.progress import progress
from vadbench.registry.catalog import register
from vadbench.registry.method import Footage, View, to_grey, to_signed
from vadbench.registry.schema import FrameShape
from vadbench.zoo.motion.dis_flow import DenseInverseSearch
from vadbench.zoo.motion.flownet_layers import SLOPE, Conv, FlowNet, Level
from vadbench.zoo.motion.interfaces import OpticalFlow

ENCODER = [
    Conv("conv1", 2, 16, 5, 2),
    Conv("conv1_1", 16, 16),
    Conv("conv2", 16, 32, 3, 2),
    Conv("conv2_1", 32, 32),
    Conv("conv3", 32, 48, 3, 2),
    Conv("conv3_1", 48, 48),
]
LEVELS = {2: Level("conv2_1", 30), 1: Level("conv1_1", 14)}
CHANGE_GAIN = 4  # Frames differ little, and the difference is what the network must look at.
LONGEST_GAP = 3  # Pairs further apart teach it speeds that normal footage lacks.
BATCH = 4
LEARNING_RATE = 3e-3


@register("flownet_lite")
class FlowNetLite(OpticalFlow):
    """A narrow FlowNetS, fitted to DIS flow on the training clips and then frozen; it needs no download."""

    profiles = {"cpu": {"steps": 600}, "smoke": {"steps": 20}}
    multiple = 8

    def __init__(self, shape: FrameShape, *, steps: PositiveInt = 3000) -> None:
        super().__init__(shape)
        self.steps = steps
        self.network = FlowNet(ENCODER, LEVELS).requires_grad_(False)
        # With torch's default start the signal fades with depth, and the deepest layers would learn last.
        for layer in ENCODER:
            nn.init.kaiming_normal_(self.network.get_parameter(f"{layer.name}.0.weight"), SLOPE)

    def fit(self, footage: Footage) -> None:
        teacher = DenseInverseSearch(self.shape)
        optimiser = torch.optim.Adam(self.network.requires_grad_(True).parameters(), LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        with progress("Fitting flownet_lite", self.steps) as advance, torch.enable_grad():
            for step in range(self.steps):
                gap = 1 + step % LONGEST_GAP
                pair = to_signed(footage.sample(BATCH, gap + 1).frames[:, ::gap])
                pair = pair.transpose(-1, -2) if step % 2 else pair  # So that it sees motion along both axes.
                F.mse_loss(self(pair), teacher(pair)).backward()
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
                advance(1)
        self.network.requires_grad_(False)

    def estimate(self, first: Tensor, second: Tensor) -> Tensor:
        return F.interpolate(self.network(_network_input(first, second)), scale_factor=2, mode="bilinear")

    def features(self, frames: Tensor, view: View | None = None) -> list[Tensor]:
        return self.network.deepest(_network_input(*self.pairs(frames)))


def _network_input(first: Tensor, second: Tensor) -> Tensor:
    return torch.cat([to_grey(first), CHANGE_GAIN * to_grey(second - first)], 1)
