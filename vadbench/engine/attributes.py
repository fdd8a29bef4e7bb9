"""What a user's own code keeps outside its state dict: a mean, a bank of features, a random projection, an estimator.

Whatever differs from a newly built method is stored with the weights, as JSON and tensors. None of it is a pickle.
"""

import io
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from inspect import isroutine
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vadbench.engine.devices import restoring_torch_state, seed_generators
from vadbench.errors import UserError
from vadbench.files import digest
from vadbench.registry.build import build_method
from vadbench.registry.method import Method, has_own_code
from vadbench.registry.modules import state_hash

_CONTAINERS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, dict)}
_OF_EVERY_MODULE = frozenset(vars(nn.Module()))
_UNUSUAL_SEED = 3_141_592_653


class _Unstorable(Exception):
    """Its argument says what the value is."""


@dataclass
class Attributes:
    values: dict[str, Any] = field(default_factory=dict)  # JSON, by dotted name. It gives tensors by their number.
    tensors: list[Tensor] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.values)


def rebuilt(method: Method, seed: int = _UNUSUAL_SEED) -> Method:
    """The method as a later process would build it: on the CPU, and by default with other random numbers."""
    assert method.built_from is not None
    with restoring_torch_state():
        seed_generators(seed)
        return build_method(method.built_from)


def changed_attributes(method: nn.Module) -> Attributes:
    changed = Attributes()
    if isinstance(method, Method) and has_own_code(method):
        as_built = {name: _fingerprint(value) for name, value in _attributes(rebuilt(method))}
        for name, value in _attributes(method):
            if (now := _fingerprint(value)) is None or now != as_built.get(name):
                with suppress(_Unstorable):
                    tensors = list(changed.tensors)
                    changed.values[name], changed.tensors = _encode(value, tensors, method.placed_on), tensors
    return changed


def unstorable_attributes(method: Method) -> list[str]:
    """In words. They are built again with the method, which does no harm unless they have learned something."""
    found = []
    for name, value in _attributes(method):
        is_fixed = isroutine(value) or isinstance(value, torch.device | torch.dtype | Path | type)
        try:
            if not is_fixed and not type(value).__module__.startswith("vadbench."):
                _encode(value, [], method.placed_on)
        except _Unstorable as error:
            found.append(f"{name} ({error})")
    return found


def restore_attributes(method: nn.Module, stored: Attributes) -> None:
    for dotted, value in stored.values.items():
        place, _, name = dotted.rpartition(".")
        module = method.get_submodule(place)
        is_reserved = name in _OF_EVERY_MODULE or name.startswith("__") or isroutine(getattr(module, name, None))
        if is_reserved or not isinstance(method, Method) or module not in _own_modules(method).values():
            raise ValueError(f"it sets {dotted}")
        setattr(module, name, _decode(value, stored.tensors, method.placed_on))


