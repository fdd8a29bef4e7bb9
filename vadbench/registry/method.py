"""What the harness knows of a method, and what it hands one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self

import torch
from torch import Tensor, nn

from vadbench.registry.modules import copy_sharing
from vadbench.registry.schema import FrameShape, Recipe

if TYPE_CHECKING:
    from vadbench.registry.build import Parts
    from vadbench.registry.objects import ObjectMethod
    from vadbench.registry.tracks import Tracks

FASTEST_FLOW = 1 / 32  # Of the frame's width, per frame.


def full_precision(like: Tensor) -> torch.autocast:
    """A context that turns mixed precision off."""
    return torch.autocast(like.device.type, enabled=False)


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
    # The rows of the method's extractors for these frames, each (B, T, ...). What is not here must be computed.
    extracted: Mapping[str, Tensor] = field(default_factory=dict)


@dataclass(frozen=True)
class Stretch:
    """Consecutive frames of one training clip; a few hundred at most."""

    frames: Tensor  # uint8 (T, H, W, C), on the CPU
    clip: int
    scene: int
    paces: Sequence[float]  # The `RatioMethod.pace` of the step to each frame. All 1 for other methods.
    # Hands a stream that will score these frames what comes with them: a dataset's own boxes.
    serve: Callable[[Method], None] = lambda stream: None


class Footage(Protocol):
    """The normal training frames, converted to the recipe's frame shape."""

    scenes: int
    frames: int

    def stretches(self, max_frames: int | None = None) -> Iterator[Stretch]:
        """Every stretch once, or an evenly spread choice that holds about `max_frames` and every scene."""

    def sample(self, count: int, span: int) -> Batch:
        """`count` random runs of `span` frames on the method's device, drawn with torch's generator."""

    def tracks(self, method: ObjectMethod) -> Iterator[tuple[int, Tracks]]:
        """The objects of each unbroken run of training frames, after the number of its clip."""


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

    # An interface class declares a kind by naming it. A recipe names one part under it, or several under `group_key`.
    kind: ClassVar[str] = ""
    group_key: ClassVar[str] = ""
    # Defaults for the smaller profiles, so that a part swapped in by name suits the profile.
    profiles: ClassVar[dict[str, dict[str, Any]]] = {}
    # Settings, and a method's slots, that training never reads: changing one reuses trained weights.
    scoring_settings: ClassVar[tuple[str, ...]] = ()
    training_only: ClassVar[bool] = False  # Whether it is no part of the trained model, as a critic is not.
    # Whether `load_pretrained` fills all of it. It is then built without random weights where no training follows.
    all_pretrained: ClassVar[bool] = False
    # Names what `load_pretrained` fetches, if nothing changes it later. Checkpoints then hold its hash in its place.
    frozen_weights = ""
    adapts = False  # Whether it goes on learning from the test clip. An export turns this off.
    imitates: Collection[str] = ()  # The made anomalies that it trains on; validation leaves them out.
    lr_scale = 1.0  # Multiplies the learning rate of its parameters.
    identity = ""  # A hash of its name, settings and, for a plugin, its code; set when a recipe builds it.

    def __init__(self) -> None:
        super().__init__()
        self.fitted: set[str] = set()

    def load_pretrained(self) -> None:
        """Fetch outside weights, or raise `UserError`. On loading a checkpoint, only `frozen_weights` are fetched."""

    def fit(self, footage: Footage) -> None:
        """Learn what needs no gradient step of the main loop. Called once, before it, and before its owner's `fit`."""

    def start_clip(self, length: int | None) -> None:
        """Set up the state of one clip, forgetting the clip before. `length` is None for a live stream."""

    def register_fitted(self, name: str) -> None:
        """Declare a buffer that `fit` assigns. It takes its shape from the checkpoint when one is loaded."""
        self.fitted.add(name)
        self.register_buffer(name, torch.empty(0))

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        for name in self.fitted:
            if prefix + name in state_dict:
                setattr(self, name, torch.empty_like(state_dict[prefix + name], device=getattr(self, name).device))
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


def has_own_code(owner: nn.Module) -> bool:
    """Whether it or one of its parts is the user's."""
    parts = (each for each in owner.modules() if isinstance(each, Component))
    return not all(type(part).__module__.startswith("vadbench.") for part in parts)


