from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.registry.parts import Images
from vadbench.zoo.method.restorer import Restorer
from vadbench.zoo.method.stream import Restored, Stream
from vadbench.zoo.method.windows import Layout, Windows
from vadbench.zoo.network.layers import block


@register("two_stream")
class TwoStream(Restorer):
    """Predicts the next frame and the next motion image in two streams that trade their bottlenecks (AMMC-Net)."""

    predicts_motion = True
    motion_cue = 0.0

    def __init__(self, parts: Parts, *, frames: Annotated[int, Field(ge=2, le=64)] = 4, **settings: Any) -> None:
        super().__init__(parts, Layout(frames + 1, slice(0, frames), slice(frames, frames + 1), frames), **settings)
        self.appearance = Stream(parts, self.inputs, self.targets, "bottleneck")
        # A network that convolves time needs as many motion images as frames for the bottlenecks to match.
        motion_inputs = Images(frames if self.convolves_time else frames - 1, self.motion.channels)
        self.movement = Stream(parts, motion_inputs, Images(1, self.motion.channels), "bottleneck")
        channels = self.appearance.bottleneck_channels
        self.to_appearance, self.to_movement = (block(channels, channels, bias=False) for _ in range(2))
        self.add_losses(parts)

    def restore(self, inputs: Tensor, clean: Windows) -> Restored:
        motion = self.motion.to_unit(clean.motion()[:, 1 : self.inputs.frames])
        if self.convolves_time:
            motion = torch.cat([motion[:, :1], motion], 1)
        looks, look_readouts = self.appearance.recall(self.appearance.encoder(inputs))
        moves, move_readouts = self.movement.recall(self.movement.encoder(motion))
        looks[-1], moves[-1] = looks[-1] + self.to_appearance(moves[-1]), moves[-1] + self.to_movement(looks[-1])
        output, next_motion = self.appearance.decode(looks)[0], self.movement.decode(moves)[0]
        return Restored(output, look_readouts + move_readouts, next_motion)
