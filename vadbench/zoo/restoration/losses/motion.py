"""Terms that compare motion."""

from typing import Any, Literal

import torch
from torch import Tensor

from vadbench.errors import UserError
from vadbench.registry.catalog import register
from vadbench.registry.schema import FrameShape
from vadbench.zoo.motion.flow import warp
from vadbench.zoo.motion.interface import Motion
from vadbench.zoo.restoration.interfaces import Attempt, Loss


@register("motion")
class MotionDifference(Loss):
    """The mean absolute difference between the output's motion image and the real one (Lyu et al.; Frame-Pred)."""

    needs = "motion"

    def forward(self, attempt: Attempt) -> Tensor:
        real = attempt.target_motion()[:, -1]
        if attempt.motion.differentiable:
            made = attempt.motion(attempt.ending_in(attempt.output), attempt.view)[:, -1]
            return attempt.mean((made - real).abs())
        difference = (attempt.output - attempt.target)[:, -1]
        return attempt.mean(warp(difference, real).abs())

    def check(self, motion: Motion) -> None:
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
