"""A network that nothing trains is refused, since its scores would pass for a result."""

from pathlib import Path

import torch

from vadbench.engine.attributes import rebuilt
from vadbench.engine.state_dicts import load_state_dict_file
from vadbench.errors import UserError
from vadbench.registry.capabilities import Trainable
from vadbench.registry.method import Method
from vadbench.registry.plain import PlainMethod
from vadbench.registry.schema import Recipe

OR_WEIGHTS = "To score weights that you have, set train.weights=FILE."


def require_steps_or_weights(method: Method, recipe: Recipe) -> None:
    if recipe.train.weights:
        load_state_dict_file(method, Path(recipe.train.weights))
    elif isinstance(method, Trainable) and recipe.train.steps == 0:
        raise UserError(f"With train.steps=0, {recipe.name} would score an untrained network. {OR_WEIGHTS}")


def require_no_random_weights(method: Method, recipe: Recipe, seed: int) -> None:
    """Once a method of the user's that takes no gradient steps is fitted: no weight may be as its seed drew it."""
    weights = {name: each for name, each in method.named_parameters() if each.requires_grad}
    if (
        not weights
        or isinstance(method, Trainable)
        or recipe.train.weights
        or method.__module__.startswith("vadbench.")
    ):
        return
    drawn, other = dict(rebuilt(method, seed).named_parameters()), dict(rebuilt(method).named_parameters())
    for name in (name for name in weights if name in drawn):
        if torch.equal(weights[name].cpu(), drawn[name]) and not torch.equal(drawn[name], other[name]):
            step = "loss(clips)" if isinstance(method, PlainMethod) else "forward(batch)"
            raise UserError(
                f"{recipe.name} would score with random weights, such as {name}. To train them, define `{step}`. If "
                f"they are unused or meant to be random, freeze them with requires_grad_(False). {OR_WEIGHTS}"
            )
