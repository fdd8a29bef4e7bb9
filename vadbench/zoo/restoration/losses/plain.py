"""Terms on the output's pixels and on feature maps."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.zoo.restoration.interfaces import Attempt, Loss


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

    def forward(self, attempt: Attempt) -> Tensor:
        assert attempt.appearance is not None and attempt.guide is not None
        return 1 - F.cosine_similarity(attempt.appearance.float(), attempt.guide.float()).mean()


@register("compactness")
class Compactness(Loss):
    """The mean squared distance of a memory's queries from what they matched."""

    needs = "memory"

    def forward(self, attempt: Attempt) -> Tensor:
        return torch.stack([readout.squared_distances().mean() for readout in attempt.readouts]).sum()
