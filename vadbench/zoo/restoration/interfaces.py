"""The interfaces of the parts that a restoring method is composed from.

Images are float, in [-1, 1], with axes (B, T, C, H, W). Feature maps have axes (B, C, h, w).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from vadbench.registry.method import Component, View
from vadbench.registry.schema import Fraction, FrameShape
from vadbench.zoo.motion.interfaces import Motion


class PseudoAnomaly(Component):
    """Corrupts a network's input. It declares how, and the method follows.

    With `always`, every input is corrupted, in training and at test, where the corruption must not be random.
    Otherwise a training sample is, with `probability`, and `form` says what the network must do with it: `restore`
    the clean frames, or fail on the corrupted ones (`repel`).
    """

    kind = "pseudo_anomaly"
    always: ClassVar[bool] = False
    min_frames: ClassVar[int] = 1
    staggered = False  # Whether each frame of a pass takes the next mask, in place of the same one.
    stretch = 1  # Frames that `corrupt` takes for each frame that it returns.

    def __init__(self, *, probability: Fraction = 0.2, form: Literal["restore", "repel"] = "restore") -> None:
        super().__init__()
        self.probability, self.form = probability, form

    def corrupt(self, frames: Tensor) -> Tensor:
        """(B, T * stretch, C, H, W) to (B, T, C, H, W)."""
        return frames

    def masks(self, height: int, width: int) -> Tensor | None:
        """Pixels to hide, (groups, passes, H, W), 1 where hidden; the passes of a group hide each pixel once.

        The network runs once for each pass. A group's output takes each pixel from the pass that hid it.
        """
        return None


class InputCorruption(PseudoAnomaly):
    """A pseudo-anomaly that acts on every input, and so has no probability or loss form."""

    always = True

    def __init__(self) -> None:
        super().__init__()


@dataclass(frozen=True)
class Readout:
    read: Tensor  # The shape of the feature map.
    # Equal shapes; their distance is the compactness loss and the `memory` cue. None without a memory.
    query: Tensor | None = None
    match: Tensor | None = None
    terms: dict[str, Tensor] = field(default_factory=dict)  # The memory's own weighted loss terms.
    # (B, h * w, items): how well each item suits each place. With it, a run records how the memory is used.
    affinity: Tensor | None = None

    def squared_distances(self) -> Tensor:
        assert self.query is not None and self.match is not None
        return (self.query.float() - self.match.float()).square()


class Memory(Component):
    """Answers a feature map with what normal training data looked like."""

    kind = "memory"

    def __init__(self, channels: int) -> None:
        super().__init__()

    def prepare(self, features: Tensor) -> Tensor:
        """Bring features to the scale of the read-out. Applied to queries and to what is fused with the read."""
        return features

    def forward(self, features: Tensor) -> Readout:
        raise NotImplementedError

    def observe(self, readout: Readout, squared_error: Tensor) -> None:
        """With `adapts`: see one scored test window and its pixel errors. `start_clip` must undo what this changes."""


class Skip(Component):
    """What crosses a U-Net skip. `depth` is 0 on the deepest skip."""

    kind = "skip"

    def __init__(self, channels: int, depth: int) -> None:
        super().__init__()
        self.out_channels = channels  # 0 cuts the skip.

    def forward(self, features: Tensor) -> Tensor:
        return features


class Fusion(Component):
    """Joins appearance features and a memory's read."""

    kind = "fusion"

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.out_channels = channels

    def forward(self, appearance: Tensor, read: Tensor) -> Tensor:
        raise NotImplementedError


class Images(NamedTuple):
    frames: int
    channels: int


class Encoder(nn.Module):
    """`forward` takes images and gives a feature map for each level, the bottleneck last."""

    images: Images
    channels: list[int]


class Decoder(nn.Module):
    """`forward` takes the levels and gives the last feature map; `head` makes images of that."""

    channels: int
    head: nn.Module


class Network(Component):
    """Makes encoders and decoders of one architecture; a method may ask for several."""

    kind = "network"
    multiple = 8  # Frame sides must be multiples of this.
    convolves_time: ClassVar[bool] = False  # Whether feature maps depend on the number of input frames.

    def encoder(self, images: Images) -> Encoder:
        raise NotImplementedError

    def decoder(self, encoder: Encoder, incoming: Sequence[int], images: Images) -> Decoder:
        """`incoming` has the channels that arrive at each level, after skips and fusions; 0 for a cut skip."""
        raise NotImplementedError


@dataclass(frozen=True)
class Attempt:
    """What a method made of one training batch."""

    output: Tensor
    target: Tensor
    previous: Tensor  # The real frame before the last target frame: (B, 1, C, H, W).
    sign: Tensor  # (B,): 1, or -1 for a pseudo-anomaly that the network should fail on.
    view: View | None
    readouts: Sequence[Readout]
    motion: Motion
    target_motion: Callable[[], Tensor]  # An image for each target frame.
    pseudo_target: Callable[[], Tensor]  # The target frames as the pseudo-anomaly generator would corrupt them.
    appearance: Tensor | None = None
    guide: Tensor | None = None  # The motion encoder's bottleneck.
    motion_output: Tensor | None = None

    def ending_in(self, frames: Tensor) -> Tensor:
        """The frames behind one motion image, the last of them taken from `frames`."""
        return torch.cat([self.previous, frames[:, -1:]], 1)[:, -self.motion.span :]

    def mean(self, errors: Tensor) -> Tensor:
        """The mean over the batch, to which samples that the network should fail on add nothing."""
        return (errors.flatten(1).mean(1) * self.sign.clamp(min=0)).mean()


Need = Literal["memory", "motion", "motion_encoder", "motion_output", "pseudo_anomaly"]


class Loss(Component):
    """One named term of the training loss."""

    kind, group_key = "loss", "losses"
    # The term is left out of a model that has none of this, such as `motion` under `--set motion=none`.
    needs: ClassVar[Need | None] = None
    reads_target_motion = True  # Whether it calls `Attempt.target_motion`, if it needs motion.
    training_only = True

    def __init__(self, shape: FrameShape, *, weight: NonNegativeFloat = 1.0) -> None:
        super().__init__()
        self.weight = weight

    def check(self, motion: Motion) -> None:
        """Raise `UserError` if the term cannot work with this motion source."""

    def forward(self, attempt: Attempt) -> Tensor:
        raise NotImplementedError

    def critic_loss(self, attempt: Attempt) -> Tensor | None:
        """The term that trains this loss's own network, if it has one."""
        return None
