"""A look at what a model's memories read, for records and pictures."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.registry.capabilities import MemoryRead
from vadbench.zoo.restoration.interfaces import Memory, Readout

GOLDEN_TURN = 0.618  # Of the colour circle: however many items there are, those close in number differ in hue.


@contextmanager
def watching_memories(model: nn.Module) -> Iterator[list[tuple[str, MemoryRead]]]:
    """A list that collects each read, after its memory's place in the model."""
    reads = []

    def note(name: str, memory: nn.Module, arguments: object, readout: Readout) -> None:
        if readout.affinity is not None:
            reads.append((name, MemoryRead(readout.read, readout.affinity)))

    with ExitStack() as hooks:
        for name, part in model.named_modules():
            if isinstance(part, Memory):
                hooks.enter_context(part.register_forward_hook(partial(note, name)))
        yield reads


def item_picture(each: MemoryRead, size: Sequence[int]) -> Tensor:
    """(3, H, W), with a colour for the item that suits each place best."""
    items = each.affinity[len(each.affinity) // 2].argmax(-1).view(each.read.shape[2:])
    turns = items * GOLDEN_TURN + torch.arange(3, device=items.device).view(3, 1, 1) / 3
    return F.interpolate(torch.cos(2 * torch.pi * turns)[None], tuple(size))[0]
