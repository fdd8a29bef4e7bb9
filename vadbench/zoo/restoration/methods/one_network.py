"""Prediction and reconstruction with one network, which a motion encoder may guide in training."""

from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn
from torch.func import functional_call

from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.registry.method import Batch, View, windows_of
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
        # Checkpoints know the network by this name.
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
