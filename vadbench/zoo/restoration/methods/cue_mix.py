from collections.abc import Mapping

import torch
from torch import Tensor, nn

from vadbench.registry.method import Footage, Method

CALIBRATION_FRAMES = 600
BATCH = 8
# Of a cue's mean. A cue that hardly varies would otherwise have its rounding errors magnified.
SMALLEST_SPREAD = 0.01


class CueMix(nn.Module):
    """A weighted sum of cues, each in units of its spread on training frames. A lone cue stays as it is."""

    means: Tensor
    spreads: Tensor

    def __init__(self, weights: Mapping[str, float]) -> None:
        super().__init__()
        self.weights = {cue: weight for cue, weight in weights.items() if weight > 0}
        self.register_buffer("means", torch.zeros(len(self.weights)), persistent=len(self.weights) > 1)
        self.register_buffer("spreads", torch.ones(len(self.weights)), persistent=len(self.weights) > 1)

    def calibrate(self, method: Method, footage: Footage) -> None:
        if len(self.weights) == 1:
            return
        rows = []
        for stretch in footage.stretches(CALIBRATION_FRAMES):
            stream = method.open_stream(len(stretch.frames))
            stretch.serve(stream)
            for start in range(0, len(stretch.frames) - method.window + 1, BATCH):
                frames = stretch.frames[start : start + BATCH + method.window - 1].to(self.means.device)
                rows.append(self._stacked(stream.score(frames).cues))
        spreads, self.means = torch.std_mean(torch.cat(rows), 0, correction=0)
        self.spreads = spreads.maximum(SMALLEST_SPREAD * self.means.abs())
        self.spreads[self.spreads == 0] = 1

    def forward(self, cues: Mapping[str, Tensor]) -> Tensor:
        if len(self.weights) == 1:
            return cues[next(iter(self.weights))]
        standard = (self._stacked(cues) - self.means) / self.spreads
        return (standard * standard.new_tensor(list(self.weights.values()))).sum(1)

    def _stacked(self, cues: Mapping[str, Tensor]) -> Tensor:
        return torch.stack([cues[name].float() for name in self.weights], 1)
