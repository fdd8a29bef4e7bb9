"""Weights and checkpoints on disk: safetensors only, so that loading one runs no code."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from vadbench.engine.attributes import Attributes, changed_attributes, restore_attributes, size_buffers
from vadbench.errors import UserError
from vadbench.files import write_bytes
from vadbench.registry.method import Component
from vadbench.registry.modules import state_hash

_OPTIMISER, _ATTRIBUTE = "optimiser/", "attribute/"


@dataclass
class TrainingState:
    step: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    log: list[dict[str, float]] = field(default_factory=list)
    moments: dict[str, Tensor] = field(default_factory=dict)  # The optimiser's state, by parameter and name.


def frozen_parts(module: nn.Module) -> dict[str, Component]:
    """The parts whose pretrained weights a file names and does not hold, by their place in the module."""
    return {name: part for name, part in module.named_modules() if isinstance(part, Component) and part.frozen_weights}


def save_weights(module: nn.Module, path: Path, state: TrainingState | None = None) -> None:
    tensors, named = dict(module.state_dict()), {}
    for place, part in frozen_parts(module).items():
        frozen = {name: tensors.pop(name) for name in _pretrained(place, part)}
        named[place] = {"name": part.frozen_weights, "sha256": state_hash(frozen)}
    notes = {"pretrained": json.dumps(named)} if named else {}
    if attributes := changed_attributes(module):
        tensors |= {_ATTRIBUTE + str(number): tensor for number, tensor in enumerate(attributes.tensors)}
        notes["attributes"] = json.dumps(attributes.values)
    if state:
        tensors |= {_OPTIMISER + name: moment for name, moment in state.moments.items()}
        notes["training"] = json.dumps([state.step, state.seconds, state.log])
    dense = {name: each.to("cpu", memory_format=torch.contiguous_format, copy=True) for name, each in tensors.items()}
    write_bytes(path, save({name: tensor.contiguous() for name, tensor in dense.items()}, notes or None))


def load_weights(module: nn.Module, path: Path, swappable: Collection[str] = ()) -> TrainingState:
    """Fill the module, strictly but for `swappable` slots. A checkpoint also gives the state of its training."""
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            notes = file.metadata() or {}
        step, seconds, log = json.loads(notes.get("training", "[0, {}, []]"))
        for place, named in json.loads(notes.get("pretrained", "{}")).items():
            tensors |= _fetch(place, frozen_parts(module)[place], named["sha256"], path)
        # Copies, or the file would stay mapped, and Windows could not replace it with the next checkpoint.
        moments = {key.removeprefix(_OPTIMISER): tensors.pop(key).clone() for key in list(tensors) if _OPTIMISER in key}
        count = sum(key.startswith(_ATTRIBUTE) for key in tensors)
        held = [tensors.pop(_ATTRIBUTE + str(number)).clone() for number in range(count)]
        restore_attributes(module, Attributes(json.loads(notes.get("attributes", "{}")), held))
        size_buffers(module, tensors)
        _swap(tensors, module.state_dict(), swappable)
        module.load_state_dict(tensors)
    except (SafetensorError, RuntimeError, ValueError, OSError, LookupError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} is damaged, or is not this recipe's safetensors file ({' '.join(str(error).split())[:200]}). "
            f"Restore it, or delete {path.parent} to train again."
        ) from None
    return TrainingState(step, seconds, log, moments)


def _swap(stored: dict[str, Tensor], own: dict[str, Tensor], slots: Collection[str]) -> None:
    """Where a slot now holds another part, drop the old one's tensors and leave the new one's as they are."""
    for name in [name for name in own.keys() ^ stored.keys() if name.partition(".")[0] in slots]:
        if name in own:
            stored[name] = own[name]
        else:
            del stored[name]


def _pretrained(place: str, part: Component) -> dict[str, Tensor]:
    prefix = f"{place}." if place else ""
    return {prefix + name: tensor for name, tensor in part.state_dict().items() if name not in part.fitted}


def _fetch(place: str, part: Component, sha256: str, path: Path) -> dict[str, Tensor]:
    needs = f"{path} needs the pretrained weights '{part.frozen_weights}', which it does not hold."
    try:
        part.load_pretrained()
    except UserError as error:
        raise UserError(f"{needs} {error}") from None
    if state_hash(tensors := _pretrained(place, part)) != sha256:
        raise UserError(f"{needs} Those found differ from those it was trained with. Restore them, or train again.")
    return tensors
