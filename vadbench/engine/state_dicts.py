"""Weights that were trained elsewhere: a state dict, as `torch.save` or safetensors wrote it."""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from vadbench.data.names import listed
from vadbench.engine.attributes import size_buffers
from vadbench.errors import UserError
from vadbench.registry.method import Method

# Where training scripts put the state dict in a checkpoint, and what DataParallel and compile put before its keys.
INSIDE_CHECKPOINTS = ("state_dict", "model_state_dict", "model")
WRAPPERS = re.compile(r"^((module|_orig_mod)\.)+")
SAVE_IT = "Save the weights alone: torch.save(model.state_dict(), FILE)"


def load_state_dict_file(method: Method, path: Path) -> None:
    """Fill the method, or the one module in it that has all of its trained weights. No key may be missing or spare."""
    given = {WRAPPERS.sub("", key): tensor for key, tensor in _read(path).items()}
    trained = {weight for weight in method.parameters() if weight.requires_grad}
    holders = {name: each for name, each in method.named_modules() if trained <= set(each.parameters())}

    def keys(name: str) -> dict[str, str]:
        return {WRAPPERS.sub("", key): f"{name}." * bool(name) + key for key in holders[name].state_dict()}

    nearest = min(holders, key=lambda name: len(keys(name).keys() ^ given.keys()))
    own = keys(nearest)
    differences = {"It lacks": own.keys() - given.keys(), "The model has no": given.keys() - own.keys()}
    if causes := [f"{words} {listed(sorted(names))}." for words, names in differences.items() if names]:
        raise UserError(f"{path} is not a state dict of this model. {' '.join(causes)}")
    tensors = {own[key]: tensor for key, tensor in given.items()}
    size_buffers(method, tensors)
    try:
        method.load_state_dict(tensors, strict=False)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(
            f"{path} does not fit. Give the settings and frames that it was trained with. {cause}"
        ) from None


def _read(path: Path) -> Mapping[str, Tensor]:
    if not path.is_file():
        raise UserError(f"train.weights: there is no file {path}.")
    try:
        is_safetensors = path.suffix.lower() == ".safetensors"
        saved = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UserError(f"{path} holds more than tensors and numbers, so it is not loaded. {SAVE_IT}") from None
    except Exception as error:  # A damaged file fails with errors of many classes.
        raise UserError(f"{path} is damaged, or no file of weights ({type(error).__name__}). {SAVE_IT}") from None
    for candidate in [saved, *map(saved.get, INSIDE_CHECKPOINTS)] if isinstance(saved, Mapping) else []:
        items = candidate.items() if isinstance(candidate, Mapping) else ()
        if items and all(isinstance(key, str) and isinstance(value, Tensor) for key, value in items):
            return dict(items)
    raise UserError(f"{path} holds no state dict, alone or under {', '.join(INSIDE_CHECKPOINTS)}. {SAVE_IT}")
