"""Terms with a network of their own, which trains in the same step as the one that it judges."""

from itertools import pairwise
from typing import Any

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.func import functional_call

from vadbench.registry.catalog import register
from vadbench.registry.schema import FrameShape
from vadbench.zoo.restoration.interfaces import Attempt, Loss
from vadbench.zoo.restoration.networks.layers import Width


def patch_critic(channels: int, width: int) -> nn.Sequential:
    """Frame-Pred's PatchGAN, without its last sigmoid."""
    layers: list[nn.Module] = []
    widths = [channels, width, 2 * width, 4 * width, 4 * width, 1]
    for (before, after), stride in zip(pairwise(widths), (2, 2, 2, 1, 1), strict=True):
        layers += [nn.Conv2d(before, after, 4, stride, padding=2, padding_mode="reflect"), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers[:-1])


class _CriticLoss(Loss):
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
