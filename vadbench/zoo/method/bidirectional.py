from typing import Any

from torch import Tensor

from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.registry.parts import Images
from vadbench.zoo.method.restorer import Restorer
from vadbench.zoo.method.single_stream import Frames
from vadbench.zoo.method.stream import Restored, Stream
from vadbench.zoo.method.windows import Layout, Windows


@register("bidirectional")
class Bidirectional(Restorer):
    """Predicts a frame from those before it and from those after it, and takes the mean (after DEDDnet)."""

    def __init__(self, parts: Parts, *, frames: Frames = 4, **settings: Any) -> None:
        window = 2 * frames + 1
        super().__init__(parts, Layout(window, slice(0, window), slice(frames, frames + 1), frames), **settings)
        side = Images(frames, self.shape.channels)
        self.from_past = Stream(parts, side, self.targets, "bottleneck")
        self.from_future = Stream(parts, side, self.targets, "bottleneck")
        self.add_losses(parts)

    def restore(self, inputs: Tensor, clean: Windows) -> Restored:
        middle = self.layout.scored
        past, future = self.from_past(inputs[:, :middle]), self.from_future(inputs[:, middle + 1 :].flip(1))
        return Restored((past.output + future.output) / 2, [*past.readouts, *future.readouts])
