import warnings
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from vadbench.registry.catalog import register
from vadbench.registry.schema import Fraction
from vadbench.zoo.objects.interfaces import Density

SMALLEST_VARIANCE = 1e-4  # Of standardised rows.


def standardising(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's mean, and its spread or 1."""
    spread, mean = torch.std_mean(rows, 0, correction=0)
    return mean, spread.masked_fill(spread == 0, 1)


@register("mixture")
class Mixture(Density):
    """The negative log-likelihood under a mixture of Gaussians with full covariances."""

    means: Tensor  # (components, d)
    whitenings: Tensor  # (components, d, d)
    log_weights: Tensor  # (components,), with each Gaussian's own normalising factor

    def __init__(
        self, *, components: Annotated[int, Field(ge=1, le=256)] = 5, context: Fraction = 0.5, **settings: Any
    ) -> None:
        """`context` is how much a rare context counts by itself. At 0 the density is conditional on it."""
        super().__init__(**settings)
        self.components, self.context = components, context
        for name in ("means", "whitenings", "log_weights"):
            self.register_fitted(name)

    def learn(self, samples: Tensor, clips: Tensor) -> Tensor:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        rows = samples.cpu().double()
        centre, spread = standardising(rows)
        seed, count = int(torch.randint(2**31, ())), min(self.components, len(rows))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = GaussianMixture(count, reg_covar=SMALLEST_VARIANCE, random_state=seed)
            fitted.fit(((rows - centre) / spread).numpy())
        whitenings = torch.from_numpy(fitted.precisions_cholesky_) / spread[:, None]
        log_weights = torch.from_numpy(fitted.weights_).log() + whitenings.diagonal(0, 1, 2).log().sum(1)
        self.means = (torch.from_numpy(fitted.means_) * spread + centre).to(samples)
        self.whitenings, self.log_weights = whitenings.to(samples), log_weights.to(samples)
        return self(samples)

    def forward(self, rows: Tensor) -> Tensor:
        distances = ((rows - self.means[:, None]) @ self.whitenings).square().sum(2)
        scores = -(self.log_weights[:, None] - distances / 2).logsumexp(0)
        return scores + (1 - self.context) * self._log_marginal(rows[:, -1]) if self.has_context else scores

    def _log_marginal(self, last: Tensor) -> Tensor:
        spreads = torch.linalg.inv(self.whitenings)[:, :, -1].norm(dim=1)
        log_weights = self.log_weights - self.whitenings.diagonal(0, 1, 2).log().sum(1) - spreads.log()
        return (log_weights - ((last[:, None] - self.means[:, -1]) / spreads).square() / 2).logsumexp(1)
