"""Copying and comparing modules, without a second copy of their weights."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

Module = TypeVar("Module", bound=nn.Module)


def copy_sharing(module: Module, shared: Iterable[Tensor]) -> Module:
    """A deep copy but for the `shared` tensors, and for attributes that cannot be copied, such as OpenCV's objects."""
    copies: dict[int, Any] = {id(tensor): tensor for tensor in shared}
    copies |= {id(each): object.__new__(type(each)) for each in module.modules()}
    for each in module.modules():
        attributes = vars(copies[id(each)])
        for name, value in vars(each).items():
            attributes[name] = value
            with suppress(TypeError, RuntimeError, ValueError):
                attributes[name] = deepcopy(value, copies)
    return copies[id(module)]


def state_hash(tensors: Mapping[str, Tensor]) -> str:
    whole = hashlib.sha256()
    for name in sorted(tensors):
        whole.update(tensors[name].cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return whole.hexdigest()
