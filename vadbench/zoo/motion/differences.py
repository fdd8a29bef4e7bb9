"""Motion as the difference from the frame before, or from the empty scene."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from vadbench.registry.catalog import register
from vadbench.registry.method import Footage, View, to_grey, to_signed
from vadbench.registry.schema import FrameShape
from vadbench.zoo.motion.interfaces import Motion
from vadbench.zoo.pretrained import IMAGENET_MEAN, IMAGENET_SPREAD, pretrained_weights

BACKGROUND_FRAMES = 20_000
VGG_WEIGHTS = "timm/vgg16.tv_in1k"
SCALE_FRAMES = 100
SCALE_STEP = 25
SCALE_QUANTILE = 0.999

Filters = Annotated[tuple[Annotated[int, Field(ge=0, lt=64)], ...], Field(min_length=1)]


@register("frame_difference")
class FrameDifference(Motion):
    """The signed change of grey level between neighbouring frames."""

    span = 2
    channels = 1

    def forward(self, frames: Tensor, view: View | None = None) -> Tensor:
        grey = to_grey(frames)
        return (grey[:, 1:] - grey[:, :-1]) / 2


@register("foreground")
class Foreground(Motion):
    """The distance of the grey frame from its scene's mean training frame (Lyu et al.)."""

    backgrounds: Tensor

    def __init__(self, shape: FrameShape) -> None:
        super().__init__(shape)
        self.channels = shape.channels
        self.register_fitted("backgrounds")

    def fit(self, footage: Footage) -> None:
        sums = torch.zeros(footage.scenes, self.shape.height, self.shape.width, self.shape.channels).double()
        counts = torch.zeros(footage.scenes, 1, 1, 1)
        for stretch in footage.stretches(BACKGROUND_FRAMES):
            sums[stretch.scene] += sum(frames.sum(0, dtype=torch.int32) for frames in stretch.frames.split(16))
            counts[stretch.scene] += len(stretch.frames)
        self.backgrounds = to_grey(to_signed(sums / counts))[:, 0].to(self.backgrounds.device)

    def forward(self, frames: Tensor, view: View | None = None) -> Tensor:
        return self.foreground(frames, view).expand(-1, -1, self.channels, -1, -1)

    def foreground(self, frames: Tensor, view: View | None) -> Tensor:
        grey = to_grey(frames)
        if view is not None:
            background = view.pick(self.backgrounds)[:, None]
        else:
            # Nothing names a test frame's scene, so each frame takes the background that it is most like.
            background = self.backgrounds[(grey - self.backgrounds).abs().mean((3, 4)).argmin(2)]
        return (grey - background.unsqueeze(2)).abs() - 1


@register("vgg_foreground")
class VggForeground(Foreground):
    """The foreground as three channels of VGG16's second ReLU see it (Lyu et al., on Avenue)."""

    costly = True
    frozen_weights = VGG_WEIGHTS
    mean: Tensor
    std: Tensor
    scales: Tensor

    def __init__(self, shape: FrameShape, *, filters: Filters = (23, 30, 35)) -> None:
        super().__init__(shape)
        self.filters, self.channels = list(filters), len(filters)
        # Only the chosen filters of the second convolution are kept; the other 61 would be computed for nothing.
        self.layers = nn.Sequential(
            nn.Conv2d(3, 64, 3, padding=1), nn.ReLU(inplace=True), nn.Conv2d(64, self.channels, 3, padding=1), nn.ReLU()
        ).requires_grad_(False)
        self.register_buffer("mean", IMAGENET_MEAN.clone(), persistent=False)
        self.register_buffer("std", IMAGENET_SPREAD.clone(), persistent=False)
        self.register_fitted("scales")

    def load_pretrained(self) -> None:
        from timm.models import load_state_dict_from_hf

        with pretrained_weights(VGG_WEIGHTS):
            vgg = load_state_dict_from_hf(VGG_WEIGHTS, weights_only=True)
            first = {f"0.{name}": vgg[f"features.0.{name}"] for name in ("weight", "bias")}
            second = {f"2.{name}": vgg[f"features.2.{name}"][self.filters] for name in ("weight", "bias")}
            self.layers.load_state_dict(first | second)

    def fit(self, footage: Footage) -> None:
        super().fit(footage)
        responses, device = [], self.scales.device
        for stretch in footage.stretches(SCALE_FRAMES * SCALE_STEP):
            frames = to_signed(stretch.frames[None, ::SCALE_STEP].to(device))
            responses.append(self.responses(frames, View(torch.tensor([stretch.scene], device=device)))[0])
        values = torch.cat(responses).transpose(0, 1).flatten(1)
        top = values.kthvalue(round(SCALE_QUANTILE * values.shape[1])).values
        self.scales = top.clamp(min=1e-6).view(-1, 1, 1)

    def responses(self, frames: Tensor, view: View | None) -> Tensor:
        image = ((self.foreground(frames, view).flatten(0, 1) + 1) / 2 - self.mean) / self.std
        return self.layers(image).float().unflatten(0, frames.shape[:2])

    def forward(self, frames: Tensor, view: View | None = None) -> Tensor:
        return (self.responses(frames, view) / self.scales).clamp(max=1) * 2 - 1
