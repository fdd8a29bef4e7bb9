"""Prediction with two networks."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.zoo.restoration.interfaces import Images
from vadbench.zoo.restoration.methods.autoencoder import Autoencoder, NetworkOutput
from vadbench.zoo.restoration.methods.one_network import Frames
from vadbench.zoo.restoration.methods.restorer import Restorer
from vadbench.zoo.restoration.methods.windows import Layout, Windows
from vadbench.zoo.restoration.networks.unet import block


@register("two_stream")
class TwoStream(Restorer):
    """Predicts the next frame and the next motion image in two streams that trade their bottlenecks (AMMC-Net)."""

    predicts_motion = True
    motion_cue = 0.0

    def __init__(self, parts: Parts, *, frames: Annotated[int, Field(ge=2, le=64)] = 4, **settings: Any) -> None:
        super().__init__(parts, Layout(frames + 1, slice(0, frames), slice(frames, frames + 1), frames), **settings)
        self.appearance = Autoencoder(parts, self.inputs, self.targets, "bottleneck")
        # A network that convolves time needs as many motion images as frames for the bottlenecks to match.
        motion_inputs = Images(frames if self.convolves_time else frames - 1, self.motion.channels)
        self.movement = Autoencoder(parts, motion_inputs, Images(1, self.motion.channels), "bottleneck")
        channels = self.appearance.bottleneck_channels
        self.to_appearance, self.to_movement = (block(channels, channels, bias=False) for _ in range(2))
        self.add_losses(parts)

    def restore(self, inputs: Tensor, clean: Windows) -> NetworkOutput:
        motion = self.motion.to_unit(clean.motion()[:, 1 : self.inputs.frames])
        if self.convolves_time:
            motion = torch.cat([motion[:, :1], motion], 1)
        looks, look_readouts = self.appearance.read_memories(self.appearance.encoder(inputs))
        moves, move_readouts = self.movement.read_memories(self.movement.encoder(motion))
        looks[-1], moves[-1] = looks[-1] + self.to_appearance(moves[-1]), moves[-1] + self.to_movement(looks[-1])
        output, next_motion = self.appearance.decode(looks)[0], self.movement.decode(moves)[0]
        return NetworkOutput(output, look_readouts + move_readouts, next_motion)


@register("bidirectional")
class Bidirectional(Restorer):
    """Predicts a frame from those before it and from those after it, and takes the mean (after DEDDnet)."""

    def __init__(self, parts: Parts, *, frames: Frames = 4, **settings: Any) -> None:
        window = 2 * frames + 1
        super().__init__(parts, Layout(window, slice(0, window), slice(frames, frames + 1), frames), **settings)
        side = Images(frames, self.shape.channels)
        self.from_past = Autoencoder(parts, side, self.targets, "bottleneck")
        self.from_future = Autoencoder(parts, side, self.targets, "bottleneck")
        self.add_losses(parts)

    def restore(self, inputs: Tensor, clean: Windows) -> NetworkOutput:
        middle = self.layout.scored
        past, future = self.from_past(inputs[:, :middle]), self.from_future(inputs[:, middle + 1 :].flip(1))
        return NetworkOutput((past.output + future.output) / 2, [*past.readouts, *future.readouts])
