"""The processes that `torchrun` started for one run. Without torchrun, there is one."""

import atexit
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed, nn

from vadbench.engine.devices import torchrun_rank
from vadbench.engine.weights import frozen_parts
from vadbench.registry.method import Method

# The others wait while rank 0 scores.
TIMEOUT = timedelta(days=1)


@dataclass(frozen=True)
class World:
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def broadcast(self, text: str) -> str:
        if self.size == 1:
            return text
        box = [text]
        distributed.broadcast_object_list(box)
        return box[0]

    def broadcast_state(self, module: nn.Module) -> None:
        for tensor in module.state_dict().values() if self.size > 1 else ():
            dense = tensor.contiguous()
            distributed.broadcast(dense, 0)
            tensor.copy_(dense)

    def average(self, tensors: list[torch.Tensor]) -> None:
        if self.size == 1 or not tensors:
            return
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(flat)
        for tensor, part in zip(tensors, (flat / self.size).split([each.numel() for each in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))


def init_world(device: torch.device) -> World:
    if torchrun_rank() is None:
        return World()
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=TIMEOUT)
        atexit.register(distributed.destroy_process_group)
    return World(distributed.get_rank(), distributed.get_world_size())


def moving_buffers(module: Method) -> list[torch.Tensor]:
    """What a forward pass may change without a gradient: memory items and normalisation statistics."""
    fixed = {buffer for part in frozen_parts(module).values() for buffer in part.buffers()}
    fixed |= {getattr(part, name) for part in module.components() for name in part.fitted}
    return [buffer for buffer in module.buffers() if buffer.is_floating_point() and buffer not in fixed]
