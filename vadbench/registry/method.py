"""What the harness knows of a method, and what it hands one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

import torch
from torch import Tensor, nn

from vadbench.registry.schema import FrameShape

if TYPE_CHECKING:
    from vadbench.registry.build import Parts


def to_signed(frames: Tensor) -> Tensor:
    """uint8 (..., H, W, C), as clips are stored, to float (..., C, H, W) in [-1, 1], as parts take them."""
    return frames.movedim(-1, -3).float() / 127.5 - 1


def windows_of(frames: Tensor, length: int) -> Tensor:
    """A view of (T, ...) as (T - length + 1, length, ...)."""
    return frames.unfold(0, length, 1).movedim(-1, 1)


def to_grey(frames: Tensor) -> Tensor:
    """(..., C, H, W), RGB or grey, to (..., 1, H, W)."""
    if frames.shape[-3] == 1:
        return frames
    red, green, blue = frames.split(1, dim=-3)
    return 0.299 * red + 0.587 * green + 0.114 * blue


@dataclass(frozen=True)
class View:
    """Where a batch's samples were taken."""

    scene: Tensor  # int64 (B,)
    # For crops, the frame's rows (B, h) and columns (B, w) that each sample covers.
    rows: Tensor | None = None
    columns: Tensor | None = None

    def pick(self, images: Tensor) -> Tensor:
        """From a whole-frame image for each scene, (S, H, W), what each sample covers: (B, h, w)."""
        if self.rows is None or self.columns is None:
            return images[self.scene]
        return images[self.scene[:, None, None], self.rows[:, :, None], self.columns[:, None, :]]


@dataclass(frozen=True)
class Batch:
    """Runs of consecutive normal frames, cropped if the recipe has `train.crop`."""

    frames: Tensor  # uint8 (B, T, H, W, C)
    view: View | None  # None for frames from outside the training footage.
    # What `Method.derive` gave for these frames: (B, T, c, H, W).
    derived: Tensor | None = None


@dataclass(frozen=True)
class Stretch:
    """Consecutive frames of one training clip; a few hundred at most."""

    frames: Tensor  # uint8 (T, H, W, C), on the CPU
    clip: int
    scene: int
    paces: Sequence[float]  # The `RatioMethod.pace` of the step to each frame. All 1 for other methods.


class Footage(Protocol):
    """The normal training frames, converted to the recipe's frame shape."""

    @property
    def scenes(self) -> int: ...

    @property
    def frames(self) -> int: ...

    def stretches(self, max_frames: int | None = None) -> Iterator[Stretch]:
        """Every stretch once, or an evenly spread choice that holds about `max_frames` and every scene."""

    def sample(self, count: int, span: int) -> Batch:
        """`count` random runs of `span` frames on the method's device, drawn with torch's generator."""


@dataclass(frozen=True)
class Scores:
    """A row for each window. Higher is more anomalous."""

    score: Tensor  # (n,)
    cues: dict[str, Tensor] = field(default_factory=dict)  # each (n,)
    error_map: Tensor | None = None  # (n, h, w), not negative, covering the whole frame
    unfamiliar: Sequence[bool] = ()  # Whether each shows a view that training did not have, if the method can tell.


