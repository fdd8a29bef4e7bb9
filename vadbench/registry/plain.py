"""A plain `nn.Module` as a method. It knows nothing of vadbench, and is given float clips (B, T, C, H, W)."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import Tensor, nn

from vadbench.errors import UserError
from vadbench.registry.method import Batch, Footage, Method, Scores, to_signed, windows_of

if TYPE_CHECKING:
    from vadbench.registry.build import Parts

FIT_BATCH = 16
SUPPLIED = ("channels", "shape")  # Arguments of `__init__` that describe the frames, unless they have a default.


@dataclass(frozen=True)
class NormalClips:
    """The windows of the normal footage in batches, as often as they are asked for."""

    footage: Footage
    window: int
    device: torch.device

    def __iter__(self) -> Iterator[Tensor]:
        for stretch in self.footage.stretches():
            if len(stretch.frames) >= self.window:
                yield from map(_clips, windows_of(stretch.frames.to(self.device), self.window).split(FIT_BATCH))


class PlainMethod(Method):
    model_class: ClassVar[type[nn.Module]]

    def __init__(self, parts: "Parts", **settings: Any) -> None:
        super().__init__(parts)
        frames = dict(zip(SUPPLIED, (self.shape.channels, self.shape), strict=True))
        asked = filter(_is_supplied, inspect.signature(self.model_class).parameters.values())
        self.model: Any = self.model_class(**{each.name: frames[each.name] for each in asked}, **settings)
        self.window = self.span = getattr(self.model, "window", 1)
        self.lookahead = getattr(self.model, "lookahead", 0)
        imitates = getattr(self.model, "imitates", ())
        self.imitates = [imitates] if isinstance(imitates, str) else imitates
        if not (isinstance(self.window, int) and self.lookahead in range(self.window)):
            raise self._mistake("window", "is a number of frames, 1 or more, and must be above its lookahead")

    def fit(self, footage: Footage) -> None:
        if hasattr(self.model, "fit"):
            self.model.fit(NormalClips(footage, self.window, self.placed_on))

    def calibrate(self, footage: Footage) -> None:
        if hasattr(self.model, "calibrate"):
            self.model.calibrate(NormalClips(footage, self.window, self.placed_on))

    def score_windows(self, windows: Tensor) -> Scores:
        clips = _clips(windows)
        if not hasattr(self.model, "score"):  # One by one, since a loss is a mean over its batch.
            terms = [torch.stack(list(self.loss_terms(each).values())) for each in clips.split(1)]
            return Scores(torch.stack(terms).sum(1))
        values = torch.as_tensor(self.model.score(clips), dtype=torch.float32, device=clips.device)
        if values.shape[:1] != clips.shape[:1] or values.ndim == 2:
            raise self._mistake(
                "score",
                f"gave the shape {tuple(values.shape)} for {len(clips)} clips. It must give a number for each, "
                "(batch,), or a map of errors, (batch, ..., height, width)",
            )
        if values.ndim == 1:
            return Scores(values)
        maps = values.reshape(len(values), -1, *values.shape[-2:]).mean(1)
        return Scores(maps.mean((1, 2)), error_map=maps.clamp(min=0))

    def loss_terms(self, clips: Tensor) -> dict[str, Tensor]:
        loss = self.model.loss(clips)
        terms = dict(loss) if isinstance(loss, Mapping) else {"loss": loss}
        if not terms or not all(isinstance(term, Tensor) and term.ndim == 0 for term in terms.values()):
            raise self._mistake("loss", "must give a tensor with one number, such as a mean, or a dict of such terms")
        if len(terms) > 1 and "loss" in terms:
            raise self._mistake("loss", "gives terms that are summed, so none may be the total, 'loss'")
        return terms

    def _mistake(self, member: str, cause: str) -> UserError:
        return UserError(f"{self.model_class.__name__}.{member} {cause}.")


class TrainedPlainMethod(PlainMethod):
    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss_terms(_clips(batch.frames))


def as_method(model: type) -> type[PlainMethod]:
    has_loss = hasattr(model, "loss")
    if not (isinstance(model, type) and issubclass(model, nn.Module) and (has_loss or hasattr(model, "score"))):
        raise UserError(
            f"{getattr(model, '__name__', model)} must be a torch.nn.Module with a method `loss` or `score`, or "
            "subclass an interface that sets `kind`, such as vadbench.parts.Memory."
        )
    # In the model's own module, so that it counts as the user's code.
    members = {"__module__": model.__module__, "__doc__": model.__doc__ or "A model of your own.", "model_class": model}
    return type(model.__name__, (TrainedPlainMethod if has_loss else PlainMethod,), members)


def is_setting(argument: inspect.Parameter) -> bool:
    """Whether a recipe can give this argument of a model. Others, such as `act=nn.ReLU`, keep their default."""
    default = argument.default
    if argument.kind not in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY) or _is_supplied(argument):
        return False
    values = default if isinstance(default, tuple | list) else [default]
    is_plain = all(isinstance(each, int | float | str | Path | None) for each in values)
    return default is argument.empty or (is_plain and argument.name == argument.name.lower())


def _is_supplied(argument: inspect.Parameter) -> bool:
    return argument.name in SUPPLIED and argument.default is argument.empty


def _clips(windows: Tensor) -> Tensor:
    return to_signed(windows).contiguous()