def size_buffers(method: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Before loading: a buffer of the user's that `fit` filled takes the shape and the type that it had then."""
    if isinstance(method, Method):
        for prefix, module in _own_modules(method).items():
            for name, buffer in module._buffers.items():
                stored = tensors.get(prefix + name)
                if stored is not None and (
                    buffer is None or (buffer.shape, buffer.dtype) != (stored.shape, stored.dtype)
                ):
                    module._buffers[name] = torch.empty_like(stored, device=method.placed_on)


def attributes_hash(part: nn.Module, device: torch.device) -> str:
    """For the key of what a part of the user's computes."""
    return digest({name: _fingerprint(value, device) for name, value in _attributes(part)})


def shared_attributes(method: Method) -> dict[str, str | None]:
    """A hash of each public attribute of the classes, which all their instances have in common."""
    classes = {base for module in _own_modules(method).values() for base in type(module).__mro__}
    return {
        f"{base.__name__}.{name}": _fingerprint(value)
        for base in classes
        for name, value in vars(base).items()
        if not name.startswith("_")
    }


def require_unshared(method: Method, before: Mapping[str, str | None]) -> None:
    if changed := [name for name, now in shared_attributes(method).items() if now != before.get(name)]:
        raise UserError(
            f"Training changed {' and '.join(sorted(changed))}. What belongs to a class is not stored with the model, "
            "and passes from one seed to the next. Set it on `self`, in `__init__`."
        )


def _own_modules(owner: nn.Module) -> dict[str, nn.Module]:
    """By the prefix of their keys. A library's modules count, since the user's code may set attributes on them."""
    modules = owner.named_modules() if has_own_code(owner) else ()
    return {
        f"{name}." * bool(name): each for name, each in modules if not type(each).__module__.startswith("vadbench.")
    }


def _attributes(owner: nn.Module) -> Iterator[tuple[str, object]]:
    for prefix, module in _own_modules(owner).items():
        plain = {name: value for name, value in vars(module).items() if name not in _OF_EVERY_MODULE}
        unsaved = {name: module._buffers[name] for name in module._non_persistent_buffers_set}
        yield from ((prefix + name, value) for name, value in (plain | unsaved).items() if not name.startswith("__"))


def _is_estimator(value: object) -> bool:
    return "sklearn.base" in sys.modules and isinstance(value, sys.modules["sklearn.base"].BaseEstimator)


def _fingerprint(value: object, device: torch.device | None = None) -> str | None:
    """None for what cannot be compared."""
    tensors: list[Tensor] = []
    try:
        described = _encode(value, tensors, device)
    except _Unstorable:
        return None
    return digest(described, [(str(each.dtype), each.shape, state_hash({"": each})) for each in tensors])


def _encode(value: Any, tensors: list[Tensor], device: torch.device | None, depth: int = 0) -> object:
    """JSON for a value, whose tensors join the list. Without the method's `device`, it serves to compare only."""

    def inner(each: object) -> object:
        return _encode(each, tensors, device, depth + 1)

    def held(kind: str, tensor: Tensor) -> object:
        tensors.append(tensor.detach())
        return [kind, len(tensors) - 1]

    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in _CONTAINERS.values() and depth < 32:  # Deeper, it holds itself.
        members = value.items() if kind is dict else sorted(value, key=repr) if kind is set else value
        return [kind.__name__, [inner(each) for each in members]]
    if kind is Tensor and value.layout == torch.strided:
        return held("tensor" if device is None or value.device.type == device.type else "cpu_tensor", value)
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biuf":
        return held("array" if kind is np.ndarray else "number", torch.from_numpy(np.array(value, order="C")))
    if _is_estimator(value) and device is not None:  # skops writes other bytes each time, which do not compare.
        return held("estimator", torch.frombuffer(bytearray(_dump_estimator(value)), dtype=torch.uint8))
    raise _Unstorable(f"holds a {kind.__name__}" if depth else f"a {kind.__name__}")


def _decode(stored: Any, tensors: list[Tensor], device: torch.device) -> Any:
    match stored:
        case [kind, list(members)]:
            return _CONTAINERS[kind](_decode(each, tensors, device) for each in members)
        case ["tensor", number]:
            return tensors[number].to(device)
        case ["cpu_tensor", number]:
            return tensors[number]
        case ["array", number]:
            return tensors[number].numpy()
        case ["number", number]:
            return tensors[number].numpy()[()]
        case ["estimator", number]:
            return _load_estimator(tensors[number].numpy().tobytes())
    return stored


def _dump_estimator(estimator: object) -> bytes:
    from skops import io as skops  # It imports all of scikit-learn.

    name = type(estimator).__name__
    try:
        data = skops.dumps(estimator)
    except (TypeError, RuntimeError) as error:
        raise _Unstorable(f"a {name}, which skops cannot store: {error}") from None
    if untrusted := skops.get_untrusted_types(data=data):
        advice = '; give it algorithm="brute"' if hasattr(estimator, "_fit_method") else ""
        raise _Unstorable(f"a {name} with {' and '.join(untrusted)}, which skops does not trust{advice}")
    return data


def _load_estimator(data: bytes) -> object:
    from skops import io as skops

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(each.file_size for each in archive.infolist()) > len(data):  # Ours are not compressed.
                raise ValueError("an estimator unpacks to more than its size")
    except zipfile.BadZipFile as error:
        raise ValueError(error) from None
    return skops.loads(data)  # It refuses every type that is not on its own list.
