import warnings
from typing import Annotated, Any

import numpy as np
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

    scaling: Tensor  # (2, d): each number's mean and spread.
    weights: Tensor  # (components,)
    means: Tensor  # (components, d)
    whitenings: Tensor  # (components, d, d), upper triangular

    def __init__(
        self, *, components: Annotated[int, Field(ge=1, le=256)] = 5, context: Fraction = 0.5, **settings: Any
    ) -> None:
        """`context` is how much a rare context counts by itself. At 0 the density is conditional on it."""
        super().__init__(**settings)
        self.components, self.context = components, context
        for name in ("scaling", "weights", "means", "whitenings"):
            self.register_fitted(name)

    def learn(self, samples: Tensor, clips: Tensor) -> Tensor:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture
        from threadpoolctl import threadpool_limits

        self.scaling = torch.stack(standardising(samples))
        seed, count = int(torch.randint(2**31, ())), min(self.components, len(samples))
        fitted = GaussianMixture(count, reg_covar=SMALLEST_VARIANCE, random_state=seed)
        # On such narrow rows, threads mostly wait for each other. That is also why scoring is in NumPy.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), threadpool_limits(1):
            fitted.fit(self._standard(samples))
        learned = fitted.weights_, fitted.means_, fitted.precisions_cholesky_
        self.weights, self.means, self.whitenings = map(samples.new_tensor, learned)
        return self(samples)

    def forward(self, rows: Tensor) -> Tensor:
        standard, (weights, means, whitenings) = (
            self._standard(rows),
            _arrays(self.weights, self.means, self.whitenings),
        )
        scores = -_log_density(standard, weights, means, whitenings)
        if self.has_context:
            spreads = np.linalg.norm(np.linalg.inv(whitenings)[:, :, -1:], axis=1, keepdims=True)
            scores += (1 - self.context) * _log_density(standard[:, -1:], weights, means[:, -1:], 1 / spreads)
        return rows.new_tensor(scores)

    def _standard(self, rows: Tensor) -> np.ndarray:
        values, (mean, spread) = _arrays(rows, self.scaling)
        return (values - mean) / spread


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [each.cpu().numpy().astype(np.float64) for each in tensors]


def _log_density(rows: np.ndarray, weights: np.ndarray, means: np.ndarray, whitenings: np.ndarray) -> np.ndarray:
    """But for a constant."""
    offsets = np.log(weights) + np.log(whitenings.diagonal(0, 1, 2)).sum(1)
    distances = [np.square((rows - mean) @ each).sum(1) for mean, each in zip(means, whitenings, strict=True)]
    return np.logaddexp.reduce(offsets[:, None] - np.array(distances) / 2)
