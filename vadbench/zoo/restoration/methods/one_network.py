"""Prediction and reconstruction with one network, which a motion encoder may guide in training."""

from typing import Annotated, Any

from pydantic import Field
from torch import Tensor, nn

from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.zoo.restoration.interfaces import Images, Network
from vadbench.zoo.restoration.methods.autoencoder import Autoencoder, MemorySite, NetworkOutput
from vadbench.zoo.restoration.methods.restorer import Restorer
from vadbench.zoo.restoration.methods.windows import Layout, Windows

Frames = Annotated[int, Field(ge=1, le=64)]


class MotionEncoder(nn.Module):
    def __init__(self, parts: Parts, images: Images, zero_convolution: bool) -> None:
        super().__init__()
        self.encoder, self.images = parts.make(Network).encoder(images), images
        planes = images.frames * images.channels
        self.zero = nn.Conv2d(planes, planes, 1) if zero_convolution else None
        for parameter in self.zero.parameters() if self.zero else ():
            nn.init.zeros_(parameter)

    def forward(self, motion: Tensor) -> list[Tensor]:
        # Added to its input: alone it would give a constant map, and no gradient would ever reach it.
        if self.zero:
            motion = motion + self.zero(motion.flatten(1, 2)).unflatten(1, self.images)
        return self.encoder(motion)


class SingleNetwork(Restorer):
    def __init__(
        self,
        parts: Parts,
        layout: Layout,
        *,
        motion_encoder: bool = True,
        zero_convolution: bool = True,
        memory_at: MemorySite = "bottleneck",
        **settings: Any,
    ) -> None:
        """With `motion_encoder` off, the motion source serves the losses alone."""
        super().__init__(parts, layout, **settings)
        motion_outputs = Images(self.targets.frames, self.motion.channels) if self.predicts_motion else None
        self.stream = Autoencoder(parts, self.inputs, self.targets, memory_at, motion_outputs)
        self.motion_encoder = None
        if motion_encoder and self.motion.channels:
            first = layout.inputs.start + (self.motion.span == 2 and not self.lead)
            self.guiding = slice(first, layout.inputs.stop)
            images = Images(layout.count(self.guiding), self.motion.channels)
            self.motion_encoder = MotionEncoder(parts, images, zero_convolution)
        self.add_losses(parts, motion_encoder=self.motion_encoder is not None)

    def guides(self, clean: Windows) -> list[Tensor] | None:
        return self.motion_encoder(clean.motion()[:, self.guiding]) if self.training and self.motion_encoder else None

    def restore(self, inputs: Tensor, clean: Windows) -> NetworkOutput:
        return self.stream(inputs, self.guides(clean))


@register("prediction")
class Prediction(SingleNetwork):
    """Predicts a frame from the ones before it."""

    def __init__(self, parts: Parts, *, frames: Frames = 4, **settings: Any) -> None:
        super().__init__(parts, Layout(frames + 1, slice(0, frames), slice(frames, frames + 1), frames), **settings)


@register("reconstruction")
class Reconstruction(SingleNetwork):
    """Reconstructs its input frames and scores the middle one; with masks, that is inpainting."""

    def __init__(self, parts: Parts, *, frames: Frames = 1, score_all_frames: bool = False, **settings: Any) -> None:
        every = slice(0, frames)
        super().__init__(parts, Layout(frames, every, every, frames // 2, score_all_frames), **settings)


@register("reconstruction_with_motion")
class ReconstructionWithMotion(SingleNetwork):
    """Reconstructs a frame and, with a second decoder, guesses its motion from its looks (after MAAM-Net)."""

    predicts_motion = True

    def __init__(self, parts: Parts, *, motion_encoder: bool = False, **settings: Any) -> None:
        # The window's first frame is there for the real motion alone.
        super().__init__(parts, Layout(2, slice(1, 2), slice(1, 2), 1), motion_encoder=motion_encoder, **settings)
