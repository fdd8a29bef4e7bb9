from typing import Any

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.func import functional_call

from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.registry.method import Batch, View, windows_of
from vadbench.zoo.restoration.methods.autoencoder import MemorySite, NetworkOutput
from vadbench.zoo.restoration.methods.one_network import Prediction
from vadbench.zoo.restoration.methods.windows import Windows


@register("meta_prediction")
class MetaPrediction(Prediction):
    """Prediction whose memory and head learn to adapt to a new clip in one gradient step (MPN)."""

    def __init__(
        self, parts: Parts, *, memory_at: MemorySite = "head", step_size: NonNegativeFloat = 1e-6, **settings: Any
    ) -> None:
        super().__init__(parts, memory_at=memory_at, **settings)
        self.span += self.window  # A second window, on which the step is judged.
        weights = dict(self.stream.named_parameters())
        self._adapting = [name for name in weights if name.startswith(("head_recall.", "decoder.head."))]
        self.step_sizes = nn.ParameterList(torch.full_like(weights[name], step_size) for name in self._adapting)
        self._adapted: dict[str, Tensor] = {}

    def restore(self, inputs: Tensor, clean: Windows) -> NetworkOutput:
        return functional_call(self.stream, self._adapted, (inputs, self.guides(clean)))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        samples = self.samples(batch)
        support = self._take_step(samples, batch.view)
        query = self.loss_terms(samples.map(lambda images: images[:, self.window :]), batch.view)
        self._adapted = {}
        return {name: (support[name] + query[name]) / 2 for name in query}

    def _take_step(self, samples: Windows, view: View | None) -> dict[str, Tensor]:
        """First order: the gradient is a constant to the outer step."""
        self._adapted = {}
        terms = self.loss_terms(samples, view)
        weights = [self.stream.get_parameter(name) for name in self._adapting]
        total = torch.stack(list(terms.values())).sum()
        gradients = torch.autograd.grad(total, weights, retain_graph=True, materialize_grads=True)
        steps = zip(self._adapting, weights, self.step_sizes, gradients, strict=True)
        self._adapted = {name: weight - size * gradient for name, weight, size, gradient in steps}
        return terms

    def start_clip(self, length: int | None) -> None:
        self._adapted = {}

    def adapt(self, frames: Tensor) -> bool:
        if self.lead or self.extra or self.motion_encoder:
            return False  # These parts need training samples, not bare windows.
        with torch.enable_grad():
            self._take_step(self.samples(Batch(windows_of(frames, self.window), None)), None)
        self._adapted = {name: weight.detach() for name, weight in self._adapted.items()}
        return True