class Extractor(Component):
    """Computes something costly for each frame. The harness caches it by the clip's contents and `identity`."""

    lookback = 0  # The earlier frames that a frame's row depends on.

    def extract(self, frames: Tensor, view: View | None) -> Tensor:
        """Float (B, T, C, H, W) to (B, T, ...). Nothing may rely on the first `lookback` rows.

        Rows of shape (c, H, W) are images: training crops them with the frames, and keeps them in half precision.
        """
        raise NotImplementedError


class Method(Component):
    """Learns from normal footage and scores frames. `capabilities.py` has what else it may do.

    The harness calls `fit`, then `calibrate`. For each test clip it opens a stream, and calls that one's `score` on
    the clip's windows in order, in batches of any size.
    """

    kind = "method"
    # The recipe's slots that this method takes, each with the part used when the recipe names none.
    slots: ClassVar[dict[str, str]] = {}
    # Slots that hold several parts, such as `losses`.
    groups: ClassVar[tuple[str, ...]] = ()

    reads: ClassVar[Literal["frames", "tracks", "nothing"]] = "frames"  # What its scores depend on.
    window = 1  # Frames that one score is computed from.
    lookahead = 0  # How many of them come after the scored frame.
    span = 1  # Frames in a training sample.
    extra = 0  # Further frames after those; where a clip ends too soon they are its last ones, played backwards.
    temporal_filter = ""  # Words for any smoothing over time inside `score`; tables show them.
    cues: Sequence[str] = ()  # The names in `Scores.cues`.
    cue_weights: dict[str, float] = {}  # How the raw score weighs the cues, if it is a weighted sum.

    # The harness sets these.
    built_from: Recipe | None = None
    placed_on = torch.device("cpu")
    frozen_layers: Collection[str] = ()  # The modules that their maker put in evaluation mode.

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        self.shape: FrameShape = parts.shape
        self.remarks: list[str] = []  # What the user should hear about this choice of parts.

    def components(self) -> list[Component]:
        """This method and its parts, each part before its owner."""
        return [module for module in reversed(list(self.modules())) if isinstance(module, Component)]

    def trained_parameters(self) -> int:
        """The size of the model as papers count it: without frozen parts, and without the critics of its losses."""
        critics = {weight for part in self.components() if part.training_only for weight in part.parameters()}
        return sum(weight.numel() for weight in self.parameters() if weight.requires_grad and weight not in critics)

    def note_frozen_layers(self) -> None:
        self.frozen_layers = [name for name, module in self.named_modules() if not module.training]

    def train(self, mode: bool = True) -> Self:
        """Frozen layers stay in evaluation mode: those put there, and those of which no weight takes a gradient."""
        super().train(mode)
        for name, module in self.named_modules() if mode else ():
            if name in self.frozen_layers:
                module.training = False
            elif not isinstance(module, Component) and {each.requires_grad for each in module.parameters()} == {False}:
                module.eval()
        return self

    def open_stream(self, length: int | None = None) -> Self:
        """A copy for one clip or camera, with state of its own and the same weights. `length` is None if live."""
        fitted = [getattr(part, name) for part in self.components() for name in part.fitted]
        stream = copy_sharing(self, [*self.parameters(), *fitted])
        stream.restart(length)
        return stream

    def restart(self, length: int | None) -> None:
        """Have every part of a stream forget its frames so far."""
        for part in self.components():
            part.start_clip(length)

    def calibrate(self, footage: Footage) -> None:
        """Take the statistics of normal footage that `score` needs. Called after training."""

    def score(self, frames: Tensor) -> Scores:
        """Score the n windows of uint8 frames (n + window - 1, H, W, C). A call continues the one before it."""
        return self.score_windows(windows_of(frames, self.window))

    def score_windows(self, windows: Tensor) -> Scores:
        """Score uint8 (n, window, H, W, C). A method overrides this or `score`."""
        raise NotImplementedError

    def explain(self, frames: Tensor) -> dict[str, Tensor]:
        """Named pictures, (1 or 3, h, w) in [-1, 1] or (2, h, w) flow, of a window that follows one more frame."""
        return {}
