"""Terms of the training loss: on pixels, on feature maps, on motion, and with a critic."""

from itertools import pairwise
from typing import Any, Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from vadbench.errors import UserError
from vadbench.registry.catalog import register
from vadbench.registry.schema import FrameShape
from vadbench.zoo.motion.interfaces import Motion, warp
from vadbench.zoo.restoration.interfaces import Attempt, Loss
from vadbench.zoo.restoration.memories import centre
from vadbench.zoo.restoration.networks.unet import Width


@register("intensity")
class Intensity(Loss):
    """The mean squared error; negated for pseudo-anomalies that the network should fail on."""

    def forward(self, attempt: Attempt) -> Tensor:
        return ((attempt.output - attempt.target).square().flatten(1).mean(1) * attempt.sign).mean()


@register("gradient")
class Gradient(Loss):
    """The difference in edge strength, across and down."""

    def forward(self, attempt: Attempt) -> Tensor:
        across, down = (
            attempt.mean((attempt.output.diff(dim=axis).abs() - attempt.target.diff(dim=axis).abs()).abs())
            for axis in (-1, -2)
        )
        return across + down


@register("similarity")
class Similarity(Loss):
    """One minus the cosine of appearance and motion features, so that either can query the memory (Lyu et al.)."""

    needs = "motion_encoder"

    def __init__(self, shape: FrameShape, *, centred: bool = False, **settings: Any) -> None:
        """`centred` takes each map's mean away first, so that a constant that both share earns nothing."""
        super().__init__(shape, **settings)
        self.centred = centred

    def forward(self, attempt: Attempt) -> Tensor:
        assert attempt.appearance is not None and attempt.guide is not None
        looks, moves = (centre(each) if self.centred else each.float() for each in (attempt.appearance, attempt.guide))
        return 1 - F.cosine_similarity(looks, moves).mean()


@register("compactness")
class Compactness(Loss):
    """The mean squared distance of a memory's queries from what they matched."""

    needs = "memory"

    def forward(self, attempt: Attempt) -> Tensor:
        return torch.stack([readout.squared_distances().mean() for readout in attempt.readouts]).sum()


@register("motion")
class MotionDifference(Loss):
    """The mean absolute difference between the output's motion image and the real one (Lyu et al.; Frame-Pred)."""

    needs = "motion"

    def forward(self, attempt: Attempt) -> Tensor:
        if not attempt.motion.differentiable:
            difference = (attempt.output - attempt.target)[:, -1]
            return attempt.mean(warp(difference, attempt.target_motion()[:, -1]).abs())
        made = attempt.motion(attempt.ending_in(attempt.output), attempt.view)
        # Not the cached image: that saw the whole frame, in another precision, so no output could match it.
        with torch.no_grad():
            real = attempt.motion(attempt.ending_in(attempt.target), attempt.view)
        return attempt.mean((made - real).abs())

    def check(self, motion: Motion) -> None:
        self.reads_target_motion = not motion.differentiable
        if not motion.differentiable and not motion.is_flow:
            raise UserError("The loss 'motion' needs flow or a differentiable source. Add --set losses.motion=none.")


@register("flow_feature")
class FlowFeature(Loss):
    """The squared difference in a flow network's last four convolution layers (Tan and He)."""

    needs = "motion"
    reads_target_motion = False

    def forward(self, attempt: Attempt) -> Tensor:
        made = attempt.motion.features(attempt.ending_in(attempt.output), attempt.view)
        with torch.no_grad():
            real = attempt.motion.features(attempt.ending_in(attempt.target), attempt.view)
        return torch.stack([attempt.mean((a.float() - b).square()) for a, b in zip(made, real, strict=True)]).sum()

    def check(self, motion: Motion) -> None:
        if not motion.differentiable:
            raise UserError(
                "The loss 'flow_feature' trains through the motion source, and this one has no gradient. "
                "Use --set motion=flownet_lite, or --set losses.flow_feature=none."
            )


@register("motion_prediction")
class MotionPrediction(Loss):
    """The error of a decoder that predicts motion images (AMMC-Net, MAAM-Net, VEC)."""

    needs = "motion_output"

    def __init__(
        self, shape: FrameShape, *, error: Literal["squared", "absolute"] = "squared", **settings: Any
    ) -> None:
        super().__init__(shape, **settings)
        self.error = error

    def forward(self, attempt: Attempt) -> Tensor:
        assert attempt.motion_output is not None
        difference = attempt.motion_output - attempt.motion.to_unit(attempt.target_motion())
        return attempt.mean(difference.square() if self.error == "squared" else difference.abs())


def patch_critic(channels: int, width: int) -> nn.Sequential:
    """Frame-Pred's PatchGAN, without its last sigmoid."""
    layers: list[nn.Module] = []
    widths = [channels, width, 2 * width, 4 * width, 4 * width, 1]
    for (before, after), stride in zip(pairwise(widths), (2, 2, 2, 1, 1), strict=True):
        layers += [nn.Conv2d(before, after, 4, stride, padding=2, padding_mode="reflect"), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers[:-1])


class _CriticLoss(Loss):
    """A term with a network of its own, which trains in the same step as the one that it judges."""

    profiles = {"cpu": {"width": 8}, "smoke": {"width": 2}}

    def __init__(
        self, shape: FrameShape, *, width: Width = 128, lr_scale: PositiveFloat = 0.1, **settings: Any
    ) -> None:
        super().__init__(shape, **settings)
        self.critic, self.lr_scale = patch_critic(shape.channels, width), lr_scale

    def forward(self, attempt: Attempt) -> Tensor:
        # With detached weights, this term moves the judged network alone.
        weights = {name: weight.detach() for name, weight in self.critic.named_parameters()}
        verdict = functional_call(self.critic, weights, attempt.output[:, -1]).float().sigmoid()
        return attempt.mean((verdict - 1).square()) / 2

    def logits(self, accepted: Tensor, rejected: Tensor) -> tuple[Tensor, Tensor]:
        both = self.critic(torch.cat([accepted[:, -1], rejected[:, -1]]).detach()).float()
        return both[: len(accepted)], both[len(accepted) :]


def _least_squares(accepted: Tensor, rejected: Tensor) -> Tensor:
    return ((accepted.sigmoid() - 1).square().mean() + rejected.sigmoid().square().mean()) / 2


@register("adversarial")
class Adversarial(_CriticLoss):
    """A least-squares PatchGAN that tells outputs from real frames (Frame-Pred)."""

    def critic_loss(self, attempt: Attempt) -> Tensor:
        return _least_squares(*self.logits(attempt.target, attempt.output))


@register("normalcy")
class Normalcy(_CriticLoss):
    """A PatchGAN that tells outputs from pseudo-anomalies; outputs must pass as normal (after zxVAD)."""

    needs = "pseudo_anomaly"
    RELATIVE_WEIGHT = 0.01

    def critic_loss(self, attempt: Attempt) -> Tensor:
        normal, abnormal = self.logits(attempt.output, attempt.pseudo_target())
        relative = _least_squares(normal - abnormal.mean(), abnormal - normal.mean())
        return _least_squares(normal, abnormal) + self.RELATIVE_WEIGHT * relative
