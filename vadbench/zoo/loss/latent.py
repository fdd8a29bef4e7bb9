"""Terms on feature maps."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.parts import Attempt, Loss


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
