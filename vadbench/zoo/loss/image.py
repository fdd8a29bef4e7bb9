"""Terms that compare the output's pixels with the target's."""

from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.parts import Attempt, Loss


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