class Component(nn.Module):
    """Base of everything in the registry.

    Positional arguments of `__init__` are fixed by the kind. Keyword-only arguments are the settings that recipes
    and `--set` give, checked and converted by their annotations.
    """

    kind: ClassVar[str] = ""
    # Defaults for the smaller profiles, so that a part swapped in by name suits the profile.
    profiles: ClassVar[dict[str, dict[str, Any]]] = {}
    # Settings that training never reads: changing one reuses trained weights.
    scoring_settings: ClassVar[tuple[str, ...]] = ()
    identity = ""  # A hash of its name, settings and, for a plugin, its code; set when a recipe builds it.

    def __init__(self) -> None:
        super().__init__()
        self.fitted: set[str] = set()

    def load_pretrained(self) -> None:
        """Fetch outside weights, or raise `UserError`. Not called when a checkpoint is loaded: it holds them."""

    def fit(self, footage: Footage) -> None:
        """Learn what needs no gradient step of the main loop. Called once, before it, and before its owner's `fit`."""

    def start_clip(self, length: int | None) -> None:
        """Forget the clip before. `length` is None for a live stream."""

    def register_fitted(self, name: str) -> None:
        """Declare a buffer that `fit` assigns. It takes its shape from the checkpoint when one is loaded."""
        self.fitted.add(name)
        self.register_buffer(name, torch.empty(0))

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        for name in self.fitted:
            if prefix + name in state_dict:
                setattr(self, name, torch.empty_like(state_dict[prefix + name], device=getattr(self, name).device))
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class Method(Component):
    """Learns from normal footage and scores frames.

    The harness calls `fit`, then `forward` for each gradient step, then `calibrate`. For each test clip it calls
    `start_clip` and then `score` on the clip's windows in order, in batches of any size.
    """

    kind = "method"
    # The recipe's slots that this method takes, each with the part used when the recipe names none.
    slots: ClassVar[dict[str, str]] = {}
    # Slots that hold several parts, such as `losses`.
    groups: ClassVar[tuple[str, ...]] = ()

    reads: ClassVar[Literal["frames", "nothing"]] = "frames"
    window = 1  # Frames that one score is computed from.
    lookahead = 0  # How many of them come after the scored frame.
    span = 1  # Frames in a training sample.
    extra = 0  # Further frames after those; where a clip ends too soon they are its last ones, played backwards.
    temporal_filter = ""  # Words for any smoothing over time inside `score`; tables show them.
    exportable = False  # Whether `score_windows` can be traced: tensor operations only.

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        self.shape: FrameShape = parts.shape
        self.remarks: list[str] = []  # What the user should hear about this choice of parts.

    @property
    def cues(self) -> Sequence[str]:
        """The names in `Scores.cues`."""
        return ()

    @property
    def cue_weights(self) -> dict[str, float]:
        """How the raw score weighs the cues, if it is a weighted sum."""
        return {}

    def components(self) -> list[Component]:
        """This method and its parts, each part before its owner."""
        return [module for module in reversed(list(self.modules())) if isinstance(module, Component)]

    def trained_parameters(self) -> int:
        """The size of the model as papers count it: without frozen parts, and without the critics of its losses."""
        critics = {weight for part in self.components() if part.kind == "loss" for weight in part.parameters()}
        return sum(weight.numel() for weight in self.parameters() if weight.requires_grad and weight not in critics)

    def costly_source(self) -> Component | None:
        """The part behind `derive`, if its output is worth computing once and caching."""
        return None

    def derive(self, frames: Tensor, view: View | None) -> Tensor:
        """An image for each frame, from it and the one before: uint8 (B, T, H, W, C) to (B, T, c, H, W)."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The weighted loss terms of one training step."""
        raise NotImplementedError

    def calibrate(self, footage: Footage) -> None:
        """Take the statistics of normal footage that `score` needs. Called after training."""

    def adapt(self, frames: Tensor) -> bool:
        """Adapt to a clip's first frames in the method's own way, or return False to get plain fine-tuning."""
        return False

    def score(self, frames: Tensor) -> Scores:
        """Score the n windows of uint8 frames (n + window - 1, H, W, C). A call continues the one before it."""
        return self.score_windows(windows_of(frames, self.window))

    def score_windows(self, windows: Tensor) -> Scores:
        """Score uint8 (n, window, H, W, C). A method overrides this or `score`."""
        raise NotImplementedError

    def explain(self, frames: Tensor) -> dict[str, Tensor]:
        """Named pictures, (1 or 3, h, w) in [-1, 1] or (2, h, w) flow, of a window that follows one more frame."""
        return {}
