"""Weights and checkpoints on disk: safetensors only, so that loading one runs no code."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from vadbench.errors import UserError
from vadbench.files import write_bytes

_OPTIMISER = "optimiser/"


@dataclass
class TrainingState:
    step: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    log: list[dict[str, float]] = field(default_factory=list)
    moments: dict[str, Tensor] = field(default_factory=dict)  # The optimiser's state, by parameter and name.


def save_weights(module: nn.Module, path: Path, state: TrainingState | None = None) -> None:
    tensors, notes = dict(module.state_dict()), None
    if state:
        tensors |= {_OPTIMISER + name: moment for name, moment in state.moments.items()}
        notes = {"training": json.dumps([state.step, state.seconds, state.log])}
    dense = {
        name: tensor.to("cpu", memory_format=torch.contiguous_format, copy=True) for name, tensor in tensors.items()
    }
    write_bytes(path, save({name: tensor.contiguous() for name, tensor in dense.items()}, notes))


def load_weights(module: nn.Module, path: Path) -> TrainingState:
    """Fill the module, strictly. A checkpoint also gives the state of its training."""
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            step, seconds, log = json.loads((file.metadata() or {}).get("training", "[0, {}, []]"))
        moments = {name.removeprefix(_OPTIMISER): tensors.pop(name) for name in list(tensors) if _OPTIMISER in name}
        module.load_state_dict(tensors)
    except (SafetensorError, RuntimeError, ValueError, OSError) as error:
        raise UserError(
            f"{path} is damaged, or is not this recipe's safetensors file ({' '.join(str(error).split())[:200]}). "
            f"Restore it, or delete {path.parent} to train again."
        ) from None
    return TrainingState(step, seconds, log, moments)
