"""A network that nothing would train is refused, since its scores would pass for a result."""

from pathlib import Path

import torch

from vadbench.engine.attributes import rebuilt
from vadbench.engine.state_dicts import load_state_dict_file
from vadbench.errors import UserError
from vadbench.registry.capabilities import Trainable
from vadbench.registry.method import Component, Method, has_own_code
from vadbench.registry.plain import PlainMethod
from vadbench.registry.schema import Recipe

OR_WEIGHTS = "To score weights that you have, set train.weights=FILE."


def require_learning(method: Method, recipe: Recipe) -> None:
    if recipe.train.weights:
        load_state_dict_file(method, Path(recipe.train.weights))
    elif isinstance(method, Trainable):
        if recipe.train.steps == 0:
            raise UserError(f"With train.steps=0, {recipe.name} would score an untrained network. {OR_WEIGHTS}")
    elif has_own_code(method) and not any(map(_learns_by_itself, method.components())):
        other = dict(rebuilt(method).named_parameters())
        for name, weight in method.named_parameters():
            if weight.requires_grad and not torch.equal(weight, other[name]):
                step = "loss(clips)" if isinstance(method, PlainMethod) else "forward(batch)"
                raise UserError(
                    f"{recipe.name} would score with random weights, such as {name}, since it has no `{step}` and no "
                    f"`fit`. Add one, or freeze them if they are meant to be random. {OR_WEIGHTS}"
                )


def _learns_by_itself(part: Component) -> bool:
    if isinstance(part, PlainMethod):
        return hasattr(part.model, "fit") or hasattr(part.model, "calibrate")
    steps = ("load_pretrained", "fit", "calibrate")
    return any(getattr(type(part), step, None) not in (None, getattr(Method, step)) for step in steps)
